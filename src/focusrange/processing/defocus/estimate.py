"""The default method: a defocus map and an in-focus mask from the local spectrum."""

import cv2
import numpy as np

from focusrange.processing.defocus.bands import (
    ARTEFACTS,
    BANDS_PER_LEVEL,
    SMALLEST_CELL_PX,
    Bands,
    measure_bands,
)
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
SOFTEST_FOCUS_PX = 1.2
"""If the best parts of a small picture are softer than this, nothing is in focus."""
THRESHOLD = 1.5
"""Focus ends where sigma is this many times that of the best parts."""
BLURRED_SHARE = 0.25
"""With less of its structure clearly blurred than this, the rest of a picture is merely smooth."""
OUTLINE_CONTRAST = 1000
"""Evidence crosses the outline of the in-focus region as it would a step this high in Lab."""


def defocus_map(image: np.ndarray) -> DefocusMap | None:
    """None for a blank image."""
    bands = measure_bands(image, CELLS)
    if bands.blank:
        return None
    colours = cell_colours(image, bands.structured.shape[::-1])
    pairs = bands.pairs
    trust = np.log1p(pairs[2, 0] / (bands.noise[2] + ARTEFACTS))  # strong edges over shading
    shape = _blur_shape(pairs, bands.noise, trust, colours)
    cost = misfit(pairs, bands.noise, shape)
    local_sigma = best_sigma(spread(cost, colours, reach=10, contrast=20), bands.levels)
    in_focus = _in_focus(bands, local_sigma, colours)

    trust[_grown(in_focus) & ~in_focus] *= 1e-3  # a sharp outline says nothing of what lies behind
    guide = np.dstack([colours, in_focus * np.float32(OUTLINE_CONTRAST)])
    cost = spread(cost * trust[..., None, None], guide, reach=25, contrast=60)
    sigma = enlarge(best_sigma(cost, bands.levels), image)
    return DefocusMap(sigma, enlarge_along_edges(in_focus, image) > 0.5, shape)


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


def _in_focus(bands: Bands, sigma: np.ndarray, colours: np.ndarray) -> np.ndarray:
    structured = bands.structured
    best_px = float(np.quantile(sigma[structured], 0.01))
    # The more pixels a picture has, the less of them a lens resolves or a viewer sees.
    crisp_px = CRISP_SIGMA_PX * (bands.cell_px / SMALLEST_CELL_PX) ** 0.5
    limit_px = max(SOFTEST_FOCUS_PX, 1.2 * THRESHOLD * crisp_px)
    if best_px > limit_px:
        return np.zeros(sigma.shape, bool)
    scale = max(best_px, crisp_px) / CRISP_SIGMA_PX
    softness = sigma / (THRESHOLD * CRISP_SIGMA_PX * scale)
    band = min(1 + int(BANDS_PER_LEVEL * np.log2(scale)), len(bands.energy) - 1)
    detail = np.log(bands.energy[band] + (bands.noise[band] + ARTEFACTS) / 2)
    detail -= 0.3 * np.log(colours[..., 0] + 8)  # dark parts have weaker detail at the same focus
    in_focus = split_by_focus(softness, detail, colours)

    rest = structured & ~_grown(in_focus)
    blurred = np.count_nonzero(softness[rest] > THRESHOLD)
    if blurred < max(BLURRED_SHARE * rest.sum(), 0.02 * structured.sum()):
        in_focus[:] = True
    # The best of a blurred picture is not in focus for being its best.
    judged = sigma[in_focus & structured]
    if not judged.size or np.median(judged) > limit_px:
        in_focus[:] = False
    return in_focus


def _grown(cells: np.ndarray) -> np.ndarray:
    """As far as the windows of the bands reach."""
    return cv2.dilate(cells.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
