"""The audit: which of its candidate depths a pixel's own evidence bears out, and how closely.

A pixel lies on the smoothed surface, on the top or the foot of a step beside it, at the rival peak
of its finest texture, or at none of these, as in a hole whose floor is dark:

    p(depth) = Σ candidates chance × Laplace(depth − candidate; spread) + chance of none × constant

A small network reads the chances and the spreads from the cues around each pixel (cues.py). It was
fitted by maximum likelihood to rendered scenes in which holes are as common as stains that look
like them (training/fit_audit.py). It only chooses and weighs: every depth that it gives is one that
the evidence gave.
"""

from typing import NamedTuple

import cv2
import numpy as np

from focusrange.processing.default.depth.cues import Candidates
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.imaging.compiled import Maps, PerPixel, kernel, pointwise, scratch

OUTPUTS = 7
"""The log odds, against the surface, of top, foot, rival and none. The log odds of the unsmoothed
depth's share in the surface. The logarithms of the surface's spread and of the others'."""
CLEAR_RISE = DEPTH.clear_rise  # for the kernel
LEAST_SPREAD_PX = 0.008
ERROR_PER_SPREAD = 1.5  # twice this holds 95% of a Laplace distribution


class Audit(NamedTuple):
    """float32 (rows, columns), in pixels of blur."""

    depth: np.ndarray
    smooth: np.ndarray
    """The same without any share of the unsmoothed depth."""
    error: np.ndarray
    """The standard error, if the right candidate was chosen."""
    risk: np.ndarray
    """The chance that it was not, and that the truth lies over `apart` from this one."""
    found: np.ndarray
    """The chance of the rival if that was chosen, and else 0."""

    def doubt(self, pixels: np.ndarray) -> None:
        """Their depth stays the best guess, so the risk is just too high to count as measured."""
        np.maximum(self.risk, np.float32(1.15 * DEPTH.most_risk) * pixels, out=self.risk)


def audit(planes: np.ndarray, candidates: Candidates, apart: float) -> Audit:
    """`planes` is what the network makes of the cues."""
    maps = np.empty((OUTPUTS, *candidates.surface.shape), np.float32)
    _to_pixels(planes, maps)
    cv2.exp(flat := maps.reshape(OUTPUTS, -1), flat)
    return Audit(*_choose(*candidates, *maps, apart))


@kernel
def _to_pixels(planes: Maps, maps: Maps) -> None:
    """Each map has four planes, for the four pixels of a cell. Its exponential must be finite."""
    line = scratch(2 * planes.shape[2], np.float32)
    for n in range(len(maps)):
        for row in range(maps.shape[1]):
            first, i = 4 * n + 2 * (row % 2), row // 2
            for j in range(planes.shape[2]):
                line[2 * j], line[2 * j + 1] = planes[first, i, j], planes[first + 1, i, j]
            for x in range(maps.shape[2]):
                maps[n, row, x] = min(max(line[x], -20.0), 20.0)


@pointwise
def _choose(
    surface: PerPixel,
    unsmoothed: PerPixel,
    top: PerPixel,
    foot: PerPixel,
    rival: PerPixel,
    rival_rise: PerPixel,
    top_odds: PerPixel,
    foot_odds: PerPixel,
    rival_odds: PerPixel,
    none_odds: PerPixel,
    detail_odds: PerPixel,
    own_spread: PerPixel,
    other_spread: PerPixel,
    apart: float,
) -> tuple[float, float, float, float, float]:
    # The smoother rounds a small pit off. Two readings that agree against it give the pit back.
    cut = abs(unsmoothed - surface)
    if cut > 0.5 * apart and abs(rival - unsmoothed) < 0.25 * cut and rival_rise > CLEAR_RISE:
        surface, top, foot = unsmoothed, min(top, unsmoothed), max(foot, unsmoothed)
    detail = (unsmoothed - surface) * detail_odds / (1.0 + detail_odds)
    surface += detail
    total = 1.0 + top_odds + foot_odds + rival_odds + none_odds
    best = max(max(top_odds, foot_odds), max(rival_odds, 1.0 + none_odds))
    depth = top if best == top_odds else foot if best == foot_odds else surface
    depth = rival if best == rival_odds else depth
    own, other = LEAST_SPREAD_PX * (1.0 + own_spread), LEAST_SPREAD_PX * (1.0 + other_spread)
    # Candidates that agree with the chosen one widen its error. The others are a risk.
    odds, spread = _agreeing(surface - depth, 1.0, own, apart)
    for away, chance in (
        (top - depth, top_odds),
        (foot - depth, foot_odds),
        (rival - depth, rival_odds),
    ):
        more, wider = _agreeing(away, chance, other, apart)
        odds, spread = odds + more, spread + wider
    found = rival_odds / total if best == rival_odds else 0.0
    smooth = depth - detail if depth == surface else depth
    return depth, smooth, ERROR_PER_SPREAD * spread / odds, 1.0 - odds / total, found


def _agreeing(away: float, odds: float, spread: float, apart: float) -> tuple[float, float]:
    """A candidate's odds and its share in the mean absolute error, if it lies within `apart`."""
    kept = odds if abs(away) < apart else 0.0
    return kept, kept * np.sqrt(away * away + spread * spread)
