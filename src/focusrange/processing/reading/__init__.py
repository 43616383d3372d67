"""From whatever a lab has saved to a Stack. Opening reads headers, and frames decode on demand."""

from focusrange.processing.reading.image import read_image
from focusrange.processing.reading.opening import open_images

__all__ = ["open_images", "read_image"]
