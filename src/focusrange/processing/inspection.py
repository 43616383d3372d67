"""What a recipe finds on one part: a reading for each mark, and the verdict."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from focusrange.processing.recipe import AnyMark, Recipe

Verdict = Literal["pass", "fail", "unsure", ""]


@dataclass(frozen=True)
class Defect:
    column: float
    row: float
    x: float
    y: float
    width: float
    """The diameter of a disc of its area, at half its height."""
    height: float
    """Negative for a pit."""
    plus_minus: float
    """Of `height`."""


@dataclass(frozen=True)
class Section:
    """The profile under a mark's line."""

    along: np.ndarray
    height: np.ndarray
    """Toward the camera. NaN where it was not measured."""
    cursors: tuple[float, float]
    """Their places on `along`."""


@dataclass(frozen=True)
class Reading:
    mark: AnyMark
    unit: str
    value: float = math.nan
    """NaN where it could not be taken. `note` then says why."""
    plus_minus: float = math.nan
    """Half the width of the 95% interval. NaN on a result that has no uncertainty map."""
    verdict: Verdict = ""
    missing: float = math.nan
    """The share of the mark's pixels that were not measured."""
    note: str = ""
    defects: tuple[Defect, ...] = ()
    section: Section | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        return self.mark.name


@dataclass(frozen=True)
class Inspection:
    sample: str
    recipe: Recipe
    """With its marks where they lay on this result."""
    readings: tuple[Reading, ...]
    notes: tuple[str, ...] = ()
    refusal: str = ""
    """Why no reading was taken, such as that this is another part."""

    @property
    def verdict(self) -> Verdict:
        """The worst of the readings'. Empty if none has limits and all were taken."""
        verdicts = {reading.verdict for reading in self.readings}
        worst_first: tuple[Verdict, ...] = ("fail", "unsure", "pass")
        return next((verdict for verdict in worst_first if verdict in verdicts), "")

    def __getitem__(self, name: str) -> Reading:
        return self._by_name[name]

    def get(self, name: str) -> Reading | None:
        return self._by_name.get(name)

    @cached_property
    def _by_name(self) -> dict[str, Reading]:
        return {reading.name: reading for reading in self.readings}


def judge(low: float, high: float, limits: tuple[float, float] | None) -> Verdict:
    """Of a value that lies between `low` and `high`: guarded acceptance, as in ISO 14253-1."""
    if limits is None:
        return ""
    if limits[0] <= low and high <= limits[1]:
        return "pass"
    return "fail" if high < limits[0] or limits[1] < low else "unsure"
