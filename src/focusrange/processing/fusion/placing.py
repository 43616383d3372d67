"""A frame's channels on the reference grid, as sharp as they were taken."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.intake.link import Link, nodes
from focusrange.processing.intake.reduction import plain
from focusrange.processing.intake.resampling import sample_spline
from focusrange.processing.stack import Stack

if TYPE_CHECKING:
    from focusrange.processing.result import Result

Box = tuple[slice, slice]
"""Rows and columns."""

# It undoes the B-spline's blur, so that the spline passes through the pixels (Unser 1999).
PREFILTER = ((np.sqrt(8) - 3) ** np.abs(np.arange(-3, 4))).astype(np.float32)
PREFILTER /= PREFILTER.sum()
REACH_PX = 4  # of the spline, and of a bend in the mesh within a cell
CELL = 16  # pixels between the places by which the source of a box is found


def channels_of(frame: np.ndarray) -> Sequence[np.ndarray]:
    """One plane for each, in a type that OpenCV filters."""
    return cv2.split(plain(frame)) if frame.ndim == 3 else [np.ascontiguousarray(plain(frame))]


class Placing:
    """The mesh's gain applies to the first `lit` of a frame's channels, and not to alpha."""

    def __init__(self, frame: Sequence[np.ndarray], mesh: np.ndarray, lit: int) -> None:
        self._frame, self._mesh, self._lit = frame, mesh.astype(float), lit
        shape = frame[0].shape
        shifts = (mesh - nodes(shape, mesh.shape))[..., :2]
        self._still = np.abs(shifts).max() < 1e-3 and np.ptp(mesh[..., 2]) == 0
        down, across = (np.arange(0, side + CELL, CELL).clip(0, side) for side in shape)
        rows, columns = _hats(down / shape[0], len(mesh)), _hats(across / shape[1], mesh.shape[1])
        self._x, self._y = (rows @ mesh[..., axis] @ columns.T for axis in (0, 1))

    def halved(self) -> "Placing":
        """On the pyramid's next coarser grid, for a quarter of the work. It is as good where the
        frame is blurred."""
        halves, mesh = [cv2.pyrDown(plane) for plane in self._frame], self._mesh.copy()
        shifts = mesh - nodes(self._frame[0].shape, mesh.shape)
        mesh[..., :2] = (nodes(halves[0].shape, mesh.shape) + shifts / 2)[..., :2]
        return Placing(halves, mesh, self._lit)

    def planes(self, box: Box = np.s_[:, :]) -> np.ndarray:
        """float32 (channels, rows, columns): a box of the reference grid. Beyond the frame, its
        edge repeats."""
        shape = self._frame[0].shape
        (top, bottom, _), (left, right, _) = box[0].indices(shape[0]), box[1].indices(shape[1])
        out = np.empty((len(self._frame), bottom - top, right - left), np.float32)
        if self._still:
            for channel, plane in enumerate(self._frame):
                gain = self._mesh[0, 0, 2] if channel < self._lit else 1
                np.multiply(plane[box], np.float32(gain), out[channel])
            return out

        cells = np.s_[top // CELL : bottom // CELL + 2, left // CELL : right // CELL + 2]
        (y0, y1), (x0, x1) = _reached(self._y[cells], shape[0]), _reached(self._x[cells], shape[1])
        mesh, spline = self._mesh - (x0, y0, 0), np.empty((y1 - y0, x1 - x0), np.float32)
        for channel, plane in enumerate(self._frame):
            if channel == self._lit:
                mesh[..., 2] = 1
            _prefilter(plane, y0, x0, PREFILTER, spline)
            sample_spline(spline, mesh, shape, top, left, out[channel])
        return out


def _hats(shares: np.ndarray, count: int) -> np.ndarray:
    """The weights that interpolate between `count` nodes, at these shares of the way along."""
    return np.maximum(1 - np.abs(shares[:, None] * (count - 1) - np.arange(count)), 0)


def _reached(places: np.ndarray, side: int) -> tuple[int, int]:
    least, most, _, _ = cv2.minMaxLoc(places)
    start = min(max(int(least) - REACH_PX, 0), side - 1)
    return start, min(max(int(most) + REACH_PX, start + 1), side)


@kernel
def _prefilter(plane: np.ndarray, top: int, left: int, taps: np.ndarray, out: np.ndarray) -> None:
    """Filter the part of a plane that starts at `top` and `left`, with seven taps each way.
    It takes a third of OpenCV's time."""
    last, width = len(plane) - 1, out.shape[1]
    start, stop = max(left - 3, 0), min(left + width + 3, plane.shape[1])
    t3, t2, t1, t0, skip = taps[0], taps[1], taps[2], taps[3], start - left + 3
    line = np.empty(width + 6, np.float32)
    for row in range(len(out)):
        y = top + row
        a, b, c = np.uint32(max(y - 3, 0)), np.uint32(max(y - 2, 0)), np.uint32(max(y - 1, 0))
        d, e = np.uint32(y), np.uint32(min(y + 1, last))
        f, g = np.uint32(min(y + 2, last)), np.uint32(min(y + 3, last))
        for n in range(stop - start):
            x = np.uint64(start + n)
            line[np.uint64(skip + n)] = (
                t0 * np.float32(plane[d, x])
                + t1 * np.float32(plane[c, x] + plane[e, x])
                + t2 * np.float32(plane[b, x] + plane[f, x])
                + t3 * np.float32(plane[a, x] + plane[g, x])
            )
        for n in range(skip):
            line[n] = line[skip]
        for n in range(skip + stop - start, width + 6):
            line[n] = line[n - 1]
        for n in range(width):
            out[row, n] = (
                t0 * line[n + 3]
                + t1 * (line[n + 2] + line[n + 4])
                + t2 * (line[n + 1] + line[n + 5])
                + t3 * (line[n] + line[n + 6])
            )


