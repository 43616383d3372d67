"""Which frames belong to the sweep, in what order, and which way it runs."""
