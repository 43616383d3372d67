"""The look-up table: drive position against distance."""

import math
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from focusrange.processing.budget import COVERAGE
from focusrange.processing.geometry import FARTHEST_MM

Column = Annotated[tuple[float, ...], msgspec.Meta(min_length=2)]


class Curve(msgspec.Struct, frozen=True):
    """Tabulated on the axis of `Geometry`, on which it is nearly straight and so can go on
    past its ends."""

    perspective: bool
    offset_mm: float
    """The lens's place on the tape."""
    positions: Column
    """Rising."""
    axis: Column
    """1/mm from the lens or, for a stage, mm."""
    axis_error: Column

    def __post_init__(self) -> None:
        slopes = np.diff(self.axis)
        if not len(self.positions) == len(self.axis) == len(self.axis_error):
            raise ValueError("The curve's columns differ in length")
        if min(np.diff(self.positions)) <= 0 or not (min(slopes) > 0 or max(slopes) < 0):
            raise ValueError("The curve is not monotone")

    @classmethod
    def of(cls, perspective: bool, offset_mm: float, *columns: np.ndarray) -> "Curve":
        """From the three columns, in either order of position."""
        order = np.argsort(columns[0])
        positions, axis, errors = (tuple(column[order].tolist()) for column in columns)
        return cls(perspective, float(offset_mm), positions, axis, errors)

    def seen_from(self, offset_mm: float) -> "Curve":
        """The same distances, with the lens at another place on the tape."""
        columns = np.array([self.positions, self.axis, self.axis_error])
        stretch = 1 + columns[1] * (self.offset_mm - offset_mm)
        columns[1:] /= [stretch, stretch**2]
        return Curve.of(True, offset_mm, *columns[:, stretch > 0.05])

    def axis_at(self, position: ArrayLike) -> np.ndarray:
        return continued(position, self.positions, self.axis)

    def error_at(self, position: ArrayLike) -> np.ndarray:
        return np.abs(continued(position, self.positions, self.axis_error))

    def slope_at(self, position: ArrayLike) -> np.ndarray:
        """Of the axis, for each unit of position."""
        slopes = np.gradient(self.axis, self.positions)
        return np.interp(np.asarray(position), self.positions, slopes)

    def distance_at(self, position: ArrayLike) -> np.ndarray:
        """In mm on the tape."""
        axis = self.axis_at(position)
        return (
            1 / np.maximum(axis, 1 / FARTHEST_MM) if self.perspective else axis
        ) + self.offset_mm

    def mm_per_axis(self, position: ArrayLike) -> np.ndarray:
        """Turns a small change on the axis into one of distance."""
        return (self.distance_at(position) - self.offset_mm) ** (2 if self.perspective else 0)

    def mm_per_position(self, position: ArrayLike) -> np.ndarray:
        return np.abs(self.slope_at(position)) * self.mm_per_axis(position)

    def plus_minus_mm(self, position: ArrayLike) -> np.ndarray:
        """Half the width of the table's 95% interval."""
        return COVERAGE * self.error_at(position) * self.mm_per_axis(position)

    def position_at(self, distance_mm: float) -> float:
        """NaN where the optics cannot focus."""
        from_lens = distance_mm - self.offset_mm
        if from_lens <= 0 if self.perspective else math.isinf(from_lens):
            return math.nan
        axis = 1 / from_lens if self.perspective else from_lens
        order = np.argsort(self.axis)
        return float(continued(axis, np.take(self.axis, order), np.take(self.positions, order)))


def continued(x: ArrayLike, known_x: ArrayLike, known_y: ArrayLike) -> np.ndarray:
    """Linear interpolation that goes straight on past both ends. `known_x` rises."""
    x, xs, ys = (np.asarray(values, float) for values in (x, known_x, known_y))
    left = np.clip(np.searchsorted(xs, x) - 1, 0, len(xs) - 2)
    return ys[left] + (x - xs[left]) * (ys[left + 1] - ys[left]) / (xs[left + 1] - xs[left])
