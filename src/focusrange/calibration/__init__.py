"""The table from drive position to distance: its fit, its file and the guided session."""
