"""What the picture shows of a place's finish: how coarse its grain is, and whether it is print."""

import math
from itertools import product

import numpy as np

from focusrange.processing.imaging.grids import blurred
from focusrange.processing.inspection.measuring.patch import Patch
from focusrange.processing.result import Result

PRINT_CONTRAST = 5.0  # the detail's strongest tenth over its faintest fifth. A grain has 2 to 4
PRINT_MIDTONES = 0.27  # the share in the middle third of the tones. A grain has 0.42
PROBE_PX, MOST_PROBES = 48, 4  # squares of the picture in which the grain is judged, to a side
BESIDE_PX, SIDES_PX = 24, (-30, 6)  # the width of the strips beside a wall, and where they start


def printed_share(probes: list[np.ndarray]) -> float:
    return float(np.mean([_is_print(grey) for grey in probes]))


def is_printed(patch: Patch) -> bool:
    """For the most part. The border between two grains looks like print too."""
    return printed_share(probes_of(patch)) > 0.5


def has_print_beside(result: Result, place: np.ndarray, normal: np.ndarray) -> bool:
    """Whether either side of a wall through a column and row is printed."""
    steps, shape = np.array([normal[::-1] * [1, -1], normal]), (BESIDE_PX, PROBE_PX)
    corners = (place + start * normal - PROBE_PX / 2 * steps[0] for start in SIDES_PX)
    return any(_is_print(Patch(result, corner, steps, shape).grey) for corner in corners)


def has_print_along(patch: Patch, wall: np.ndarray) -> bool:
    """The same for a mask of a wall, at its outermost places on the four sides."""
    if (chords := patch.chords_over(wall)) is None or np.ptp(chords, axis=1).max() < SIDES_PX[1]:
        return False  # a mere spot has no sides
    normals = np.repeat(patch.steps / patch.stride, 2, 0)
    sides = zip(chords.reshape(-1, 2), normals, strict=True)
    return sum(has_print_beside(patch.result, *side) for side in sides) >= 2


def coarseness_of(probes: list[np.ndarray]) -> float:
    """Of the coarsest grain: 1 if it is as fine as the pixels, and 4 at most."""
    ratios = [1.0]
    for grey in probes:
        fine, coarse = (float(np.median(_detail(grey, sigma))) for sigma in (0.5, 2))
        ratios.append(coarse / fine if fine > 1e-5 * np.abs(grey).max() else 1)
    return math.sqrt(min(max(ratios), 16))


def detail_of(patch: Patch) -> np.ndarray:
    """float32: the size of the picture's fine detail around each sample."""
    return blurred(_detail(patch.grey, 0.7), 1.5)


def probes_of(patch: Patch) -> list[np.ndarray]:
    """float32 squares of the grey picture, from all over the patch."""
    counts = np.clip(np.multiply(patch.shape, patch.stride) // PROBE_PX, 1, MOST_PROBES)
    middles = ((np.arange(n) + 0.5) / n * side for n, side in zip(counts, patch.shape, strict=True))
    down, across = np.array(list(product(*middles))).T
    corners = patch.place(across, down) - PROBE_PX / 2
    squares = (Patch(patch.result, corner, np.eye(2), (PROBE_PX, PROBE_PX)) for corner in corners)
    return [square.grey for square in squares]


def _detail(grey: np.ndarray, sigma: float) -> np.ndarray:
    return np.abs(blurred(grey, sigma) - blurred(grey, 2 * sigma))


def _is_print(grey: np.ndarray) -> bool:
    """Whether the finest detail lies in a few outlines with blanks between them, or the picture is
    in two tones."""
    faint, strong = np.quantile(blurred(_detail(grey, 0.5), 0.8), [0.2, 0.9])
    dark, bright = np.quantile(grey, [0.05, 0.95])
    midtones = np.mean(np.abs(grey - (dark + bright) / 2) <= (bright - dark) / 6)
    return bool(strong > PRINT_CONTRAST * faint or midtones < PRINT_MIDTONES)
