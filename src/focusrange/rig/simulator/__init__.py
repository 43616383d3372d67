"""A rig without hardware: a camera that renders a scene at the drive's true position."""
