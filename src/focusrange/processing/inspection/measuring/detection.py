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

import numpy as np

from focusrange.processing.doubts import Doubt
from focusrange.processing.inspection.measuring.grain import coarseness_of, printed_share, probes_of
from focusrange.processing.inspection.measuring.patch import Patch, sweep_mm
from focusrange.processing.inspection.measuring.texture import FLATNESS_CUTOFF
from focusrange.processing.inspection.readings import Estimate
from focusrange.processing.inspection.recipe import AnyMark, AreaMark, VolumeMark
from focusrange.processing.result import Result

NOISE_FACTOR = 8.0
SMOOTHED = "flatness", "parallelism"
LEAST_PX, FINE_WINDOW_PX = 9.0, 18.0  # on a flat whose grain is as strong at 1 pixel as at 4


def least_width(patch: Patch, height: float) -> float:
    """Of a pit or peak of that height, in the lateral unit and rounded up to two digits."""
    probes = probes_of(patch)
    coarseness = coarseness_of(probes) / patch.stride
    # The result's resolution is the whole picture's. The grain tells of this place.
    window = max(patch.resolution, FINE_WINDOW_PX * coarseness)
    few = patch.thinned()[0]
    height = min(height, patch.geometry.focal_depth * float(np.median(few.depth_per_axis)))
    samples = math.hypot(LEAST_PX * coarseness, NOISE_FACTOR * window * patch.noise / height)
    width = max(samples, window * (printed_share(probes) > 0)) * patch.spacing
    digit = 10.0 ** math.floor(math.log10(width) - 1)
    return float(f"{math.ceil(round(width / digit, 3)) * digit:.2g}")


def too_narrow(patch: Patch, width: float) -> tuple[Doubt, ...]:
    """For a feature that was found, and may be only a trace. `width` is in the lateral unit."""
    if width >= (least := least_width(patch, math.inf)):
        return ()
    return (Doubt("narrow", {"width": least, "unit": patch.geometry.lateral_unit}),)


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
