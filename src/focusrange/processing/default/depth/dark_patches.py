"""Dark patches on a grain that is too faint for the audit.

The audit tells a pore from a stain by its finest texture. On black plastic beside bright metal even
the sound surface has hardly any, so a pore there passes for part of it, at its rim's depth. But
what is darker than a faint grain is fainter still, and was not seen. All of this works on cells of
2 × 2 pixels, and on blocks of 2 × 2 cells.
"""

import cv2
import numpy as np

from focusrange.processing.default.depth.audit import Audit
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.default.depth.sharpness import Sharpness
from focusrange.processing.imaging.grids import blurred, enlarge, median, quantile, shrink, square
from focusrange.processing.imaging.labels import bounding_boxes, grown


def doubt_dark_patches(found: Audit, sharp: Sharpness, light: np.ndarray) -> None:
    """Changes `found` in place. `light` is each cell's brightness at its depth."""
    grey, depth = shrink(light, 2), np.ascontiguousarray(found.smooth[::2, ::2])
    around = cv2.morphologyEx(blurred(grey, 2), cv2.MORPH_CLOSE, square(DEPTH.dark_reach))
    dark = (cv2.medianBlur(grey, 3) < (1 - DEPTH.least_darkness) * around).view(np.uint8)
    # Against its own mean, since noise may grow toward black.
    texture = cv2.medianBlur(shrink(sharp.own, 2) / (shrink(sharp.mean, 2) + 1e-6), 5)
    faint = cv2.erode(texture, square(2)) < DEPTH.faint_grain  # a patch's own outline is no texture
    labels = cv2.connectedComponents(cv2.morphologyEx(dark * faint, cv2.MORPH_OPEN, square(1)))[1]
    for label, tight in bounding_boxes(labels).items():
        box = grown(tight, DEPTH.dark_rim, labels.shape)
        own = (labels[box] == label).view(np.uint8)
        near = cv2.dilate(own, square(1))
        rim = cv2.dilate(own, square(DEPTH.dark_rim)) > near
        grain = median(texture[box][rim]) if label and rim.any() else 0
        if not DEPTH.blank_grain < grain < DEPTH.faint_grain:
            continue
        (low, usual, high), inside = np.quantile(grey[box][rim], [0.16, 0.5, 0.84]), own.view(bool)
        if (darkness := usual - quantile(grey[box][inside], 0.35)) < DEPTH.least_grains * (
            high - low
        ) / 2:
            continue
        cells, pixels = (tuple(slice(n * s.start, n * s.stop) for s in box) for n in (2, 4))
        risk, level = found.risk[pixels], median(depth[::2, ::2][box][rim])
        patch = enlarge(near, 2, light[cells].shape) & (
            blurred(light[cells], 1) < usual - darkness / 2
        )
        patch = enlarge(cv2.morphologyEx(patch, cv2.MORPH_CLOSE, square(2)), 2, risk.shape)
        risk[patch.view(bool) & (np.abs(found.depth[pixels] - level) < DEPTH.least_drop)] = 1
