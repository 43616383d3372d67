"""What another program has drawn over every frame: borders, and a reticle.

The frames are measured with both painted over. They are unmeasured in the result, and its picture
shows them as the reference frame does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from focusrange.processing.imaging.labels import WHOLE, Slices
from focusrange.processing.imaging.threads import in_parallel, threaded
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.overlays.borders import common_view, mirrored_outside
from focusrange.processing.intake.overlays.reticles import find_reticle, painter
from focusrange.processing.stack import Stack

LEAST_SIDE = 64


@dataclass(frozen=True)
class Overlays:
    """In a frame's pixels."""

    view: Slices | None = None
    """What lies within every frame's borders."""
    reticle: np.ndarray | None = None
    """A mask."""

    @classmethod
    def find(cls, frames: FrameCache, used: list[int]) -> "Overlays":
        """A rig's own scan has none."""
        if frames.stack.positions is not None or min(frames.stack.shape) < LEAST_SIDE:
            return cls()
        sample = in_parallel(frames.read, [used[0], used[len(used) // 2], used[-1]])
        if view := common_view(sample, threaded(frames.read, used)):
            sample = [mirrored_outside(view, frame) for frame in sample]
        return cls(view, find_reticle(sample))

    def __bool__(self) -> bool:
        return bool(self.view) or self.reticle is not None

    @property
    def warnings(self) -> list[str]:
        found = {"blank borders": self.view, "burnt-in lines": self.reticle}
        names = (name for name, place in found.items() if place is not None)
        return [f"The frames have {name}. Nothing under those was measured." for name in names]

    def painted(self, frames: FrameCache) -> FrameCache:
        """It takes over what `frames` holds, so that no frame is decoded again."""
        read_all = frames.stack.read_all
        stack = replace(
            frames.stack,
            read=lambda index: self._paint(frames.take(index)),
            read_all=read_all and (lambda index: self._paint(read_all(index))),
        )
        return FrameCache(stack)

    def restored(self, picture: np.ndarray, stack: Stack, reference: str) -> np.ndarray:
        """With the named frame's own overlays, so that a caption stays."""
        frame = (stack.read_all or stack.read)(stack.names.index(reference))
        whole = frame.copy()
        whole[self.view or WHOLE] = picture[self.view or WHOLE]
        if self.reticle is not None:
            whole[self.reticle] = frame[self.reticle]
        return whole

    def _paint(self, frame: np.ndarray) -> np.ndarray:
        frame = mirrored_outside(self.view, frame) if self.view else frame
        return self._over_reticle(frame) if self._over_reticle else frame

    @cached_property
    def _over_reticle(self) -> Callable[[np.ndarray], np.ndarray] | None:
        return None if self.reticle is None else painter(self.reticle)
