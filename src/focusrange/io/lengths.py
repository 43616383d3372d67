"""Lengths as people and spreadsheets write them: `1108.6`, `1.108,6`, `110.86 cm`, `inf`."""

import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from focusrange.errors import InputError

_METRIC = {"": 1e3, "deci": 100.0, "centi": 10.0, "milli": 1.0, "micro": 1e-3, "nano": 1e-6}
MM_PER_UNIT = {
    **{"m": 1e3, "dm": 100.0, "cm": 10.0, "mm": 1.0, "um": 1e-3, "μm": 1e-3, "nm": 1e-6},
    **{
        prefix + word: size
        for prefix, size in (_METRIC | {"zenti": 10.0, "mikro": 1e-3}).items()
        for word in ("metre", "metres", "meter", "meters", "metern")
    },
    **dict.fromkeys(("micron", "microns"), 1e-3),
    **dict.fromkeys(("å", "angstrom", "angstroms", "ångström"), 1e-7),
    **dict.fromkeys(("in", "inch", "inches"), 25.4),
    **dict.fromkeys(("ft", "foot", "feet"), 304.8),
}

_LENGTH = re.compile(
    rf"(?P<number>[-+]?[\d.,' ]*\d[.,]?(e[-+]?\d+)?|\+?inf(inity)?|∞) *"
    rf"(?P<unit>{'|'.join(MM_PER_UNIT)})?"
)
_NUMBER_AND_UNIT = re.compile(r"([-+]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|inf)) *(.*)")
_UNIT_AND_POWER = re.compile(r"([^\W\d]+) *\^?([23])?")
_DEGREES = {"°", "deg", "degree", "degrees"}


class Cell(NamedTuple):
    line: int
    text: str
    unit: str | None = None
    """That of its heading. It applies where the text names none, and mm is the default."""


def mm_per(unit: str) -> float | None:
    return MM_PER_UNIT.get(plain(unit))


def number_and_unit(text: str) -> tuple[str, str] | None:
    """The two parts of one typed value, such as `0,4 mm²`. The unit may be empty."""
    match = _NUMBER_AND_UNIT.fullmatch(plain(text))
    return (match[1], match[2]) if match else None


def conversion(unit: str, to: str) -> float | None:
    """The factor between two units of length, area, volume or angle. None if they are unlike."""
    unit, to = plain(unit), plain(to)  # in which mm² is mm2
    if unit == to or {unit, to} <= _DEGREES:
        return 1.0
    given, wanted = _UNIT_AND_POWER.fullmatch(unit), _UNIT_AND_POWER.fullmatch(to)
    if not (given and wanted and given[2] == wanted[2]):
        return None
    given_mm, wanted_mm = mm_per(given[1]), mm_per(wanted[1])
    return (given_mm / wanted_mm) ** int(wanted[2] or 1) if given_mm and wanted_mm else None


def looks_like_length(text: str) -> bool:
    return bool(_LENGTH.fullmatch(plain(text)))


def lengths_mm(path: Path, cells: Sequence[Cell]) -> list[float]:
    """A column of lengths. The column as a whole decides whether a comma is the decimal mark."""
    numbers, units = [], []
    for cell in cells:
        match = _LENGTH.fullmatch(plain(cell.text))
        if not match:
            raise _refusal(path, cell, "is not a distance")
        numbers.append(match["number"])
        units.append(match["unit"] or cell.unit)
    scales = [MM_PER_UNIT[unit or "mm"] for unit in units]
    for cell, number, unit in zip(cells, numbers, units, strict=True):
        if not unit and set(scales) != {1} and re.search("[1-9]", number):
            raise _refusal(path, cell, "has no unit, while others have one")
    by_point = [_number(number, decimal=".", group=",") for number in numbers]
    by_comma = [_number(number, decimal=",", group=".") for number in numbers]
    readings = [values for values in (by_point, by_comma) if not any(map(math.isnan, values))]
    if not readings:
        furthest = max([*map(math.isnan, values)].index(True) for values in (by_point, by_comma))
        raise _refusal(path, cells[furthest], "is not one number written like the others")
    if len(readings) == 2:
        # 1,200 could be either. So could 1.200, but only beside whole numbers that dwarf it.
        whole = max((float(number) for number in numbers if number.isdigit()), default=0)
        for cell, number, one, other in zip(cells, numbers, *readings, strict=True):
            if one != other and ("," in number or whole > 10 * abs(one)):
                raise _refusal(path, cell, f"could mean {one:g} or {other:g}")
    return [value * scale for value, scale in zip(readings[0], scales, strict=True)]


def _number(text: str, decimal: str, group: str) -> float:
    """NaN where the text does not fit these marks."""
    if text.lstrip("+") in ("inf", "infinity", "∞"):
        return math.inf
    grouped = rf"[1-9]\d{{0,2}}([{group}' ]\d{{3}})+"
    if not re.fullmatch(rf"[-+]?({grouped}|\d*)([{decimal}]\d*)?(e[-+]?\d+)?", text):
        return math.nan
    return float(re.sub(f"[{group}' ]", "", text).replace(decimal, "."))


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("−", "-").replace("’", "'").strip()


def _refusal(path: Path, cell: Cell, cause: str) -> InputError:
    return InputError(
        f"{path}, line {cell.line}: {cell.text[:40]!r} {cause}. "
        "Write one number in mm, such as 1200 or 1200.5."
    )
