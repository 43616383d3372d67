"""A frame's channels on the reference grid, as sharp as they were taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import Maps, Vector, kernel, scratch
from focusrange.processing.imaging.grids import shrink
from focusrange.processing.imaging.labels import WHOLE, Slices
from focusrange.processing.intake.reduction import plain
from focusrange.processing.intake.registration.link import Link, nodes
from focusrange.processing.intake.registration.resampling import VECTOR, sample_spline
from focusrange.processing.stack import Stack

if TYPE_CHECKING:
    from focusrange.processing.result import Result

# It undoes the B-spline's blur, so that the spline passes through the pixels (Unser 1999).
PREFILTER = ((np.sqrt(8) - 3) ** np.abs(np.arange(-3, 4))).astype(np.float32)
PREFILTER /= PREFILTER.sum()
REACH_PX = 7  # of the prefilter, of the spline, and of a bend in the mesh within a cell
CELL = 16  # pixels between the places by which the source of a box is found


@dataclass(frozen=True)
class Piece:
    """As much of a frame as one box of the reference grid needs."""

    box: Slices
    source: np.ndarray
    """(channels, rows, columns), in the frame's own type."""
    mesh: np.ndarray
    """It leads into `source`, from a picture of `shape`."""
    shape: tuple[int, int]
    lit: int
    still: bool
    crisp: bool

    def planes(self) -> np.ndarray:
        """float32 (channels, rows, columns) of the box. Beyond the frame, its edge repeats."""
        if self.still:
            gains = np.ones((len(self.source), 1, 1), np.float32)
            gains[: self.lit] = self.mesh[0, 0, 2]
            return self.source * gains
        if self.crisp:
            _prefilter(self.source, PREFILTER, spline := np.empty(self.source.shape, np.float32))
        else:
            spline = self.source.astype(np.float32)
        rows, columns = self.box
        out = np.empty((len(spline), rows.stop - rows.start, columns.stop - columns.start), "f4")
        sample_spline(spline, self.mesh, self.shape, (rows.start, columns.start), self.lit, out)
        return out


