"""A line chart, laid out here and drawn as SVG by `show_charts` in parts.html.

A style is a class of chart.css.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from focusrange.io.reports.numbers import round_ticks

LEFT, RIGHT, TOP = 62, 510, 10  # the plot's edges, in a picture that is 520 wide


@dataclass
class Chart:
    """What lies beyond a range is drawn at its end."""

    caption: str
    x_title: str
    y_title: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    bottom: int = 166
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    paths: list[tuple[str, str]] = field(default_factory=list)
    """SVG path data, each with its style."""
    dots: list[tuple[float, float, str, str]] = field(default_factory=list)
    """Each with its style and its tooltip."""
    legend: list[tuple[str, str]] = field(default_factory=list)
    """Names, each with its style."""

    def x(self, value: float) -> float:
        return round(float(np.interp(value, self.x_range, (LEFT, RIGHT))), 1)

    def y(self, value: float) -> float:
        return round(float(np.interp(value, self.y_range, (self.bottom, TOP))), 1)

    def draw(self, xs: ArrayLike, ys: ArrayLike, style: str) -> None:
        """A line that breaks where y is NaN."""
        across = np.interp(np.asarray(xs, float), self.x_range, (LEFT, RIGHT))
        down = np.interp(np.asarray(ys, float), self.y_range, (self.bottom, TOP))
        starts = np.isnan(np.r_[np.nan, down[:-1]])
        points = zip(starts.tolist(), across.tolist(), down.tolist(), strict=True)
        steps = (f"{'LM'[start]}{x:.1f} {y:.1f}" for start, x, y in points if not math.isnan(y))
        self.paths.append(("".join(steps), style))

    def dot(self, x: float, y: float, style: str, tooltip: str) -> None:
        self.dots.append((self.x(x), self.y(y), style, tooltip))

    def tick_x(self, text: Callable[[float], str], most: int = 8) -> None:
        """A tick whose text is empty is left out."""
        ticks = round_ticks(*self.x_range, most)
        self.x_ticks = [(self.x(at), text(at)) for at in ticks if text(at)]

    def tick_y(self, text: Callable[[float], str], most: int = 6) -> None:
        self.y_ticks = [(self.y(at), text(at)) for at in round_ticks(*self.y_range, most)]


def padded_range(values: np.ndarray, share: float) -> tuple[float, float]:
    """That of the finite values, with a margin of this share at each end."""
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 1.0)
    margin = share * (high - low) if high > low else abs(low) / 100 or 1
    return low - margin, high + margin
