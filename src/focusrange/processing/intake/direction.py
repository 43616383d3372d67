"""Which way a sweep runs, from the pictures alone.

Blur is the same before and behind the focus, but occlusion is not: where two surfaces meet at a
step, the outline is sharp in the nearer one's layer.
"""

import cv2
import numpy as np

from focusrange.processing.imaging.grids import blurred, pick
from focusrange.processing.intake.layers import CELL, Layers

LEAST_STEP_PX = 1.6  # of blur
MOST_PLACES = 800
ACROSS, ALONG = np.arange(-12, 13), np.arange(-8, 9, 2)
SURE = 1.0


def runs_near_to_far(layers: Layers) -> bool | None:
    """None where the pictures do not tell."""
    sharpest, clarity = _rough_classes(layers)
    score = _occlusion(layers, sharpest) + _ground(layers, sharpest, clarity)
    return bool(score > 0) if abs(score) > SURE else None


def _rough_classes(layers: Layers) -> tuple[np.ndarray, np.ndarray]:
    curves = np.stack([blurred(np.sqrt(cells), 0.7) for cells in layers.detail])
    sharpest = cv2.medianBlur(curves.argmax(0).astype(np.uint16), 5)
    return sharpest, pick(curves, sharpest) > 2 * curves.min(0) + 0.1 * layers.noise


def _occlusion(layers: Layers, sharpest: np.ndarray) -> float:
    """How surely the outlines are sharper in the earlier of their two layers."""
    depth = layers.focus[sharpest] * layers.blur_per_step
    rise = np.hypot(*_slopes(depth))
    rise[:2] = rise[-2:] = rise[:, :2] = rise[:, -2:] = 0
    rows, columns = np.nonzero(rise > LEAST_STEP_PX)
    every = 1 + len(rows) // MOST_PLACES
    rows, columns = rows[::every], columns[::every]
    normal = _slopes(blurred(depth, 1.5))[:, rows, columns]
    normal /= np.hypot(*normal) + 1e-9
    centre = np.stack([rows, columns])

    tangent = normal[::-1] * [[1], [-1]]
    patch = normal[..., None, None] * ACROSS[:, None] + tangent[..., None, None] * ALONG
    y, x = np.rint(patch + (CELL * (centre + 0.5))[..., None, None]).astype(np.intp)
    y, x = np.clip(y, 0, layers.shape[0] - 1), np.clip(x, 0, layers.shape[1] - 1)

    def outline(side: int) -> np.ndarray:
        """Averaging along the outline cancels the texture beside it."""
        layer = sharpest[tuple(np.rint(centre + 2 * side * normal).astype(np.intp))]
        profile = layers.images[layer[:, None, None], y, x].mean(2)
        return np.abs(np.diff(profile, 2)).max(1, initial=0)

    earlier, later = outline(-1), outline(1)
    both = earlier + later + layers.noise
    votes = (earlier - later) / (both + both.sum() / max(len(both), 1))
    return float(votes.sum() / np.sqrt(6 / every * (votes**2).sum() + 1))


def _slopes(depth: np.ndarray) -> np.ndarray:
    """Down and across, scaled to the height of a sudden step."""
    return np.stack([cv2.Sobel(depth, -1, *order, scale=0.25) for order in ((0, 1), (1, 0))])


def _ground(layers: Layers, sharpest: np.ndarray, clear: np.ndarray) -> float:
    """How surely later layers lie higher in the picture, as a floor's far end does."""
    depth = layers.focus[sharpest[clear]] * layers.blur_per_step
    if clear.mean() < 0.1 or depth.std() < LEAST_STEP_PX / 2:
        return 0.0
    return float(-2 * np.corrcoef(np.nonzero(clear)[0], depth)[0, 1] ** 3)
