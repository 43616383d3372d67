"""The all-in-focus picture: a blend of the frames' detail, corrected by the depth map."""

from focusrange.processing.fusion.placing import registered_frame
from focusrange.processing.fusion.stage import fuse
from focusrange.processing.fusion.traits import frame_traits

__all__ = ["frame_traits", "fuse", "registered_frame"]
