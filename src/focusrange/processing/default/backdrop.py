"""A blank backdrop, which has no depth of its own and would take that of whatever is before it."""

import cv2
import numpy as np

from focusrange.processing.default.parameters import Parameters
from focusrange.processing.default.samples import Samples
from focusrange.processing.imaging.grids import nearest_inside, square

FLAT = 0.25  # of the noise's power: about three times what it leaves in this measure of detail
FAINT = 0.002  # or of the subject's detail
LEAST_AREA, LEAST_BORDER = 0.1, 0.2  # shares of the picture and of its border
ALIKE = 0.04  # of the range from black to white
SPILL = 6  # samples, around whatever stands before it


def find_backdrop(samples: Samples, model: Parameters) -> np.ndarray:
    """What is flat at its best focus, reaches the border, and as a whole shows no focus at all."""
    detail = samples.looks[0]
    limit = max(FLAT, FAINT * float(np.quantile(detail[::4, ::4], 0.98)))
    flat = cv2.medianBlur((detail < limit).view(np.uint8), 5)
    count, regions = cv2.connectedComponents(flat, connectivity=4)
    inner = cv2.erode(flat, square(SPILL)).view(bool)
    area, within = (
        np.bincount(regions.ravel(), minlength=count),
        np.bincount(regions[inner], minlength=count),
    )
    prominence = np.bincount(regions[inner], samples.prominence[inner], count) / np.maximum(
        within, 1
    )
    rim = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    border = np.bincount(rim, minlength=count)
    # The gaps in a faint pattern are flat too, but narrow.
    blank = (border > 0) & (within > area / 2) & (prominence < model.least_prominence / 3)
    blank[0] = False
    seeds = blank.take(regions)
    if area[blank].sum() < LEAST_AREA * detail.size / 2:
        return np.zeros_like(seeds)
    # Between legs and bristles it shows again, in gaps too narrow to judge but by their colour.
    source = nearest_inside(seeds & inner)[0]
    colours = samples.looks[1:]
    unlike = np.abs(colours - colours.reshape(len(colours), -1)[:, source]).max(0)
    backdrop = seeds | (flat.view(bool) & (unlike < 2 + ALIKE * np.ptp(colours[0, ::4, ::4])))
    on_rim = np.concatenate([backdrop[0], backdrop[-1], backdrop[:, 0], backdrop[:, -1]])
    return backdrop & (backdrop.mean() > LEAST_AREA and on_rim.mean() > LEAST_BORDER)
