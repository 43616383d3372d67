"""The in-focus mask: all of a picture, none of it, or the part that stands out from the rest.

The network judges focus only against the rest of the picture. Whether anything is sharp at all,
and whether anything is blurred at all, is decided here from sigma in pixels.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.defocus.bands import ARTEFACTS, BANDS_PER_LEVEL, SMALLEST_CELL_PX, Bands
from focusrange.processing.defocus.propagation import spread, to_pixels_along_edges
from focusrange.processing.defocus.regions import Cues, Weights, focus_cues, split_by_focus
from focusrange.processing.defocus.subject import focus_log_odds

CRISP_SIGMA_PX = 0.5
"""What a good lens gives. A picture whose best parts are softer is judged at their scale."""
SOFTEST_FOCUS_PX = 1.2
"""If the best parts of a megapixel or less are softer than this, nothing is in focus."""
STANDING_OUT = 1.25
"""A subject may be this much softer still, where the rest is twice as blurred."""
SHARP, BLURRED = 1.5, 2.25
"""A cell is plainly sharp or plainly blurred at so many times the sigma of the best parts."""
LEAST_BLURRED = 0.02
"""A picture with less of its structure plainly blurred than this is wholly in focus."""
LARGE_BACKGROUND, SOFT = 0.2, 1.25
"""A background with this share of the structure need only be so much softer than the best parts."""
FAINT = 0.5
"""The `Bands.strength` of a cell that holds little but noise. There, sigma's cue is halved."""


@dataclass(frozen=True)
class FocusEvidence:
    """Arrays are (rows, columns) of cells."""

    sigma: np.ndarray
    """In pixels, from each cell's near surroundings."""
    structured: np.ndarray
    colours: np.ndarray
    """Lab, on a third axis."""
    detail: np.ndarray
    """The log energy of the finest band that the best parts fill."""
    cues: Cues
    best_px: float
    """The sigma of the best parts, or of a crisp lens if that is more."""
    limit_px: float
    """No sigma above this is in focus."""


def focus_evidence(
    image: np.ndarray, bands: Bands, sigma: np.ndarray, colours: np.ndarray
) -> FocusEvidence:
    finest_px, good_px = np.quantile(sigma[bands.structured], (0.01, 0.1)).tolist()
    # The more pixels a picture has, the less of them a lens resolves or a viewer sees.
    crisp_px = CRISP_SIGMA_PX * (bands.cell_px / SMALLEST_CELL_PX) ** 0.5
    limit_px = SOFTEST_FOCUS_PX * max(sigma.size * bands.cell_px**2 / 1e6, 1) ** (1 / 8)
    crisp_px = min(crisp_px, SHARP * good_px)  # unless this lens is seen to do better
    best_px = max(finest_px, crisp_px, CRISP_SIGMA_PX)
    softness = best_px / CRISP_SIGMA_PX
    band = min(1 + int(BANDS_PER_LEVEL * np.log2(softness)), len(bands.energy) - 1)
    detail = cv2.blur(np.log(bands.brightened[band] + ARTEFACTS / 2), (3, 3))
    strength = spread(bands.strength, colours, reach=10, contrast=20)
    sharpness = -strength / (strength + FAINT) * np.log((sigma / (SHARP * best_px)).clip(2 / 3, 3))
    cues = focus_cues(
        focus_log_odds(image, softness, sigma.shape[::-1]), sharpness, detail, colours
    )
    return FocusEvidence(sigma, bands.structured, colours, detail, cues, best_px, limit_px)


def cells_in_focus(evidence: FocusEvidence, weights: Weights) -> np.ndarray:
    sigma, structured = evidence.sigma, evidence.structured
    best_px, limit_px = evidence.best_px, evidence.limit_px
    if np.quantile(sigma[structured], 0.01) > limit_px:
        return np.zeros(sigma.shape, bool)
    in_focus = split_by_focus(evidence.cues, evidence.detail, evidence.colours, weights)

    subject, rest = sigma[structured & in_focus], sigma[structured & ~dilated(in_focus)]
    subject_px = np.median(subject) if subject.size else np.inf
    # Any picture can be split. If the rest is as often sharp as blurred, it is merely smooth.
    blurred, sharp = np.sum(rest > BLURRED * best_px), np.sum(rest < SHARP * best_px)
    plainly = blurred >= max(sharp, LEAST_BLURRED * structured.sum())
    rest_px = np.median(rest) if rest.size else 0
    mildly = rest.size > LARGE_BACKGROUND * structured.sum() and rest_px > SOFT * best_px
    if not (plainly or mildly):
        return np.full(sigma.shape, np.median(sigma[structured]) <= limit_px)
    # The best of a blurred picture is not in focus for being its best, unless it stands out.
    stands_out = rest_px > 2 * subject_px
    return in_focus & (subject_px <= limit_px * (STANDING_OUT if stands_out else 1))


def pixels_in_focus(cells: np.ndarray, image: np.ndarray) -> np.ndarray:
    """The mask at the image's size, with its outline on the image's edges."""
    if cells.all() or not cells.any():
        return np.full(image.shape[:2], cells.any())
    speckled = to_pixels_along_edges(cells, image) > 0.5
    return cv2.medianBlur(speckled.view(np.uint8), 5) > 0


def dilated(cells: np.ndarray) -> np.ndarray:
    """As far as the windows of the bands reach."""
    return cv2.dilate(cells.astype(np.uint8), np.ones((7, 7), np.uint8)) > 0
