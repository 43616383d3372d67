"""Borders of one colour, as another program's alignment, a letterbox or a caption leaves them.

Their edge is the sharpest thing in a defocused frame, and it may move from frame to frame, so it
would lead the registration and pass for focus. Only the view that every frame fills is measured.
A part's straight edge before a black backdrop looks like a border too, but only while in focus.
"""

import math
from collections.abc import Iterable

import numpy as np

from focusrange.processing.imaging.grids import median
from focusrange.processing.imaging.labels import Slices
from focusrange.processing.intake.reduction import measured_channels

LINES, FEWEST_LINES = 32, 8  # that are read inward from each side
FILLED, SHOWN = 0.02, 0.3  # of the way from the fill to the picture's median. JPEG strays a little
STRAIGHT = 0.7  # of the lines that start in the fill, so many meet the edge within a pixel or two
INSIDE = 7  # pixels past an edge
ABRUPT = 0.8  # of the contrast there, which a border's edge gains within three pixels
RIM = 2  # pixels of the picture that interpolation has mixed with a border

Fill = int | tuple[float, ...]


def common_view(sample: list[np.ndarray], frames: Iterable[np.ndarray]) -> Slices | None:
    """The box inside the borders of all `frames`, which are read only if a `sample` has any."""
    widths = np.array([_widths(frame) for frame in sample])
    if not (widths.clip(0) * (bordered := np.mean(widths >= 0, 0) > 0.5)).any():
        return None
    widest = np.max([_widths(frame) for frame in frames], 0).clip(0) * bordered
    (left, top, right, bottom), (height, width) = widest.tolist(), sample[0].shape[:2]
    return np.s_[top : height - bottom, left : width - right]


def mirrored_outside(view: Slices, frame: np.ndarray) -> np.ndarray:
    """A mirror image has the picture's own noise and blur, so it upsets no measure of those."""
    sides = [(part.start, side - part.stop) for part, side in zip(view, frame.shape, strict=False)]
    return np.pad(frame[view], [*sides, (0, 0)][: frame.ndim], "reflect")


def _widths(frame: np.ndarray) -> np.ndarray:
    """Of the borders at the left, top, right and bottom. −1 where a fill ends in no border."""
    sides = frame, frame.swapaxes(0, 1), frame[:, ::-1], frame[::-1].swapaxes(0, 1)
    probes = frame[:: len(frame) // 16, :: frame.shape[1] // 16]
    widths = np.zeros(4, int)
    for fill in _fills(frame.dtype, sides):
        level = median(_off(probes, fill).ravel())
        found = [_width(side, fill, level) if level > 0 else -1 for side in sides]
        widths = np.where(widths, widths, found)
    return widths


def _fills(dtype: np.dtype, sides: Iterable[np.ndarray]) -> list[Fill]:
    """Black, white, and any other colour that all of a side has."""
    rims = (measured_channels(side[:, :1])[:, 0] for side in sides)
    others = {tuple(rim[0].tolist()) for rim in rims if (rim == rim[0]).all()}
    usual = [0, np.iinfo(dtype).max] if dtype.kind == "u" else [0]
    return [*usual, *(fill for fill in others if not any(set(fill) == {one} for one in usual))]


def _width(frame: np.ndarray, fill: Fill, level: float) -> int:
    """Of the border at the left, which may be a wedge. `level` is how far the picture's median
    lies from the `fill`."""
    rows = np.linspace(0, len(frame) - 1, LINES + 2)[1:-1].astype(int)
    if len(rows := rows[_off(frame[rows, :1], fill)[:, 0] <= FILLED * level]) < FEWEST_LINES:
        return 0
    lines = _off(frame[rows, : frame.shape[1] // 3], fill)
    shown, filled = lines[:, :-INSIDE] > SHOWN * level, lines[:, :-INSIDE] <= FILLED * level
    past_fill = np.cumsum(filled[:, ::-1], 1)[:, ::-1] == 0
    # The second try passes over a caption.
    for starts in shown.argmax(1), (shown & past_fill).argmax(1):
        half = len(rows) // 2
        slope = np.median((starts[half:] - starts[:-half]) / (rows[half:] - rows[:-half]))
        first = np.median(starts - slope * rows)
        on_edge = np.flatnonzero((np.abs(starts - first - slope * rows) <= 1.5) & (starts > 0))
        if len(on_edge) >= STRAIGHT * len(rows):
            across = (starts[on_edge, None] + (-2, 1, INSIDE)).clip(0)
            before, past, inside = np.median(lines[on_edge[:, None], across], 0)
            if past - before > ABRUPT * inside:
                return math.ceil(first + max(slope * len(frame), 0)) + RIM
    return -1


def _off(pixels: np.ndarray, fill: Fill) -> np.ndarray:
    return np.abs(measured_channels(pixels).astype(np.float32) - np.array(fill, np.float32)).max(2)
