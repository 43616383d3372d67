"""XY stages. Each is two axes, which obey the same rules as the focus."""
