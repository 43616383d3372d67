"""The detection limit: how wide a pit or a peak must be for this scan to show it.

One that looks like its surround shows only by the focus of its own texture. It must hold a few
grains of that. And the lower it is, the more of the depth's window it must fill to rise out of the
noise. Beyond the depth of field, more height is of no help:

    least width² = (LEAST_PX × coarseness)² + (NOISE_FACTOR × window × noise / height)²

Among print, a blank pit looks like more print until it fills the whole window.

From that width on it leaves a trace, as a height or as a gap. The constants bound the pits and pins
that were missed in wave optics, on fine, coarse, ground, shiny and dark finishes.
"""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.grids import blurred
from focusrange.processing.inspection.measuring.patch import Patch, sweep_mm
from focusrange.processing.inspection.measuring.texture import FLATNESS_CUTOFF
from focusrange.processing.inspection.readings import Estimate
from focusrange.processing.inspection.recipe import AnyMark, AreaMark, VolumeMark
from focusrange.processing.result import Result

NOISE_FACTOR = 8.0
SMOOTHED = "flatness", "parallelism"
LEAST_PX, FINE_WINDOW_PX = 9.0, 18.0  # on a flat whose grain is as strong at 1 pixel as at 4
PRINT_CONTRAST = 5.0  # the detail's strongest tenth over its faintest fifth. A grain has 2 to 4
PRINT_MIDTONES = 0.27  # the share in the middle third of the tones. A grain has 0.42
PROBE_PX, MOST_PROBES = 48, 4  # squares of the picture in which the grain is judged, to a side


def least_width(patch: Patch, height: float) -> float:
    """Of a pit or peak of that height, in the lateral unit and rounded up to two digits."""
    probes = _probes(patch)
    coarseness = _coarseness(probes) / patch.stride
    # The result's resolution is the whole picture's. The grain tells of this place.
    window = max(patch.resolution, FINE_WINDOW_PX * coarseness)
    few = patch.thinned()[0]
    height = min(height, patch.geometry.focal_depth * float(np.median(few.depth_per_axis)))
    samples = math.hypot(LEAST_PX * coarseness, NOISE_FACTOR * window * patch.noise / height)
    width = max(samples, window * any(map(_is_print, probes))) * patch.spacing
    digit = 10.0 ** math.floor(math.log10(width) - 1)
    return float(f"{math.ceil(round(width / digit, 3)) * digit:.2g}")


def is_printed(patch: Patch) -> bool:
    """For the most part. The border between two grains looks like print too."""
    return bool(np.mean([_is_print(grey) for grey in _probes(patch)]) > 0.5)


def detail_of(patch: Patch) -> np.ndarray:
    """float32: the size of the picture's fine detail around each sample."""
    grey = to_grey(patch.sample(patch.result.all_in_focus)).astype(np.float32)
    return blurred(_detail(grey, 0.7), 1.5)


def limit_note(patch: Patch, width: float) -> str:
    return f"Holds for pits and peaks from {width:.3g} {patch.geometry.lateral_unit} wide."


def stating_limit(result: Result, mark: AnyMark, found: Estimate) -> Estimate:
    """A limit on a peak-to-valley height, a volume, or an area beyond a height, bounds pits as a
    count does. So its note says from what width on. A filter hides what is under its cutoff."""
    if isinstance(mark, AreaMark):
        height = abs(mark.height_mm or 0)
    elif isinstance(mark, VolumeMark):
        height = sweep_mm(result.geometry)
    else:
        height = mark.limits[1] if mark.limits and mark.measurand.growing else 0
    if not (mark.limits and 0 < height < math.inf) or mark.kind == "defects":
        return found
    if mark.measurand.dimension == "length":  # a wall's form states its own
        return found
    if "line" in mark.places:
        patch = Patch.of_line(result, *mark.outlines()["line"])
    else:
        patch = Patch.of_box(result, mark.places["box"])
    unasked = FLATNESS_CUTOFF * patch.detail * patch.spacing * (mark.kind in SMOOTHED)
    cutoff = getattr(mark, "s_filter_mm", None) or unasked
    asked = getattr(mark, "width_mm", None) or 0
    note = limit_note(patch, max(least_width(patch, height), cutoff, asked))
    return replace(found, note=f"{found.note} {note}".strip())


def _probes(patch: Patch) -> list[np.ndarray]:
    """float32 squares of the grey picture, from all over the patch."""
    counts = np.clip(np.multiply(patch.shape, patch.stride) // PROBE_PX, 1, MOST_PROBES)
    middles = ((np.arange(n) + 0.5) / n * side for n, side in zip(counts, patch.shape, strict=True))
    down, across = np.array(list(product(*middles))).T
    corners, picture = patch.place(across, down) - PROBE_PX / 2, patch.result.all_in_focus
    squares = (Patch(patch.result, corner, np.eye(2), (PROBE_PX, PROBE_PX)) for corner in corners)
    return [to_grey(square.sample(picture)).astype(np.float32) for square in squares]


def _detail(grey: np.ndarray, sigma: float) -> np.ndarray:
    return np.abs(blurred(grey, sigma) - blurred(grey, 2 * sigma))


def _is_print(grey: np.ndarray) -> bool:
    """Whether the finest detail lies in a few outlines with blanks between them, or the picture is
    in two tones."""
    faint, strong = np.quantile(blurred(_detail(grey, 0.5), 0.8), [0.2, 0.9])
    dark, bright = np.quantile(grey, [0.05, 0.95])
    midtones = np.mean(np.abs(grey - (dark + bright) / 2) <= (bright - dark) / 6)
    return bool(strong > PRINT_CONTRAST * faint or midtones < PRINT_MIDTONES)


def _coarseness(probes: list[np.ndarray]) -> float:
    """Of the coarsest grain: 1 if it is as fine as the pixels, and 4 at most."""
    ratios = [1.0]
    for grey in probes:
        fine, coarse = (float(np.median(_detail(grey, sigma))) for sigma in (0.5, 2))
        ratios.append(coarse / fine if fine > 1e-5 * np.abs(grey).max() else 1)
    return math.sqrt(min(max(ratios), 16))