class Placing:
    """The mesh's gain applies to the first `lit` of a frame's channels, and not to alpha.
    Unless it is to be `crisp`, the frame keeps the blur of the spline that moves it."""

    def __init__(self, frame: np.ndarray, mesh: np.ndarray, lit: int, crisp: bool = True) -> None:
        self.frame, self._mesh = np.atleast_3d(plain(frame)), mesh.astype(float)
        self._lit, self._crisp = lit, crisp
        self._shape = shape = frame.shape[0], frame.shape[1]
        self._shifts = self._mesh - nodes(shape, mesh.shape)
        self._still = np.abs(self._shifts[..., :2]).max() < 1e-3 and np.ptp(mesh[..., 2]) == 0
        down, across = (np.arange(0, side + CELL, CELL).clip(0, side) for side in shape)
        rows, columns = _hats(down / shape[0], len(mesh)), _hats(across / shape[1], mesh.shape[1])
        self._x, self._y = (rows @ mesh[..., axis] @ columns.T for axis in (0, 1))

    def halved(self) -> "Placing":
        """On the pyramid's next coarser grid, for a quarter of the work. It is as good where the
        frame is blurred: a block's mean and the spline together blur about as the pyramid does."""
        half, mesh = shrink(self.frame, 2), self._mesh.copy()
        # A block's centre lies half a frame pixel past the pyramid's sample.
        mesh[..., :2] = (nodes(half.shape[:2], mesh.shape) + (self._shifts - 0.5) / 2)[..., :2]
        return Placing(half, mesh, self._lit, crisp=False)

    def piece(self, box: Slices = WHOLE) -> Piece:
        rows, columns = (slice(*box[axis].indices(self._shape[axis])[:2]) for axis in (0, 1))
        down, across = rows, columns
        if not self._still:
            cells = tuple(
                slice(part.start // CELL, part.stop // CELL + 2) for part in (down, across)
            )
            down = _reached(self._y[cells], self._shape[0])
            across = _reached(self._x[cells], self._shape[1])
        part = np.ascontiguousarray(self.frame[down, across])  # OpenCV splits short rows slowly
        source = np.empty((part.shape[2], *part.shape[:2]), part.dtype)
        cv2.split(part, list(source))
        mesh = self._mesh - (across.start, down.start, 0)
        box = rows, columns
        return Piece(box, source, mesh, self._shape, self._lit, self._still, self._crisp)


def _hats(shares: np.ndarray, count: int) -> np.ndarray:
    """The weights that interpolate between `count` nodes, at these shares of the way along."""
    return np.maximum(1 - np.abs(shares[:, None] * (count - 1) - np.arange(count)), 0)


def _reached(places: np.ndarray, side: int) -> slice:
    least, most, _, _ = cv2.minMaxLoc(places)
    start = min(max(int(least) - REACH_PX, 0), side - 1)
    length = max(int(most) + REACH_PX - start, 1)
    return slice(start, min(start + length + -length % VECTOR, side))


@kernel
def _prefilter(planes: Annotated[np.ndarray, np.uint8, 3], taps: Vector, out: Maps) -> None:
    """With seven taps each way. It takes a third of OpenCV's time."""
    last, width = planes.shape[1] - 1, planes.shape[2]
    t3, t2, t1, t0, line = taps[0], taps[1], taps[2], taps[3], scratch(width + 6, np.float32)
    for k in range(len(planes)):
        for y in range(last + 1):
            a, b, c = max(y - 3, 0), max(y - 2, 0), max(y - 1, 0)
            e, f, g = min(y + 1, last), min(y + 2, last), min(y + 3, last)
            for x in range(width):
                line[x + 3] = (
                    t0 * np.float32(planes[k, y, x])
                    + t1 * (np.float32(planes[k, c, x]) + np.float32(planes[k, e, x]))
                    + t2 * (np.float32(planes[k, b, x]) + np.float32(planes[k, f, x]))
                    + t3 * (np.float32(planes[k, a, x]) + np.float32(planes[k, g, x]))
                )
            for x in range(3):
                line[x], line[width + 3 + x] = line[3], line[width + 2]
            for x in range(width):
                out[k, y, x] = (
                    t0 * line[x + 3]
                    + t1 * (line[x + 2] + line[x + 4])
                    + t2 * (line[x + 1] + line[x + 5])
                    + t3 * (line[x] + line[x + 6])
                )


def lit_channels(stack: Stack, frame: np.ndarray) -> int:
    """How many of a frame's channels hold light. A colour picture's fourth is alpha."""
    channels = np.atleast_3d(frame).shape[2]
    return channels if stack.channel_names or stack.read_all else min(channels, 3)


def dimmed_white(frames: Sequence[np.ndarray], gains: Sequence[float]) -> float:
    """The share of white to which a gain may have dimmed a blown highlight, or 1 if these frames
    have none. A frame that needs a much lower gain is overexposed, and does not count."""
    blown = (f.dtype.kind == "u" and f[::2].max() == np.iinfo(f.dtype).max for f in frames)
    return min([1.0, *(gain for gain in gains if gain > 0.95)]) if any(blown) else 1.0


def as_picture(planes: np.ndarray, dtype: np.dtype, dimensions: int, white: float) -> np.ndarray:
    """From float32 (channels, rows, columns), which it overwrites, to a frame's layout and type.
    The top few levels are stretched, so that the share `white` becomes white again."""
    if white < 0.998:
        knee = np.iinfo(dtype).max * (1 - 3 * (1 - white))
        for plane in planes:
            cv2.max(plane, cv2.addWeighted(plane, 1.5, plane, 0, -knee / 2), plane)
    if dtype == np.uint8 and dimensions == 3 and len(planes) > 1:  # the usual case, and faster
        return cv2.merge(
            [cv2.addWeighted(plane, 1, plane, 0, 0, dtype=cv2.CV_8U) for plane in planes]
        )
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        highest = np.float32(limits.max if dtype.itemsize < 4 else limits.max * (1 - 2**-23))
        np.rint(np.clip(planes, np.float32(limits.min), highest, planes), planes)
    typed = [plane.astype(dtype) for plane in planes]
    return np.stack(typed, -1) if dimensions == 3 else typed[0]


def registered_frame(
    stack: Stack, result: "Result", index: int, box: Slices | None = None
) -> np.ndarray:
    """One of a result's frames, or a box of it, as the all-in-focus picture would show it: on the
    same grid, and with the same channels, type and brightness.

    `index` counts in `result.frame_names`, whose order may not be the stack's.
    """
    name = result.frame_names[index]
    moved = name in stack.names and stack.names[index : index + 1] != [name]
    frame = (stack.read_all or stack.read)(list(stack.names).index(name) if moved else index)
    if result.meshes is not None:
        mesh = result.meshes[index]
    else:  # it was stored without gains
        gain = result.all_in_focus[::8, ::8].mean() / (frame[::8, ::8].mean() or 1)
        link = Link(np.vstack([result.warps[index], (0, 0, 1)]), gain if 0.2 < gain < 5 else 1)
        mesh = link.mesh(frame.shape)
    planes = Placing(frame, mesh, lit_channels(stack, frame)).piece(box or WHOLE).planes()
    return as_picture(planes, frame.dtype, frame.ndim, dimmed_white([frame], [mesh[..., 2].mean()]))
