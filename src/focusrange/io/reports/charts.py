"""Line charts, laid out here and drawn as SVG by the templates: profiles and run charts."""

import math
from dataclasses import dataclass, field

import numpy as np

from focusrange.io.reports.numbers import Notation, round_ticks, span_notation
from focusrange.processing.geometry import Geometry
from focusrange.processing.inspection.capability import Statistics
from focusrange.processing.inspection.readings import Section

LEFT, RIGHT, TOP, BOTTOM = 62, 510, 10, 166  # the plot's edges, in a picture of 520 × 204
MOST_POINTS = 1000


@dataclass
class Chart:
    caption: str
    x_title: str
    y_title: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    paths: list[tuple[str, str]] = field(default_factory=list)
    """SVG path data, each with its style."""
    dots: list[tuple[float, float, str, str]] = field(default_factory=list)
    """Each with its verdict and its sample."""

    def x(self, value: float) -> float:
        return round(float(np.interp(value, self.x_range, (LEFT, RIGHT))), 1)

    def y(self, value: float) -> float:
        return round(float(np.interp(value, self.y_range, (BOTTOM, TOP))), 1)

    def draw(self, xs: np.ndarray | list[float], ys: np.ndarray | list[float], style: str) -> None:
        """A line that breaks where y is NaN."""
        across = np.interp(np.asarray(xs, float), self.x_range, (LEFT, RIGHT))
        down = np.interp(np.asarray(ys, float), self.y_range, (BOTTOM, TOP))
        starts = np.isnan(np.r_[np.nan, down[:-1]])
        points = zip(starts.tolist(), across.tolist(), down.tolist(), strict=True)
        steps = (f"{'LM'[start]}{x:.1f} {y:.1f}" for start, x, y in points if not math.isnan(y))
        self.paths.append(("".join(steps), style))

    def tick_y(self, notation: Notation) -> None:
        self.y_ticks = [(self.y(at), notation.exact(at)) for at in round_ticks(*self.y_range, 6)]


def profile_chart(caption: str, section: Section, geometry: Geometry) -> Chart:
    along, height = _thinned(section)
    x_range, y_range = _padded(along, 0), _padded(height, 0.08)
    across = span_notation(x_range[1] - x_range[0], geometry.lateral_unit)
    up = span_notation(max(map(abs, y_range)), geometry.depth_unit)
    chart = Chart(caption, f"Along ({across.unit})", f"Height ({up.unit})", x_range, y_range)
    chart.x_ticks = [(chart.x(at), across.exact(at)) for at in round_ticks(*x_range, 8)]
    chart.tick_y(up)
    chart.draw(along, height, "trace")
    for cursor in section.cursors:
        chart.draw([cursor] * 2, list(y_range), "cursor")
    return chart


def run_chart(series: Statistics, notation: Notation) -> Chart:
    """Each part's value and ±, in the batch's order, with the mean and the limits."""
    values = np.array([reading.value for reading in series.readings])
    spans = np.nan_to_num([reading.plus_minus for reading in series.readings])
    limits = [limit for limit in series.readings[0].mark.limits or () if math.isfinite(limit)]
    x_range = (0.5, len(values) + 0.5)
    y_range = _padded(np.r_[values - spans, values + spans, limits], 0.08)
    chart = Chart(series.name, "Part", notation.unit, x_range, y_range)
    chart.x_ticks = [(chart.x(at), f"{at:.0f}") for at in round_ticks(*x_range, 12) if at % 1 == 0]
    chart.tick_y(notation)
    for level, style in [*((limit, "limit") for limit in limits), (series.mean, "mean")]:
        chart.draw(list(x_range), [level] * 2, style)
    numbers = np.arange(1, len(values) + 1)
    chart.draw(numbers, values, "run")
    bars = np.column_stack([values - spans, values + spans, values * np.nan])
    chart.draw(numbers.repeat(3), bars.ravel(), "span")
    for number, reading, sample in zip(
        numbers.tolist(), series.readings, series.samples, strict=True
    ):
        if not math.isnan(reading.value):
            chart.dots.append((chart.x(number), chart.y(reading.value), reading.verdict, sample))
    return chart


def _thinned(section: Section) -> tuple[np.ndarray, np.ndarray]:
    """A long profile keeps the lowest and the highest point of each stretch."""
    if len(section.along) <= MOST_POINTS:
        return section.along, section.height
    starts = np.linspace(0, len(section.along), MOST_POINTS // 2, endpoint=False).astype(int)
    extremes = [pick.reduceat(section.height, starts) for pick in (np.fmin, np.fmax)]
    return section.along[starts].repeat(2), np.column_stack(extremes).ravel()


def _padded(values: np.ndarray, share: float) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 1.0)
    margin = share * (high - low) if high > low else abs(low) / 100 or 1
    return low - margin, high + margin
