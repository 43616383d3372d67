"""Figures of the profile along a line, between two cursors."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from focusrange.errors import InputError
from focusrange.processing.inspection import Section
from focusrange.processing.measuring import forms, texture
from focusrange.processing.measuring.error import Error, Estimate
from focusrange.processing.measuring.fitting import least_squares, on_grid
from focusrange.processing.measuring.outlines import EDGE_ERROR, LEAST_RISE
from focusrange.processing.measuring.patch import MOST_MISSING, Patch
from focusrange.processing.measuring.plane import Plane, height_error, heights
from focusrange.processing.measuring.points import line_patch, offsets
from focusrange.processing.recipe import ProfileMark
from focusrange.processing.result import Result

SAMPLING_LENGTHS = 5  # in the evaluation length, for Rz where no L-filter sets their length


@dataclass(frozen=True)
class Cut:
    """A line's samples, as maps of one row."""

    patch: Patch
    plane: Plane | None
    mark: ProfileMark

    @classmethod
    def of(cls, result: Result, mark: ProfileMark, plane: Plane | None) -> "Cut":
        left, top, right, bottom = map(round, mark.line)
        return cls(line_patch(result, (top, left), (bottom, right)), plane, mark)

    @cached_property
    def along(self) -> np.ndarray:
        return offsets(self.patch, self.plane)[None]

    @cached_property
    def height(self) -> np.ndarray:
        return heights(self.patch, self.plane)

    @property
    def cursors(self) -> list[int]:
        return [round(share * (self.patch.shape[1] - 1)) for share in self.mark.cursors]

    def section(self) -> Section:
        first, second = self.along[0, self.cursors].tolist()
        height = np.where(self.patch.measured, self.height, np.nan)
        return Section(self.along[0], height[0], (first, second))

    def between(self) -> np.ndarray:
        """The measured samples between the cursors."""
        first, last = sorted(self.cursors)
        used = np.zeros(self.patch.shape, bool)
        used[0, first : last + 1] = self.patch.measured[0, first : last + 1]
        if used.sum() < max(5, MOST_MISSING * (last + 1 - first)):
            raise InputError("Too little was measured between the cursors. Move them apart.")
        return used

    def at(self, cursor: int) -> np.ndarray:
        """The weights of the mean over the finest detail, centred on a cursor."""
        reach = min(self.patch.detail / 2, cursor, self.patch.shape[1] - 1 - cursor)
        near = self.patch.measured & (np.abs(np.arange(self.patch.shape[1]) - cursor) <= reach)
        if not near.any():
            raise InputError("A cursor stands where nothing was measured. Move it.")
        return near / near.sum()


def measure_cut(cut: Cut) -> Estimate:
    take = {
        "height": _height,
        "length": _length,
        "width": _width,
        "angle": _angle,
        "radius": _radius,
    }
    first, last = sorted(cut.cursors)
    missing = 1 - float(cut.patch.measured[0, first : last + 1].mean())
    return replace(take.get(cut.mark.parameter, _roughness)(cut), missing=missing)


def _height(cut: Cut) -> Estimate:
    """Of the second cursor above the first."""
    first, second = (cut.at(cursor) for cursor in cut.cursors)
    errors = [height_error(cut.patch, cut.plane, weights) for weights in (first, second)]
    return Estimate(
        float(np.sum((second - first) * cut.height)), (errors[1] - errors[0]).plus_minus
    )


def _length(cut: Cut) -> Estimate:
    first, second = (cut.at(cursor) for cursor in cut.cursors)
    value = abs(float(np.sum((second - first) * cut.along)))
    error = Error(cut.patch.spacing**2 / 6) + cut.patch.scale_error() * value
    return Estimate(value, error.plus_minus, bounds=(0, math.inf))


def _angle(cut: Cut) -> Estimate:
    """In degrees, of the line that fits. Positive if it climbs toward the line's end."""
    used = cut.between()
    fit = least_squares(np.column_stack([cut.along[used], np.ones(used.sum())]), cut.height[used])
    slope = float(fit.coefficients[0])
    weights, residuals = on_grid(fit.sensitivity[0], used), on_grid(fit.residuals, used)
    error = height_error(cut.patch, cut.plane, weights, residuals) * (1 / (1 + slope**2))
    return Estimate(math.degrees(math.atan(slope)), math.degrees(error.plus_minus))


def _radius(cut: Cut) -> Estimate:
    used = cut.between()
    points = np.column_stack([cut.along[used], -cut.height[used]])
    return forms.radius(cut.patch, used, points, "circle")


def _width(cut: Cut) -> Estimate:
    """Of the ridge or groove between the cursors, at half its height above their chord."""
    used, patch = cut.between(), cut.patch
    ends = [cut.at(cursor) for cursor in sorted(cut.cursors)]
    chord = [[float(np.sum(end * values)) for end in ends] for values in (cut.along, cut.height)]
    along = cut.along[used]
    rise = cut.height[used] - np.interp(along, chord[0], chord[1])
    rise = rise if np.sum(rise**3) > 0 else -rise
    top = float(np.median(rise[rise >= 0.85 * rise.max()])) if rise.max() > 0 else 0.0
    low, peak = np.flatnonzero(rise < top / 2), rise.argmax()
    if top <= LEAST_RISE * patch.noise or not (low.size and low[0] < peak < low[-1]):
        raise InputError("There is no ridge or groove between the cursors. Put one on each side.")
    edges, variance = [], (2 * EDGE_ERROR * patch.detail * patch.spacing) ** 2
    for outer, inward in ((low[low < peak][-1], 1), (low[low > peak][0], -1)):
        run, climb = (values[outer + inward] - values[outer] for values in (along, rise))
        edges.append(along[outer] + run * (top / 2 - rise[outer]) / climb)
        variance += run**2 / 12 + 1.5 * (patch.noise * run / climb) ** 2
    value = float(abs(edges[1] - edges[0]))
    error = Error(variance) + patch.scale_error() * value
    return Estimate(value, error.plus_minus, bounds=(0, math.inf))


def _roughness(cut: Cut) -> Estimate:
    """Ra, Rq or Rz of ISO 21920-2, after taking out the line that fits."""
    used, mark = cut.between(), cut.mark
    fit = least_squares(np.column_stack([cut.along[used], np.ones(used.sum())]), cut.height[used])
    band = texture.Band.of(cut.patch, mark.s_filter_mm, mark.l_filter_mm)
    places = np.flatnonzero(used) - np.flatnonzero(used)[0]
    lengths = max(1, int((places[-1] + 1) / band.longest)) if band.longest else SAMPLING_LENGTHS
    starts = np.unique(places * lengths // (places[-1] + 1), return_index=True)[1]

    def mean_peak_to_valley(values: np.ndarray) -> float:
        return float(
            np.mean(np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts))
        )

    figures = texture.AREA_PARAMETERS
    figure = {"Ra": figures["Sa"], "Rq": figures["Sq"], "Rz": mean_peak_to_valley}[mark.parameter]
    height = on_grid(fit.residuals, used).astype(np.float32)
    return texture.estimate(figure, cut.patch, height, used, band)
