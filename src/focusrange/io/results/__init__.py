"""Results as files: the maps, the table, the 3-D formats and the report."""
