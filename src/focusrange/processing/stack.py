"""A focal stack: frames of one scene in order of focus position, read on demand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Stack:
    """What every source of frames becomes: a folder, a TIFF, a video, a scan or arrays."""

    source: str
    names: Sequence[str]
    """One a frame, for messages."""
    shape: tuple[int, int]
    """Rows and columns of every frame."""
    read: Callable[[int], np.ndarray]
    """Decode a frame: grey, RGB or RGBA, all of one type. Any thread may call it, more than once.
    A bad frame raises InputError."""
    positions: Sequence[float] | None = None
    """The drive's position at each frame, rising, where it is known."""
    step_mm: float | None = None
    pixel_size_um: float | None = None
    """The spacing of the planes and of the pixels on the object, where the file states them."""
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.names)
