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
from focusrange.processing.defocus.shape import blur_shape
from focusrange.processing.defocus.spectrum import best_sigma, misfit

CELLS = 20_000
CRISP_SIGMA_PX = 0.5
"""What a good lens gives. A picture whose best parts are softer is judged at their scale."""
SOFTEST_FOCUS_PX = 1.2
"""If the best parts of a megapixel or less are softer than this, nothing is in focus."""
STANDING_OUT = 1.25
"""A subject may be this much softer still, where the rest is twice as blurred."""
THRESHOLD = 1.5
"""Focus ends where sigma is this many times that of the best parts."""
LEAST_BLURRED = 0.02
"""A picture with less of its structure clearly blurred than this is wholly in focus."""
FAINT = 0.5
"""The trust of a cell that holds little but noise. At this trust, sigma's vote is halved."""
BORROWED = 0.05
"""The weight of a whole region's evidence in each of its cells. It decides only in blank ones."""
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
    shape = blur_shape(image, bands)
    cost = misfit(pairs, bands.noise, shape)
    local_sigma = best_sigma(spread(cost, colours, reach=10, contrast=20), bands.levels)
    in_focus = _in_focus(bands, local_sigma, trust, colours)

    trust[_grown(in_focus) & ~in_focus] *= 1e-3  # a sharp outline says nothing of what lies behind
    guide = np.dstack([colours, in_focus * np.float32(OUTLINE_CONTRAST)])
    cost *= trust[..., None, None]
    for region in (in_focus, ~in_focus):
        if region.any():
            cost[region] += BORROWED * cost[region].mean(axis=0)
    cost = spread(cost, guide, reach=25, contrast=60)
    sigma = enlarge(best_sigma(cost, bands.levels), image)
    speckled = enlarge_along_edges(in_focus, image) > 0.5
    return DefocusMap(sigma, cv2.medianBlur(speckled.view(np.uint8), 5) > 0, shape)


def _in_focus(
    bands: Bands, sigma: np.ndarray, trust: np.ndarray, colours: np.ndarray
) -> np.ndarray:
    structured = bands.structured
    best_px, good_px = np.quantile(sigma[structured], (0.01, 0.1)).tolist()
    # The more pixels a picture has, the less of them a lens resolves or a viewer sees.
    crisp_px = CRISP_SIGMA_PX * (bands.cell_px / SMALLEST_CELL_PX) ** 0.5
    limit_px = SOFTEST_FOCUS_PX * max(sigma.size * bands.cell_px**2 / 1e6, 1) ** (1 / 8)
    if best_px > limit_px:
        return np.zeros(sigma.shape, bool)
    crisp_px = min(crisp_px, THRESHOLD * good_px)  # unless this lens is seen to do better
    scale = max(best_px, crisp_px, CRISP_SIGMA_PX) / CRISP_SIGMA_PX
    softness = sigma / (THRESHOLD * CRISP_SIGMA_PX * scale)
    band = min(1 + int(BANDS_PER_LEVEL * np.log2(scale)), len(bands.energy) - 1)
    detail = np.log(bands.energy[band] + (bands.noise[band] + ARTEFACTS) / 2)
    detail -= 0.3 * np.log(colours[..., 0] + 8)  # dark parts have weaker detail at the same focus
    evidence = spread(trust, colours, reach=10, contrast=20)
    in_focus = split_by_focus(softness, evidence / (evidence + FAINT), detail, colours)

    rest = structured & ~_grown(in_focus)
    # Any picture can be split. If the rest is as often sharp as blurred, it is merely smooth.
    blurred, sharp = np.sum(softness[rest] > THRESHOLD), np.sum(softness[rest] < 1)
    if blurred < max(sharp, LEAST_BLURRED * structured.sum()):
        return np.full(sigma.shape, np.median(sigma[structured]) <= limit_px)
    # The best of a blurred picture is not in focus for being its best, unless it stands out.
    subject = sigma[in_focus & structured]
    subject_px = np.median(subject) if subject.size else np.inf
    stands_out = np.median(sigma[rest]) > 2 * subject_px
    return in_focus & (subject_px <= limit_px * (STANDING_OUT if stands_out else 1))


def _grown(cells: np.ndarray) -> np.ndarray:
    """As far as the windows of the bands reach."""
    return cv2.dilate(cells.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
