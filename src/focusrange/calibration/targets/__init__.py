"""Targets: where to put them, how to sweep them, and what each tells."""
