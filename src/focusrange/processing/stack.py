"""A focal stack: frames of one scene in order of focus position, read on demand."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field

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
    """Decode what is measured of a frame: grey, RGB or RGBA, all of one type. Any thread may call
    it, more than once. A bad frame raises InputError."""
    positions: Sequence[float] | None = None
    """The drive's position at each frame, rising, where it is known."""
    step_mm: float | None = None
    pixel_size_um: float | None = None
    """The spacing of the planes and of the pixels on the object, where the source states them."""
    warnings: list[str] = field(default_factory=list)
    _: KW_ONLY
    planes: Sequence[float] | None = None
    """Each frame's place in steps from the first, where frames are missing or unevenly spaced."""
    spacing_doubt: str | None = None
    """Why one step may not fit the frames, where their places cannot be told."""
    step_conflict: str | None = None
    """How a file's plane positions contradict its stated step. Then `step_mm` is None."""
    frame_error: float = 0.0
    """The standard error, in frames, that the source adds to every depth, as a video codec does."""
    near_first: bool | None = None
    """Whether later frames focus farther. None where the source does not say, as no file does."""
    read_all: Callable[[int], np.ndarray] | None = None
    """Decode all of a frame's channels for the all-in-focus picture, where `read` gives only some
    of them or pads them: (rows, columns, channels), of any number and of `read`'s type."""
    measured_channels: Sequence[int] = ()
    """Which of `read_all`'s channels `read` gives. Empty where there is no `read_all`."""
    channel_names: Sequence[str] = ()
    """One for each of a microscope's channels. Empty for a grey or a colour picture."""
    channel_warning: str | None = None
    """The one of `warnings` that tells of unmeasured channels. Choosing a channel settles it."""
    stage_mm: tuple[float, float] | None = None
    """Where the XY stage stood, in its own axes, which may be mirrored against the picture's."""
    times_s: Sequence[float] | None = None
    """When each frame was taken, in seconds from the earliest, where a camera noted it."""
    icc_profile: bytes | None = None
    """The colour profile of the decoded pixels."""
    exif: bytes | None = None
    """The camera's data as Pillow's `Exif.tobytes` gives it, without the GPS position."""
    glare: Callable[[int], np.ndarray] | None = None
    """Where sweeps were combined: for a frame that has been read, a uint8 map of the places whose
    light may not be their own. combining/distrust.py names its bits."""
    finish_picture: Callable[[np.ndarray], np.ndarray] | None = None
    """Where several exposures were combined: the last step of their tone mapping."""

    def __len__(self) -> int:
        return len(self.names)
