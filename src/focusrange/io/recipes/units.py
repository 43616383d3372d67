"""Numbers in a recipe that name their unit, such as "25 µm" or "0.4 mm²"."""

import re
from typing import Any

from focusrange.errors import InputError
from focusrange.io.lengths import mm_per, plain

_QUANTITY = re.compile(
    r"(?P<number>[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf))"
    r" *(?P<unit>[^\W\d]+|°) *\^?(?P<power>[23])?"
)
_DEGREES = ("°", "deg", "degree", "degrees")
_POWERS: dict[str, int | str | None] = {
    "area": 2,
    "volume": 3,
    "angle": "°",
    "defects": None,
    "ssk": None,
    "sku": None,
}
"""Of mm, in the values that are no lengths."""
_EXAMPLES = {1: '"25 µm"', 2: '"400 µm²"', 3: '"0.5 mm³"', "°": '"45°"', None: "a plain number"}


def in_mm(tables: dict[str, Any], source: str) -> dict[str, Any]:
    """A recipe's tables, with each such text as a number in mm, mm², mm³ or degrees."""
    return {
        key: [_mark_in_mm(mark, source) if isinstance(mark, dict) else mark for mark in value]
        if key.lower() == "measure" and isinstance(value, list)
        else value
        for key, value in tables.items()
    }


def _mark_in_mm(mark: dict[str, Any], source: str) -> dict[str, Any]:
    words = {key.lower(): str(value).strip().lower() for key, value in mark.items()}
    power = _POWERS.get(words.get("parameter") or words.get("kind", ""), 1)

    def converted(key: str, value: Any) -> Any:
        where = f"{source}: {key} of {mark.get('name', 'a measurement')!r}"
        if key.lower() == "limits" and isinstance(value, list):
            if any(isinstance(one, str) for one in value):
                for one in value:
                    if isinstance(one, int | float) and 0 < abs(one) < float("inf"):
                        raise InputError(f"{where}: {one:g} has no unit, while the other has one.")
            return [_number(one, power, where) for one in value]
        return _number(value, 1, where) if key.lower().endswith("_mm") else value

    return {key: converted(key, value) for key, value in mark.items()}


def _number(value: Any, power: int | str | None, where: str) -> Any:
    if not isinstance(value, str):
        return value
    if match := _QUANTITY.fullmatch(plain(value)):
        if power == "°" and match["unit"] in _DEGREES:
            return float(match["number"])
        if (size := mm_per(match["unit"])) and power == int(match["power"] or 1):
            return float(f"{float(match['number']) * size ** int(power):.12g}")
    raise InputError(
        f"{where} cannot be {value!r}. Write a number, or text like {_EXAMPLES[power]}."
    )
