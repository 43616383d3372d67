"""Small line charts, laid out for a template to draw as SVG."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

LEFT, RIGHT, TOP, BOTTOM = 64, 548, 30, 314


@dataclass(frozen=True)
class Series:
    name: str
    mark: Literal["line", "band", "dot", "ring", "cross"]
    x: np.ndarray
    y: np.ndarray


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    start_px: int
    end_px: int

    @classmethod
    def around(cls, label: str, values: np.ndarray, start_px: int, end_px: int) -> "Axis":
        room = max(0.04 * np.ptp(values), 1e-3 * abs(values[0])) or 1
        return cls(label, values.min() - room, values.max() + room, start_px, end_px)

    def place(self, values: np.ndarray) -> list[float]:
        """What lies beyond the axis stays at its end."""
        ends = self.start_px, self.end_px
        return np.interp(values, (self.low, self.high), ends).round(1).tolist()

    @property
    def ticks(self) -> list[tuple[float, str]]:
        least = (self.high - self.low) / 8
        power = 10 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        values = step * np.arange(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return list(zip(self.place(values), (f"{value:z.7g}" for value in values), strict=True))


@dataclass(frozen=True)
class Chart:
    caption: str
    across: Axis
    up: Axis
    series: list[Series]

    @classmethod
    def of(cls, caption: str, x_label: str, y_label: str, *series: Series) -> "Chart":
        """Crosses mark mistakes, which may be far off, and so do not set the scale."""
        scaled = [one for one in series if one.mark != "cross"]
        across = Axis.around(x_label, np.concatenate([one.x for one in scaled]), LEFT, RIGHT)
        up = Axis.around(y_label, np.concatenate([one.y for one in scaled]), BOTTOM, TOP)
        return cls(caption, across, up, [one for one in series if len(one.x)])

    def places(self, series: Series) -> list[tuple[float, float]]:
        return list(zip(self.across.place(series.x), self.up.place(series.y), strict=True))
