"""From whatever a lab has saved to a Stack. Opening reads headers, and frames decode on demand."""

from focusrange.io.stacks.channels import measuring_channel
from focusrange.io.stacks.image import read_image
from focusrange.io.stacks.opening import open_images, stacks_in
from focusrange.io.stacks.parts import stored_at, time_of

__all__ = ["measuring_channel", "open_images", "read_image", "stacks_in", "stored_at", "time_of"]
