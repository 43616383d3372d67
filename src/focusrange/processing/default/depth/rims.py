"""A faint rim through which a strong texture behind it shows.

In the far surface's layer the rim is blurred, and lets that surface's light through as far as its
blur reaches. So a strong texture may outvote the rim there. But the rim's grain still comes into
focus at its own depth, and nothing behind a grain can be seen from above. This works on cells of
2 × 2 pixels.
"""

import cv2
import numpy as np

from focusrange.processing.default.depth.audit import Audit
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.default.depth.sharpness import Sharpness
from focusrange.processing.imaging.grids import enlarge, square


def doubt_rims(found: Audit, sharp: Sharpness) -> None:
    """Changes `found` in place."""
    depth = np.ascontiguousarray(found.smooth[::2, ::2])
    covered = (depth - sharp.rival_depth > DEPTH.rim_drop) & (sharp.rival_rise > DEPTH.rim_rise)
    covered &= np.abs(cv2.erode(depth, square(DEPTH.rim_reach)) - sharp.rival_depth) < DEPTH.flank
    # An outline's own detail fades within a few cells, but a grain is even.
    rise = sharp.rival_rise * covered
    core = cv2.erode(rise, square(2)) > DEPTH.even_rim * cv2.dilate(rise, square(2))
    if core.any():
        cells = cv2.dilate(core.view(np.uint8), square(6)) & covered
        found.doubt(enlarge(cells, 2, found.risk.shape))
