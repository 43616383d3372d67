"""Reports that open offline, and their templates."""
