"""A blank backdrop, which has no depth of its own and would take that of whatever is before it."""

import cv2
import numpy as np

from focusrange.processing.default.evidence import Evidence
from focusrange.processing.default.offsets import measure_offsets
from focusrange.processing.imaging.grids import blurred, pick, square
from focusrange.processing.intake.layers import Layers

FLAT = 0.1  # of the layers' noise: four times what noise leaves in this measure
FAINT = 0.002  # or of the subject's detail
LEAST_AREA, LEAST_BORDER = 0.1, 0.2  # shares of the picture and of its border
SPILL = 6  # sites, around whatever stands before it
SPREAD = 2  # sites, by which the measure of detail widens an outline
MOST_PEAKING = 0.1


def find_backdrop(layers: Layers, evidence: Evidence, depth: np.ndarray) -> np.ndarray:
    """What is flat in its sharpest layer, reaches the border, and as a whole shows no focus."""
    picture = blurred(pick(evidence.site_images, layers.nearest_layer(depth)), 0.8)
    detail = blurred(cv2.Laplacian(picture, -1) ** 2, 1.5)
    limit = max(FLAT * layers.noise**2, FAINT * np.quantile(detail[::4, ::4], 0.98))
    flat = cv2.medianBlur((detail < limit).view(np.uint8), 5)
    backdrop = np.zeros(depth.shape, bool)
    count, regions, facts, _ = cv2.connectedComponentsWithStats(flat, connectivity=4)
    border = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    wide = facts[:, cv2.CC_STAT_AREA] > LEAST_AREA * depth.size
    wide &= np.bincount(border, minlength=count) > LEAST_BORDER * len(border)
    for label in np.flatnonzero(wide[1:]) + 1:
        region = regions == label
        inner = cv2.erode(region.view(np.uint8), square(SPILL))
        if cv2.countNonZero(inner) < facts[label, cv2.CC_STAT_AREA] / 2:
            continue  # the gaps in a faint pattern
        if cv2.mean(measure_offsets(layers, evidence, depth).peaking, inner)[0] < MOST_PEAKING:
            backdrop |= cv2.dilate(region.view(np.uint8), square(SPREAD)).view(bool)
    return backdrop
