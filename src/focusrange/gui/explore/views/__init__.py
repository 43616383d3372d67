"""The linked views, and the layers that they show."""
