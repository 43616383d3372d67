"""Where a sweep takes its frames."""

import math

import numpy as np

from focusrange.errors import InputError
from focusrange.rig.lens import Lens

FEWEST_FRAMES = 3
MOST_FRAMES = 2000
MOST_AVERAGED = 256
USUAL_FRAMES = 16
FEWEST_PLANNED = 5
"""Even a shallow scene needs a few frames on each side of its peak of sharpness."""
FRAMES_PER_DEPTH_OF_FIELD = 2
"""On a stage. A peak of sharpness is then three frames wide, which is enough to fit it."""


def require_average(average: int | None) -> None:
    if average is not None and not 1 <= average <= MOST_AVERAGED:
        raise InputError(f"Average 1 to {MOST_AVERAGED} exposures, not {average}.")


def even_positions(start: float, stop: float, frames: int) -> list[float]:
    """Rising, whichever end comes first, since every position is approached from below."""
    if not FEWEST_FRAMES <= frames <= MOST_FRAMES:
        raise InputError(f"A sweep takes {FEWEST_FRAMES} to {MOST_FRAMES} frames, not {frames}.")
    return np.linspace(min(start, stop), max(start, stop), frames).tolist()


def frames_to_cover(near_mm: float, far_mm: float, lens: Lens) -> int | None:
    """How many frames leave no distance out of focus. None without the lens's data."""
    if lens.depth_of_field is None:
        return None
    return max(math.ceil(abs(1 / near_mm - 1 / far_mm) / lens.depth_of_field) + 1, FEWEST_PLANNED)


def frames_to_travel(travel_mm: float, lens: Lens) -> int | None:
    """How many frames a stage needs over a length. None without the aperture."""
    if lens.depth_of_field_mm is None:
        return None
    steps = math.ceil(FRAMES_PER_DEPTH_OF_FIELD * travel_mm / lens.depth_of_field_mm)
    return max(steps + 1, FEWEST_PLANNED)
