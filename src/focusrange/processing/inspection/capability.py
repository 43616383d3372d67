"""The statistics of one measurement over a batch of parts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from focusrange.processing.inspection.readings import Inspection, Reading


@dataclass(frozen=True)
class Statistics:
    """Of the readings that were taken. A figure is NaN where they are too few for it."""

    readings: tuple[Reading, ...]
    """One for each part, in the batch's order."""
    samples: tuple[str, ...]
    count: int
    mean: float
    spread: float
    """The sample standard deviation."""
    lowest: float
    highest: float
    cpk: float
    """From the mean to the nearer limit, over three times the spread."""

    @property
    def name(self) -> str:
        return self.readings[0].name

    @property
    def unit(self) -> str:
        return self.readings[0].unit

    def tally(self, verdict: str) -> int:
        return sum(reading.verdict == verdict for reading in self.readings)


def batch_statistics(inspections: Sequence[Inspection]) -> list[Statistics]:
    """For each measurement. Readings count as one only if name, unit and limits agree."""
    series: dict[tuple[object, ...], list[tuple[Reading, str]]] = {}
    for inspection in inspections:
        for reading in inspection.readings:
            key = reading.name, reading.unit, reading.mark.limits
            series.setdefault(key, []).append((reading, inspection.sample))
    return [_statistics(*zip(*pairs, strict=True)) for pairs in series.values()]


def _statistics(readings: tuple[Reading, ...], samples: tuple[str, ...]) -> Statistics:
    values = np.array([reading.value for reading in readings if not math.isnan(reading.value)])
    if not values.size:
        return Statistics(readings, samples, 0, *[math.nan] * 5)
    mean, spread = float(values.mean()), float(values.std(ddof=1)) if values.size > 1 else math.nan
    mark, cpk = readings[0].mark, math.nan
    # The spread of values that are lost in the noise, or in doubt, is not the parts'.
    trusted = not any(one.upper_bound or one.doubts for one in readings)
    if mark.limits and spread > 0 and mark.kind != "defects" and trusted:
        low, high = mark.limits
        # No part can cross such a limit, so it says nothing about the process.
        one_sided = low == 0 and mark.measurand.amplitude
        cpk = min(math.inf if one_sided else mean - low, high - mean) / (3 * spread)
    lowest, highest = float(values.min()), float(values.max())
    return Statistics(readings, samples, values.size, mean, spread, lowest, highest, cpk)
