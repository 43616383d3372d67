"""Making and editing a rig file."""
