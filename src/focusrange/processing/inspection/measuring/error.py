"""How errors of depth reach a measured value.

To first order a value is a weighted sum of depths, Σ wᵢ zᵢ, so its variance is wᵀ C w, where C is
the covariance of the depths' errors. C has three parts:

- noise, which neighbours have in common over the lateral resolution, or over the longer range that
  a fit's residuals show;
- bias, which a whole box or a ninth of it has in common, and which no averaging removes;
- the errors of the levelling plane, the calibration and the instrument, which all boxes have in
  common. They are kept as sensitivities, so that they cancel in a difference.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import cv2
import numpy as np

from focusrange.processing.budget import COVERAGE, Budget, Term, combined
from focusrange.processing.inspection.measuring.instrument import DEPTH_SOURCES, LATERAL_SOURCES

BIAS_SHARE = 0.15  # of a pixel's error: the part that a whole box has in common
SOURCES: tuple[Term, ...] = (
    *["levelling"] * 3,
    *["calibration"] * 2,
    *DEPTH_SOURCES,
    *LATERAL_SOURCES,
)
OF_PLANE, OF_DEPTH, OF_PLACE = (
    np.s_[:3],
    np.s_[3 : -len(LATERAL_SOURCES)],
    np.s_[-len(LATERAL_SOURCES) :],
)


@dataclass(frozen=True)
class Error:
    own: dict[Term, float] = field(default_factory=dict)
    """The variances of the errors that no other value shares."""
    shared: np.ndarray = field(default_factory=lambda: np.zeros(len(SOURCES)))
    """The change in the value for one standard error of each of SOURCES."""

    @classmethod
    def of(cls, term: Term, *standard_errors: float) -> "Error":
        return cls({term: float(np.square(standard_errors).sum())})

    @classmethod
    def from_sources(cls, which: slice, changes: np.ndarray) -> "Error":
        shared = np.zeros(len(SOURCES))
        shared[which] = changes
        return cls(shared=shared)

    def __add__(self, other: "Error") -> "Error":
        terms = self.own | other.own
        own = {term: self.own.get(term, 0) + other.own.get(term, 0) for term in terms}
        return Error(own, self.shared + other.shared)

    def __sub__(self, other: "Error") -> "Error":
        return self + other * -1.0

    def __mul__(self, factor: float) -> "Error":
        return Error(
            {term: one * factor**2 for term, one in self.own.items()}, self.shared * factor
        )

    @property
    def budget(self) -> Budget:
        """The largest term first."""
        variances = defaultdict(float, self.own)
        for term, change in zip(SOURCES, self.shared.tolist(), strict=True):
            variances[term] += change**2
        ordered = sorted(variances.items(), key=lambda item: -item[1])
        return {term: COVERAGE * math.sqrt(variance) for term, variance in ordered if variance}

    @property
    def plus_minus(self) -> float:
        return combined(self.budget)


def noise_covariance(weights: np.ndarray, window: float) -> np.ndarray:
    """(n, n) for n maps of weights, under unit noise that was averaged over a square window."""
    _, rows, columns = weights.shape
    side = max(1, round(window))
    down, across = min(side, rows), min(side, columns)
    padded = np.pad(weights.astype(np.float32), ((0, 0), (down, down), (across, across)))
    sums = np.array([cv2.blur(one, (across, down)).ravel() for one in padded], np.float64)
    rounding = max(window / side, 1) ** 2
    return sums @ sums.T * down * across * rounding


def bias_covariance(weights: np.ndarray) -> np.ndarray:
    """(n, n) for n maps of weights, under a bias of the whole map and one of each ninth."""
    cells = weights
    for axis in (1, 2):
        starts = np.unique(np.arange(3) * weights.shape[axis] // 3)
        cells = np.add.reduceat(cells, starts, axis, np.float64)
    ninths = cells.reshape(len(weights), -1)
    sums = np.column_stack([ninths, ninths.sum(1)])
    return BIAS_SHARE**2 * sums @ sums.T


def correlation_window(residuals: np.ndarray, used: np.ndarray, least: float) -> float:
    """The side of the window whose averaged noise would vary as slowly as these residuals do.

    Two signs tell. The correlation at a lag is 1 − lag / window, which a small map can show. And
    means over blocks of n samples have the variance σ² window² / n, which shows a faint slow
    wave under fast noise. Blocks are at most a third of the map, since the fit took up the rest.
    """
    values = np.where(used, residuals, 0).astype(np.float32)
    energy, window, side = float(np.square(values).sum()), least, 2
    if not energy:
        return window
    lag = max(1, round(least / 2))
    for rows, mask in ((values, used), (values.T, used.T)):
        changes = (rows[lag:] - rows[:-lag])[mask[lag:] & mask[:-lag]]
        if changes.size > used.sum() / 2:
            lost = float(np.mean(changes**2)) / (2 * energy / used.sum())
            window = max(window, lag / max(lost, lag / max(values.shape)))
    while side <= max(values.shape) / 3:
        across, down = (min(side, length) for length in values.shape[::-1])
        means = cv2.blur(values, (across, down), borderType=cv2.BORDER_CONSTANT)
        taken_by_fit = min(0.5, 5 * across * down / values.size)
        area = float(np.square(means).sum()) * across * down / energy / (1 - taken_by_fit)
        window = max(window, area / min(math.sqrt(area), across, down))
        side *= 2
    return window
