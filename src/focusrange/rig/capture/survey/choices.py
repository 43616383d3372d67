"""From what a coarse pass saw to the positions and the exposures of the sweep."""

import math
from collections.abc import Sequence
from threading import Event

import numpy as np

from focusrange.errors import InputError
from focusrange.progress import Progress
from focusrange.rig.capture.survey.approach import Approach, Sighting
from focusrange.rig.capture.survey.meter import Meter
from focusrange.rig.lighting import MOST_LIGHTINGS, Lighting
from focusrange.rig.plan import FEWEST_PLANNED, FRAMES_PER_DEPTH_OF_FIELD, even_positions
from focusrange.rig.rig import Rig

MARGIN = 1.5  # steps beyond the top and the bottom
# These are shares of the light that is white.
BRIGHTEST = 0.85  # where the shortest exposure puts the brightest places
TOO_DARK = 0.015  # if that leaves the darkest under this, they get a longer one
LIFTED = 0.1  # which puts them here
WIDEST_RATIO = 32.0  # of two exposures
MOST_EXPOSURES = 4
NOTHING = (
    "Nothing comes into focus between the limits. Put the sample under the lens, and check that "
    "it is lit and has texture."
)


def survey(
    rig: Rig, lightings: Sequence[Lighting], frames: int | None, progress: Progress, cancel: Event
) -> tuple[list[float], list[Lighting]]:
    """A sweep for the part in view. It has no positions if this was cancelled."""
    origin = rig.position()
    with rig.keeping_lighting():
        approach = Approach(rig, patterns_of(lightings), cancel)
        seen = approach.sight(lambda: progress("Finding the part", 0, 0))
        if cancel.is_set():
            return [], []
        if seen is None:
            rig.return_to(origin, cancel)
            raise InputError(NOTHING)
        positions = positions_over(approach, seen.ends, frames)
        return positions, lightings_for([seen], lightings, approach.meter)


def patterns_of(lightings: Sequence[Lighting]) -> list[str | None]:
    return [*dict.fromkeys(lighting.pattern for lighting in lightings)] or [None]


def positions_over(
    approach: Approach, ends: tuple[float, float], frames: int | None = None
) -> list[float]:
    step = approach.depth_of_field / FRAMES_PER_DEPTH_OF_FIELD
    steps = max(math.ceil((ends[1] - ends[0]) / step + 2 * MARGIN), FEWEST_PLANNED - 1)
    low, high = approach.range
    length = min(steps * step, high - low)
    start = min(max(sum(ends) / 2 - length / 2, low), high - length)
    even = even_positions(start, start + length, frames or steps + 1)
    return sorted({*map(approach.within_range, even)})


def lightings_for(
    sightings: Sequence[Sighting], given: Sequence[Lighting], meter: Meter
) -> list[Lighting]:
    """One bracket, scaled for each pattern to its brightness. Exposures that were given stay."""
    if not meter.adjustable or any(lighting.exposure_ms for lighting in given):
        return [*given]
    patterns = patterns_of(given)
    gains = np.median(np.hstack([seen.gains for seen in sightings]), 1)
    # What glares under only some of the lights is left out in the end, and may clip.
    shortest = BRIGHTEST / np.quantile(np.hstack([seen.brightest for seen in sightings]), 0.995)
    darkest = np.quantile(np.hstack([seen.light for seen in sightings]), 0.005)
    ratio = LIFTED / darkest / shortest if darkest * shortest < TOO_DARK else 1
    most = min(MOST_EXPOSURES, MOST_LIGHTINGS // len(patterns))
    count = min(math.ceil(math.log(ratio, WIDEST_RATIO)) + 1, most)
    bracket = shortest * np.geomspace(1, min(ratio, WIDEST_RATIO ** (count - 1)), count)
    return [
        Lighting(pattern, ms)
        for pattern, gain in zip(patterns, gains, strict=True)
        for ms in sorted({*map(meter.settable, (gain * bracket).tolist())})
    ]
