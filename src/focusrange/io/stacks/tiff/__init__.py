"""TIFF: single pages, stacks of them, and what microscopes store beside them."""
