"""The table of objects, and what stands on what."""
