"""The surface beyond a mark, which a filter needs for its run-up.

It counts as far as it goes on like the mark's own. It ends with the picture or the sweep, where
nothing was measured, and at a step or a flank that is steeper than anything in the mark.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from focusrange.processing.inspection.measuring.filters import Filter, Passband
from focusrange.processing.inspection.measuring.patch import Patch, grown

Heights = Callable[[Patch], np.ndarray]
"""Gives a patch's float32 heights above a form."""

STEEPEST_SHARE, CLIFF = 0.995, 2.0  # a cliff is so many times as steep as that share of the mark
SPARE_SAMPLES = 1_000_000  # on each long side of a narrow box
JUDGED_SAMPLES = 50_000


@dataclass(frozen=True)
class Surround:
    patch: Patch
    """The mark and its margins."""
    height: np.ndarray
    known: np.ndarray
    """The measured samples of the mark, and of the same surface beyond it."""
    margins: np.ndarray
    """(2, 2) in samples: above and below the mark, and to its left and right."""

    @classmethod
    def of(cls, mark: Patch, above_form: Heights, reach: float) -> "Surround":
        """With margins of up to `reach` samples. A line's lie along it."""
        margins = _margins(mark, math.ceil(reach))
        patch = grown(mark, margins)
        height, own = above_form(patch), _inside(patch.shape, margins)
        known = patch.measured.copy()
        if margins.any():
            lag = min(max(1, round(mark.detail)), max(mark.shape) - 1)
            cliff = CLIFF * _steepest(height[own], known[own], lag) + 1e-3 * mark.noise
            known &= patch.in_view & _reached(height, margins, lag, cliff)
            if sweep := patch.geometry.classes:
                known &= (sweep[0] < patch.classes) & (patch.classes < sweep[-1])
            known[own] = patch.measured[own]
        return cls(patch, np.where(known, height, 0), known, margins)

    def filter(self, band: Passband, ends: np.ndarray | int = 0) -> Filter:
        """From heights on this grid to those of the mark, less `ends` that are like `margins`."""
        passed, kept = band.over(self.known), _inside(self.known.shape, self.margins + ends)
        return lambda height: passed(height)[kept]

    @property
    def run_up(self) -> np.ndarray:
        """Like `margins`: how far the surface typically goes on."""
        (top, bottom), (left, right) = self.margins
        rows, columns = _inside(self.patch.shape, self.margins)
        down, across = self.known[:, columns].T, self.known[rows]
        outward = [
            [down[:, :top][:, ::-1], down[:, down.shape[1] - bottom :]],
            [across[:, :left][:, ::-1], across[:, across.shape[1] - right :]],
        ]
        return np.array([[_farthest(side) for side in sides] for sides in outward])


def _inside(shape: tuple[int, ...], margins: np.ndarray) -> tuple[slice, slice]:
    (top, bottom), (left, right) = margins
    return np.s_[top : shape[0] - bottom, left : shape[1] - right]


def _margins(mark: Patch, reach: int) -> np.ndarray:
    """As much of the reach as the picture holds, from the middle of each side."""
    margins, (rows, columns) = np.zeros((2, 2), int), mark.shape
    middle = mark.place(np.array([columns - 1]) / 2, np.array([rows - 1]) / 2)[0]
    for axis in range(rows == 1, 2):
        side, other = mark.shape[axis], mark.shape[1 - axis]
        onward = (side - 1) / 2 + np.arange(1, min(reach, max(side, SPARE_SAMPLES // other)) + 1)
        for end, way in enumerate((-1, 1)):
            places = middle + way * onward[:, None] * mark.steps[1 - axis] + 0.5
            margins[axis, end] = ((places >= 0) & (places < mark.geometry.shape[::-1])).all(1).sum()
    return margins


def _steepest(height: np.ndarray, known: np.ndarray, lag: int) -> float:
    """The rise over `lag` samples that hardly any place exceeds, along either axis."""
    steepest = 0.0
    for values, mask in ((height, known), (height.T, known.T)):
        few = np.s_[:: 1 + values.size // JUDGED_SAMPLES]
        rises = (values[few, lag:] - values[few, :-lag])[mask[few, lag:] & mask[few, :-lag]]
        if rises.size:
            steepest = max(steepest, float(np.quantile(np.abs(rises), STEEPEST_SHARE)))
    return steepest


def _reached(height: np.ndarray, margins: np.ndarray, lag: int, cliff: float) -> np.ndarray:
    """What lies before the first cliff, going out along the mark's rows and then the columns."""
    reached, rows = np.ones(height.shape, bool), _inside(height.shape, margins)[0]
    lines = (height[rows], reached[rows], margins[1]), (height.T, reached.T, margins[0])
    for values, mask, ends in lines:
        for way, margin in zip((-1, 1), ends, strict=True):
            if margin:
                outward, edge = values[:, ::way], values.shape[1] - margin
                back = min(lag, edge)
                gentle = np.abs(outward[:, edge:] - outward[:, edge - back : -back]) <= cliff
                gentle &= mask[:, ::way][:, edge - 1, None]
                mask[:, ::way][:, edge:] = np.logical_and.accumulate(gentle, axis=1)
    return reached


def _farthest(known: np.ndarray) -> int:
    """The median over the rows of how far out the last known sample lies."""
    return int(np.median((known * np.arange(1, known.shape[1] + 1)).max(1, initial=0)))
