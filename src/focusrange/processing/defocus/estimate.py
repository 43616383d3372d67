"""The default method: a defocus map and an in-focus mask from the local spectrum."""

import cv2
import numpy as np

from focusrange.processing.defocus.bands import ARTEFACTS, BANDS_PER_LEVEL, Bands, measure_bands
from focusrange.processing.defocus.propagation import (
    cell_colours,
    enlarge,
    enlarge_along_edges,
    spread,
)
from focusrange.processing.defocus.regions import split_by_focus
from focusrange.processing.defocus.result import DefocusMap
from focusrange.processing.defocus.spectrum import Shape, best_sigma, misfit

CELLS = 20_000
CRISP_SIGMA_PX = 0.5
"""What a good lens gives. A picture whose best parts are softer is judged at their scale."""
THRESHOLD = 1.5
"""Focus ends where sigma is this many times that of the best parts."""
BLURRED_SHARE = 0.25
"""With less of its structure clearly blurred than this, the rest of a picture is merely smooth."""
OUTLINE_CONTRAST = 200
"""Evidence crosses the outline of the in-focus region as it would a step this high in Lab."""


def defocus_map(image: np.ndarray) -> DefocusMap | None:
    """None for a blank image."""
    bands = measure_bands(image, CELLS)
    if not bands.structured.any():
        return None
    colours = cell_colours(image, bands.structured.shape[::-1])
    pairs = bands.pooled()
    trust = np.log1p(pairs[2, 0] / (bands.noise[2] + ARTEFACTS))  # strong edges over shading
    shape = _blur_shape(pairs, bands.noise, trust, colours)
    cost = misfit(pairs, bands.noise, shape)
    local_sigma = best_sigma(spread(cost, colours, reach=10, contrast=20), bands.levels)
    in_focus = _in_focus(bands, local_sigma, colours, _softest_focus_px(image))

    trust[_grown(in_focus) & ~in_focus] *= 1e-3  # a sharp outline says nothing of what lies behind
    guide = np.dstack([colours, in_focus * np.float32(OUTLINE_CONTRAST)])
    cost = spread(cost * trust[..., None, None], guide, reach=25, contrast=60)
    sigma = enlarge(best_sigma(cost, bands.levels), image)
    return DefocusMap(sigma, enlarge_along_edges(in_focus, image) > 0.5, shape)


def _softest_focus_px(image: np.ndarray) -> float:
    """The largest sigma that can count as focus: about a pixel, and more in a large picture."""
    return max(1.15, float(np.hypot(*image.shape[:2])) / 2000)


def _blur_shape(
    pairs: np.ndarray, noise: np.ndarray, trust: np.ndarray, colours: np.ndarray
) -> Shape:
    """A disc, as most lenses give, unless a Gaussian explains a sample of the cells clearly better.

    The two differ in the finest bands, where a disc leaves weak lobes that resemble noise.
    """
    rows = columns = slice(1, None, 3)
    finest, white = pairs[:3, :, rows, columns], np.full_like(noise, noise[0])

    def total_misfit(shape: Shape) -> float:
        cost = misfit(finest, white, shape) * trust[rows, columns, None, None]
        return spread(cost, colours[rows, columns], reach=4, contrast=50).min(axis=(-2, -1)).sum()

    return "gaussian" if total_misfit("gaussian") < 0.97 * total_misfit("disc") else "disc"


def _in_focus(bands: Bands, sigma: np.ndarray, colours: np.ndarray, limit_px: float) -> np.ndarray:
    structured = bands.structured
    best_px = float(np.quantile(sigma[structured], 0.01))
    if best_px > limit_px:
        return np.zeros(sigma.shape, bool)
    scale = max(best_px / CRISP_SIGMA_PX, 1)
    softness = sigma / (THRESHOLD * CRISP_SIGMA_PX * scale)
    band = 1 + int(BANDS_PER_LEVEL * np.log2(scale))
    detail = np.log(bands.energy[band] + (bands.noise[band] + ARTEFACTS) / 2)
    detail -= 0.3 * np.log(colours[..., 0] + 8)  # dark parts have weaker detail at the same focus
    in_focus = split_by_focus(softness, detail, colours)

    rest = structured & ~_grown(in_focus)
    blurred = np.count_nonzero(softness[rest] > THRESHOLD)
    if blurred < max(BLURRED_SHARE * rest.sum(), 0.02 * structured.sum()):
        in_focus[:] = True
    return in_focus


def _grown(cells: np.ndarray) -> np.ndarray:
    """As far as the windows of the bands reach."""
    return cv2.dilate(cells.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
