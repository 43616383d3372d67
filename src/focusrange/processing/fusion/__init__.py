"""The all-in-focus picture: planned on the layers, then painted from the frames."""

from focusrange.processing.fusion.painting import paint
from focusrange.processing.fusion.planning import plan_fusion

__all__ = ["paint", "plan_fusion"]
