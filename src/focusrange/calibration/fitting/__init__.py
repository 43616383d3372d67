"""From measured targets to the look-up table."""
