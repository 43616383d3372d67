"""An inspection's charts: a mark's profile, and a measurement's run over a batch."""

import math

import numpy as np

from focusrange.io.reports.chart import Chart, padded_range
from focusrange.io.reports.numbers import Notation, span_notation
from focusrange.processing.geometry import Geometry
from focusrange.processing.inspection.capability import Statistics
from focusrange.processing.inspection.readings import Section

MOST_POINTS = 1000


def profile_chart(caption: str, section: Section, geometry: Geometry) -> Chart:
    along, height = _thinned(section)
    x_range, y_range = padded_range(along, 0), padded_range(height, 0.08)
    across = span_notation(x_range[1] - x_range[0], geometry.lateral_unit)
    up = span_notation(max(map(abs, y_range)), geometry.depth_unit)
    chart = Chart(caption, f"Along ({across.unit})", f"Height ({up.unit})", x_range, y_range)
    chart.tick_x(across.exact)
    chart.tick_y(up.exact)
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
    y_range = padded_range(np.r_[values - spans, values + spans, limits], 0.08)
    chart = Chart(series.name, "Part", notation.unit, x_range, y_range)
    chart.tick_x(lambda at: "" if at % 1 else f"{at:.0f}", 12)
    chart.tick_y(notation.exact)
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
            chart.dot(number, reading.value, reading.verdict, sample)
    return chart


def _thinned(section: Section) -> tuple[np.ndarray, np.ndarray]:
    """A long profile keeps the lowest and the highest point of each stretch."""
    if len(section.along) <= MOST_POINTS:
        return section.along, section.height
    starts = np.linspace(0, len(section.along), MOST_POINTS // 2, endpoint=False).astype(int)
    extremes = [pick.reduceat(section.height, starts) for pick in (np.fmin, np.fmax)]
    return section.along[starts].repeat(2), np.column_stack(extremes).ravel()
