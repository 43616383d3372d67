"""Earlier scans: finding them, and comparing two."""
