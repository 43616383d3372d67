"""A grid or a cross-hair that is burnt into every frame.

Its lines never blur, and outweigh a fine grain many times over. So they would bias the blur's rate
and the depths between them. They are painted over, and what they hide is unmeasured. A scale bar
alone is too small to do that harm (default/depth/artefacts.py).
"""

from collections.abc import Callable

import cv2
import numpy as np

from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.grids import nearest_inside, square
from focusrange.processing.intake.reduction import measured_channels

ROWS = 16  # that are read first. A reticle crosses most of them
LEAST_BEND = 0.1  # of the brightest value: the second difference across a line
MOST_CHANGE = 0.1  # of that, in the line's own value over the sweep
MOST_HIDDEN = 0.5  # of the picture. Where more never blurs, the focus has hardly moved


def find_reticle(frames: list[np.ndarray]) -> np.ndarray | None:
    """A mask of its pixels, from frames that span the sweep."""
    rows = np.linspace(0, len(frames[0]) - 1, ROWS + 2)[1:-1].astype(int)
    strips = _greys([frame[rows] for frame in frames])
    least = LEAST_BEND * float(strips.max())
    if _lasting_bends(strips, least).any(1).mean() < 0.75:
        return None
    greys = _greys(frames)
    lines = _lasting_bends(greys, least) | _lasting_bends(greys.swapaxes(1, 2), least).T
    mask = cv2.morphologyEx(lines.view(np.uint8), cv2.MORPH_CLOSE, square(3))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(mask, square(2)))
    is_long = stats[:, cv2.CC_STAT_HEIGHT] > len(mask) / 2
    is_long[0] = False
    hidden = is_long.take(labels)
    return hidden if 0 < hidden.mean() < MOST_HIDDEN else None


def painter(hidden: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Gives each hidden pixel of a frame the value of the nearest that is not."""
    targets = np.nonzero(hidden)
    sources = np.unravel_index(nearest_inside(~hidden, chamfer=5)[0][targets], hidden.shape)

    def painted(frame: np.ndarray) -> np.ndarray:
        frame = frame.copy()
        frame[targets] = frame[sources]
        return frame

    return painted


def _greys(frames: list[np.ndarray]) -> np.ndarray:
    return np.array([to_grey(measured_channels(frame).astype(np.float32)) for frame in frames])


def _lasting_bends(greys: np.ndarray, least: float) -> np.ndarray:
    """Where every frame bends sharply along its rows, at one value."""
    bends = np.diff(greys, 2)
    shared = np.abs(np.clip(0, bends.min(0), bends.max(0)))
    change = np.ptp(greys[..., 1:-1], axis=0)
    return np.pad((shared > least) & (change < MOST_CHANGE * shared), ((0, 0), (1, 1)))
