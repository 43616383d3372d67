"""Patches of a glossy surface that took the depth of what it mirrors.

Such a patch seems a hole, since a mirror image lies behind its mirror. But a hole has no texture at
its rim's depth, except for what its floor still shows from there and a share of what its outline
adds. Over a mirror image the surface's own texture runs on, and has more. Or the patch holds lamps:
a few spots that outshine both it and its rim. All of this works on cells of 2 × 2 pixels.
"""

import cv2
import numpy as np

from focusrange.processing.default.depth.audit import Audit
from focusrange.processing.default.depth.floors import FEWEST_CELLS, RIM_CELLS
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.default.depth.sharpness import read_sharpness
from focusrange.processing.imaging.grids import enlarge, median, quantile, square
from focusrange.processing.imaging.labels import bounding_boxes, grown


def doubt_mirror_images(
    found: Audit, light: np.ndarray, amplitudes: np.ndarray, focus: np.ndarray
) -> None:
    """Changes `found` in place. `light` is each cell's brightness at its depth, and `amplitudes`
    its finest texture in each layer."""
    depth = np.ascontiguousarray(found.smooth[::2, ::2])
    solid = cv2.morphologyEx(depth, cv2.MORPH_CLOSE, square(RIM_CELLS))  # a speck is no rim
    spanning = cv2.morphologyEx(solid, cv2.MORPH_OPEN, square(DEPTH.mirror_reach))
    sunk = (depth - spanning > DEPTH.least_drop).view(np.uint8)
    count, labels = cv2.connectedComponents(sunk)
    inward = cv2.distanceTransform(sunk, cv2.DIST_C, 3).clip(0, RIM_CELLS + 1)
    wide = np.bincount(labels[inward > 1], minlength=count) >= FEWEST_CELLS
    for label, tight in bounding_boxes(labels * wide.take(labels)).items():
        if not label:
            continue
        box = grown(tight, 2, sunk.shape)
        own, rim = (labels[box] == label).view(np.uint8), spanning[box].copy()
        around, inside = cv2.dilate(own, square(1)), own * inward[box]
        middle = inside >= np.sort(inside, None)[-FEWEST_CELLS]
        outline = around > own
        curves, floor = amplitudes[:, *box].copy(), depth[box].copy()
        if np.mean(floor[outline] - np.median(rim[middle]) > DEPTH.least_drop) > DEPTH.most_open:
            continue  # a corner of a wider hole, which the square did not reach into
        usual = max(median(light[box][middle]), median(light[box][outline]))
        lamps = quantile(light[box][middle], 0.97) > DEPTH.lamp_contrast * usual
        if lamps or _texture_runs_on(curves, focus, rim, floor, middle, outline):
            pixels = tuple(slice(2 * side.start, 2 * side.stop) for side in box)
            risk = found.risk[pixels]
            behind = found.depth[pixels] - enlarge(rim, 2, risk.shape) > DEPTH.least_drop
            risk[behind & enlarge(cv2.dilate(around, square(1)), 2, risk.shape).view(bool)] = 1


def _texture_runs_on(
    curves: np.ndarray,
    focus: np.ndarray,
    rim: np.ndarray,
    floor: np.ndarray,
    middle: np.ndarray,
    outline: np.ndarray,
) -> bool:
    """Whether a patch's middle has more power at the depth of its rim than a hole would have."""
    noise = np.square(median(curves[:, middle]).min())  # over 1 in a JPEG's blocks
    at_rim, at_floor, as_far_behind = (
        np.maximum(np.square(read_sharpness(curves, focus, depth).own) - noise, 0)
        for depth in (rim, floor, 2 * floor - rim)
    )
    # A floor has lost at least half its power within a flank. A deep one fades as on its far side,
    # but a shallow pit is rounded, and its walls lie on the near side alone.
    flanks = (floor - rim) / DEPTH.flank
    faded = at_floor / (1 + flanks * flanks)
    np.minimum(faded, as_far_behind, out=faded, where=flanks > DEPTH.deep_floor)
    own, from_floor = median(at_rim[middle]), median(faded[middle])
    from_outline = max(
        quantile(np.maximum(at_rim, at_floor)[outline], DEPTH.weak_outline) - from_floor, 0
    )
    least = (DEPTH.least_mirror_texture**2 - 1) * noise
    return bool(own > max(least, from_floor + DEPTH.most_spill**2 * from_outline))
