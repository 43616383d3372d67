"""How far a pixel's own depth departs from the surface, less what the camera adds to that.

In a rendering the diffusion equation fits clear texture closely. So the audit has learnt that a
pixel which departs from its surface lies on an outline or in a hole. In a photograph, aberrations,
parallax, a tone curve and sharpening make all texture scatter several times as much, about a
surface that is right. So a textured pixel's departure is scaled by the usual scatter over the one
that the chunk shows. A blank pixel's is not: it has only its neighbours' blur to show.
"""

import cv2
import numpy as np

from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.default.depth.relief import Relief
from focusrange.processing.default.depth.sharpness import Sharpness
from focusrange.processing.imaging.grids import enlarge, median, square

F = np.float32


def departure(relief: Relief, sharp: Sharpness, gap: float) -> np.ndarray:
    """float32 (rows, columns), in pixels of blur. `gap` is the blur between two frames."""
    away, own = relief.unsmoothed - relief.depth, sharp.own
    least = F(DEPTH.own_share) * cv2.dilate(own, square(3)) + F(1e-6)
    clear = own > np.maximum(F(DEPTH.least_peak) * sharp.mean, DEPTH.clear_texture)
    clear &= cv2.erode(own, square(2)) > least
    if clear.mean() < DEPTH.clear_areas[0]:
        return away
    scatter = float(median(np.abs(away[::2, ::2][clear][::3])))
    excess = scatter / (DEPTH.usual_scatter + DEPTH.usual_step_scatter * gap)
    if excess <= 1:
        return away
    excess **= float(np.interp(clear.mean(), DEPTH.clear_areas, (0, 1)))
    textured = (own / F(DEPTH.faint_texture) - 1).clip(0, 1) * (own / least - 1).clip(0, 1)
    return away * enlarge(1 - F(1 - 1 / excess) * textured, 2, away.shape, smooth=True)
