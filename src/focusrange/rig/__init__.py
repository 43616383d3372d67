"""Cameras, focus drives, the simulator, the sweep and the scan on disk."""
