"""The second and third stages: from depth to segments, and their outlines."""
