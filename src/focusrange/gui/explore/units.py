"""One unit for each quantity, among numbers that are read together."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import msgspec

from focusrange.io.reports.numbers import SMALLER_UNITS, Notation, quantity
from focusrange.processing.inspection.readings import Reading


@dataclass(frozen=True)
class Units:
    small: frozenset[str] = frozenset()
    """Of mm, mm² and mm³, those that give way to µm because some number needs it."""

    @classmethod
    def of(cls, numbers: Iterable[tuple[float, float, str]]) -> "Units":
        """Each is a value, its ± and their unit."""
        known = (one for one in numbers if not math.isnan(one[0]))
        return cls(frozenset(one[2] for one in known if Notation.of(*one).unit != one[2]))

    @classmethod
    def of_readings(cls, readings: Iterable[Reading]) -> "Units":
        return cls.of((one.value, one.plus_minus, one.unit) for one in readings)

    def for_unit(self, unit: str) -> tuple[str, float]:
        """The unit to show in its place, and the factor to that."""
        return SMALLER_UNITS[unit] if unit in self.small else (unit, 1)

    def text(self, value: float, plus_minus: float, unit: str) -> str:
        shown, factor = self.for_unit(unit)
        return quantity(factor * value, factor * plus_minus, shown)

    def converted(self, reading: Reading) -> Reading:
        """Only for wording it: its section and its defects stay as they are."""
        unit, factor = self.for_unit(reading.unit)
        limits = reading.mark.limits and tuple(factor * limit for limit in reading.mark.limits)
        return replace(
            reading,
            mark=msgspec.structs.replace(reading.mark, limits=limits),
            unit=unit,
            value=factor * reading.value,
            plus_minus=factor * reading.plus_minus,
            budget={term: factor * size for term, size in reading.budget.items()},
        )
