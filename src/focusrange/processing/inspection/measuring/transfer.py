"""The instrument transfer function (ISO 25178-600): undoing what the depth's window smooths away.

The default method's smoother passes a wave of k radians a pixel by 1 / (1 + a²k²), where a is half
its window. So the surface before it is z − a²∇²z. The Laplacian is taken over more than a window,
which bounds the gain for the shorter waves that hold only noise.

The window changes from place to place, and a result keeps only its median. But the smoother's
error is its window times the slope that it cannot foresee, so the ratio of those two gives the
window under a mark. WINDOW_SHARE was fitted to rendered waves, cusps and random surfaces.
"""

from collections.abc import Iterator

import numpy as np

from focusrange.processing.imaging.grids import fourth_power
from focusrange.processing.inspection.measuring.filters import weighted_mean
from focusrange.processing.inspection.measuring.patch import Patch, grown
from focusrange.processing.result import Result

WINDOW_SHARE = 0.81
WIDEST = 0.3  # of the lateral resolution. On a flat the slope is too faint to tell the window
SLOPE_PX = 2  # to either side
FORESEEN_PX = 110.0  # the smoother follows the slopes of longer waves than this
LINE_SIDES_PX = 16  # a line's window is judged from so far beside it
LAG = 3.5  # in half windows
STEP = 3.5  # in standard errors. The smoother moves no depth so far: it is cut at a step


def is_known(result: Result) -> bool:
    """Other methods and earlier releases smooth in other ways. Those state no depth of field."""
    default = result.settings.method == "default" and result.evidence == "defocus"
    return default and result.geometry.depth_of_field is not None


def half_window_px(patch: Patch) -> float:
    sides = LINE_SIDES_PX * (patch.shape[0] == 1)
    few = grown(patch, np.array([[sides, sides], [0, 0]])).thinned()[0]
    power = 0.0
    for before, after, known in _neighbours(few, SLOPE_PX):
        if known.any():
            slope = np.where(known, (after - before) / (2 * SLOPE_PX), 0).astype(np.float32)
            foreseen = weighted_mean(known, max(FORESEEN_PX / few.stride, 10))(slope)
            departure = np.abs(slope - foreseen)[known]
            power += np.mean(np.minimum(departure, 5 * np.median(departure)) ** 2)
    widest = WIDEST * patch.resolution * patch.stride
    return min(WINDOW_SHARE * patch.noise / power**0.5, widest) if power else 0.0


def smoothed_away(patch: Patch, mark: Patch) -> np.ndarray:
    """float32: what the window under `mark` took from the heights of `patch`, which holds it."""
    half_window, taken = half_window_px(mark), np.zeros(patch.shape, np.float32)
    lag = max(2, round(LAG * half_window))
    for before, after, known in _neighbours(patch, lag):
        bend = np.where(known, before + after - 2 * patch.depth, 0) * (half_window / lag) ** 2
        taken += bend / (1 + fourth_power(bend / (STEP * mark.noise)))
    return taken


def _neighbours(patch: Patch, lag: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Along each of the picture's axes: the depths `lag` pixels before and after each sample, and
    where all three were measured. A patch's own samples may lie too far apart."""
    for shift in lag * np.eye(2):
        before, after = (
            Patch(patch.result, patch.origin + way * shift, patch.steps, patch.shape)
            for way in (-1, 1)
        )
        known = patch.measured & before.measured & after.measured & before.in_view & after.in_view
        yield before.depth, after.depth, known
