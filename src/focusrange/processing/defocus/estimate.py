"""The default method: a defocus map and an in-focus mask from the local spectrum.

The bands give every cell a first sigma, from which the mask is drawn. Their evidence is then spread
again, on each side of the mask's outline, and the rings of the Fourier spectra refine the result.
"""

import cv2
import numpy as np

from focusrange.processing.defocus.bands import Bands, measure_bands
from focusrange.processing.defocus.mask import (
    FocusEvidence,
    cells_in_focus,
    dilated,
    focus_evidence,
    pixels_in_focus,
)
from focusrange.processing.defocus.propagation import cell_colours, spread, to_pixels
from focusrange.processing.defocus.regions import Weights
from focusrange.processing.defocus.result import DefocusMap
from focusrange.processing.defocus.rings import Rings, read_rings
from focusrange.processing.defocus.spectrum import best_sigma, misfit
from focusrange.processing.imaging.robust import geman_mcclure

CELLS = 20_000
BORROWED = 0.05
"""The weight of a whole region's evidence in each of its cells. It decides only in blank ones."""
OUTLINE_CONTRAST = 1000
"""Evidence crosses the outline of the in-focus region as it would a step this high in Lab."""
BANDS_PRECISION = 10.0
"""One over the variance of the bands' log sigma, where it is weighed against the rings'."""
DISAGREEMENT = 0.6
"""A patch whose log sigma is this far from the bands' probably lies across an outline."""
WIDEST_RINGS_PX = (5.0, 7.0)
"""The rings' weight fades out between these sigmas, where the blur outgrows a patch."""


def defocus_map(image: np.ndarray) -> DefocusMap | None:
    """Of a grey, RGB or RGBA image of any type. None if it is blank."""
    bands = measure_bands(image, CELLS)
    if bands.blank:
        return None
    rings, cost, evidence = measure(image, bands)
    in_focus = cells_in_focus(evidence, Weights())
    guide = np.dstack([evidence.colours, in_focus * np.float32(OUTLINE_CONTRAST)])
    sigma = _refined(_sigma_of_bands(bands, cost, in_focus, guide), rings, guide)
    return DefocusMap(to_pixels(sigma, image), pixels_in_focus(in_focus, image), rings.shape)


def measure(image: np.ndarray, bands: Bands) -> tuple[Rings, np.ndarray, FocusEvidence]:
    """All that is known before the mask is drawn. The array is each cell's `misfit`."""
    colours = cell_colours(image, bands.structured.shape[::-1])
    rings = read_rings(image, bands.grey_level)
    cost = misfit(bands.pairs, bands.noise, rings.shape)
    sigma = best_sigma(spread(cost, colours, reach=10, contrast=20), bands.levels)
    return rings, cost, focus_evidence(image, bands, sigma, colours)


def _sigma_of_bands(
    bands: Bands, cost: np.ndarray, in_focus: np.ndarray, guide: np.ndarray
) -> np.ndarray:
    weight = bands.strength
    weight[dilated(in_focus) & ~in_focus] *= (
        1e-3  # a sharp outline says nothing of what lies behind
    )
    cost = cost * weight[..., None, None]
    for region in (in_focus, ~in_focus):
        if region.any():
            cost[region] += BORROWED * cost[region].mean(axis=0)
    return best_sigma(spread(cost, guide, reach=25, contrast=60), bands.levels)


def _refined(sigma: np.ndarray, rings: Rings, guide: np.ndarray) -> np.ndarray:
    """The mean of the bands' and the rings' log sigma near each cell, weighed by precision."""
    grid, of_bands = sigma.shape[::-1], np.log(sigma)
    precision = cv2.resize(rings.precision, grid)
    of_rings = cv2.resize(rings.precision * rings.log_sigma, grid) / precision
    precision = geman_mcclure(((of_rings - of_bands) / DISAGREEMENT) ** 2, precision)
    precision *= np.interp(sigma, WIDEST_RINGS_PX, (1, 0))
    sums = [precision * of_rings + BANDS_PRECISION * of_bands, precision + BANDS_PRECISION]
    total, weight = np.moveaxis(spread(np.dstack(sums), guide, reach=7, contrast=40), -1, 0)
    return np.exp(total / weight)
