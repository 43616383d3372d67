"""Recipe files and their templates, the marks stored with a result, and tables of measurements."""
