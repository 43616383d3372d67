"""From whatever a lab has saved to a Stack. Opening reads headers, and frames decode on demand."""

from focusrange.io.stacks.image import read_image
from focusrange.io.stacks.opening import open_images

__all__ = ["open_images", "read_image"]
