"""A calibration for people to read."""
