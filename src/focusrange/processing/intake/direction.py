"""Which way a sweep runs, from the pictures alone.

Blur is the same before and behind the focus, but occlusion is not: where two surfaces meet at a
step, the outline is sharp in the nearer one's layer.
"""

import cv2
import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.grids import blurred
from focusrange.processing.intake.rough_depth import CELL, RoughDepth
from focusrange.processing.result import DirectionOrigin

LEAST_STEP_PX = 1.6  # of blur
MOST_PLACES = 800
ACROSS, ALONG = np.arange(-12, 13), np.arange(-8, 9, 2)
SURE = 1.0


def orient(
    geometry: Geometry, rough: RoughDepth | None, given: bool
) -> tuple[Geometry, DirectionOrigin, list[str]]:
    """The geometry in the sweep's direction, how that is known, and any warning."""
    if given:
        return geometry, "given", []
    score = _occlusion(rough) if rough else 0
    if abs(score) <= SURE:
        return geometry.running(True), "assumed", []
    return geometry.running(score > 0), "found", []


def _occlusion(layers: RoughDepth) -> float:
    """How surely the outlines are sharper in the earlier of their two layers."""
    depth = cv2.medianBlur(layers.depth, 5)
    sharpest = np.searchsorted((layers.focus[1:] + layers.focus[:-1]) / 2, depth)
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
    y, x = np.clip(y, 0, layers.images.shape[1] - 1), np.clip(x, 0, layers.images.shape[2] - 1)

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
