"""The Qt viewer. It calls the same API as a user's script."""
