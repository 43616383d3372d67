"""A blank backdrop, which has no depth of its own and would take that of whatever is before it."""

import cv2
import numpy as np

from focusrange.processing.default.parameters import Parameters
from focusrange.processing.default.segments.quadrics import fit_robust_quadric, quadric_terms
from focusrange.processing.default.segments.samples import Samples
from focusrange.processing.imaging.grids import blurred, square

FLAT = 0.25  # of the noise's power: about three times what it leaves in this measure of detail
FAINT = 0.002  # or of the subject's detail
LEAST_AREA, LEAST_BORDER = 0.1, 0.2  # shares of the picture and of its border
LEAST_UNLIKE = 0.015  # of the range from black to white
MOST_SPREAD = 0.3  # of the noise: what departs further from a smooth colour is a pattern
ALIKE = 5  # times the median departure of its own colour from a smooth one
SPILL = 6  # samples, around whatever stands before it


def find_backdrop(samples: Samples, model: Parameters) -> np.ndarray:
    """What is flat at its best focus, reaches the border, and as a whole shows no focus at all."""
    detail = samples.appearance[0]
    limit = max(FLAT, FAINT * float(np.quantile(detail[::4, ::4], 0.98)))
    flat = cv2.medianBlur((detail < limit).view(np.uint8), 5)
    count, regions = cv2.connectedComponents(flat, connectivity=4)
    inner = cv2.erode(flat, square(SPILL)).view(bool)
    area, within = (
        np.bincount(part, minlength=count) for part in (regions.ravel(), regions[inner])
    )
    prominence = np.bincount(regions[inner], samples.prominence[inner], count) / within.clip(1)
    # The gaps in a faint pattern are flat too, but narrow.
    blank = (np.bincount(_rim(regions), minlength=count) > 0) & (within > area / 2)
    blank &= prominence < model.least_prominence / 3
    blank[0] = False
    if area[blank].sum() < LEAST_AREA * detail.size / 2:
        return np.zeros_like(inner)
    # Between legs and bristles it shows again, in gaps too narrow to judge but by their colour.
    alike = _coloured_like(samples.appearance[1:], np.flatnonzero(blank.take(regions) & inner))
    gaps = cv2.morphologyEx(alike.view(np.uint8), cv2.MORPH_OPEN, square(1))
    count, pieces = cv2.connectedComponents(gaps, connectivity=4)
    holds_flat = np.bincount(pieces[flat.view(bool)], minlength=count) > 0
    backdrop = holds_flat.take(pieces) & (pieces > 0)
    wide = backdrop.mean() > LEAST_AREA and _rim(backdrop).mean() > LEAST_BORDER
    return backdrop & wide


def _rim(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _coloured_like(colours: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Where the colour is that of some pixels, which may change smoothly across the picture."""
    shape, pixels = colours.shape[1:], pixels[:: 1 + len(pixels) // 3000]
    terms, alike = quadric_terms(shape, pixels), np.ones(shape, bool)
    least = LEAST_UNLIKE * float(np.ptp(colours[0, ::4, ::4]))
    for plane in (blurred(plane, 0.7) for plane in colours):
        values, even = plane.take(pixels), np.ones(len(pixels))
        shade, spread = fit_robust_quadric(
            terms, values, even, lambda misses: float(np.median(misses)) + 1e-3, cutoff=3
        )
        alike &= np.abs(plane - shade.over(shape)) < least + ALIKE * min(spread, MOST_SPREAD)
    return alike
