"""A frame's channels on the reference grid, as sharp as they were taken."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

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
REACH_PX = 5  # of the prefilter and the spline together


def channels_of(frame: np.ndarray) -> Sequence[np.ndarray]:
    """One plane for each, in a type that OpenCV filters."""
    return cv2.split(plain(frame)) if frame.ndim == 3 else [plain(frame)]


def placed_halved(frame: Sequence[np.ndarray], mesh: np.ndarray, lit: int) -> np.ndarray:
    """The whole of `placed` on the pyramid's next coarser grid, for a quarter of the work. It is
    as good where the frame is blurred."""
    halves, mesh = [cv2.pyrDown(plane) for plane in frame], mesh.copy()
    shifts = mesh - nodes(frame[0].shape, mesh.shape)
    mesh[..., :2] = (nodes(halves[0].shape, mesh.shape) + shifts / 2)[..., :2]
    return placed(halves, mesh, np.s_[:, :], lit)


def placed(frame: Sequence[np.ndarray], mesh: np.ndarray, box: Box, lit: int) -> np.ndarray:
    """float32 (channels, rows, columns): a box of the reference grid, from a frame's channels.
    The mesh's gain applies to the first `lit` of them, and not to alpha. Beyond the frame, its edge
    repeats."""
    shape = frame[0].shape
    (top, bottom, _), (left, right, _) = box[0].indices(shape[0]), box[1].indices(shape[1])
    out = np.empty((len(frame), bottom - top, right - left), np.float32)
    shifts = (mesh - nodes(shape, mesh.shape))[..., :2]
    if np.abs(shifts).max() < 1e-3 and np.ptp(mesh[..., 2]) == 0:
        for channel, plane in enumerate(frame):
            np.multiply(plane[box], np.float32(mesh[0, 0, 2] if channel < lit else 1), out[channel])
        return out

    start = np.floor(np.add((left, top), shifts.min((0, 1)))).astype(int) - REACH_PX
    stop = np.ceil(np.add((right, bottom), shifts.max((0, 1)))).astype(int) + REACH_PX
    start = np.clip(start, 0, np.array(shape[::-1]) - 1)
    source = np.s_[start[1] : max(stop[1], start[1] + 1), start[0] : max(stop[0], start[0] + 1)]
    mesh = mesh.astype(float) - (start[0], start[1], 0)
    for channel, plane in enumerate(frame):
        if channel == lit:
            mesh[..., 2] = 1
        spline = cv2.sepFilter2D(
            plane[source], cv2.CV_32F, PREFILTER, PREFILTER, borderType=cv2.BORDER_REPLICATE
        )
        sample_spline(spline, mesh, shape, top, left, out[channel])
    return out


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
    planes = placed(channels_of(frame), mesh, box or np.s_[:, :], lit_channels(stack, frame))
    return as_picture(planes, frame.dtype, frame.ndim, dimmed_white([frame], [mesh[..., 2].mean()]))