def lit_channels(stack: Stack, frame: np.ndarray) -> int:
    """How many of a frame's channels hold light. A colour picture's fourth is alpha."""
    channels = np.atleast_3d(frame).shape[2]
    return channels if stack.channel_names or stack.read_all else min(channels, 3)


def dimmed_white(frames: Sequence[np.ndarray], gains: Sequence[float]) -> float:
    """The share of white to which a gain may have dimmed a blown highlight, or 1 if these frames
    have none. A frame that needs a much lower gain is overexposed, and does not count."""
    blown = (f.dtype.kind == "u" and f[::2, ::2].max() == np.iinfo(f.dtype).max for f in frames)
    return min([1.0, *(gain for gain in gains if gain > 0.95)]) if any(blown) else 1.0


def as_picture(planes: np.ndarray, dtype: np.dtype, dimensions: int, white: float) -> np.ndarray:
    """From float32 (channels, rows, columns), which it overwrites, to a frame's layout and type.
    The top few levels are stretched, so that the share `white` becomes white again."""
    if white < 0.998:
        knee = np.float32(np.iinfo(dtype).max * (1 - 3 * (1 - white)))
        planes += np.maximum(planes - knee, 0) / 2
    if dtype == np.uint8 and dimensions == 3 and len(planes) > 1:  # the usual case, and faster
        return cv2.merge([cv2.convertScaleAbs(np.maximum(plane, 0, out=plane)) for plane in planes])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        highest = np.float32(limits.max if dtype.itemsize < 4 else limits.max * (1 - 2**-23))
        np.rint(np.clip(planes, np.float32(limits.min), highest, planes), planes)
    typed = [plane.astype(dtype) for plane in planes]
    return np.stack(typed, -1) if dimensions == 3 else typed[0]


def registered_frame(
    stack: Stack, result: "Result", index: int, box: Box | None = None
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
    planes = Placing(channels_of(frame), mesh, lit_channels(stack, frame)).planes(
        box or np.s_[:, :]
    )
    return as_picture(planes, frame.dtype, frame.ndim, dimmed_white([frame], [mesh[..., 2].mean()]))
