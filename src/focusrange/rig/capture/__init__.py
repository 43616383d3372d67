"""Sweeps: moving, exposing, checking and recording."""
