"""The unit that a title, a heading or a comment gives to the distances under it."""

import re
from collections.abc import Iterable
from pathlib import Path

from focusrange.errors import InputError
from focusrange.io.lengths import MM_PER_UNIT, plain

_NAMES_DISTANCES = re.compile(
    r"(?<![^\W\d_])(dist\w*|focus|depths?|positions?|range|[zd]|units?|values?|lengths?|all"
    r"|\w*abst[aä]nde?|\w*entfernung(en)?|einheit)(?![^\W\d_])"
)
_WORD = r"[^\W\d_]+"
_BRACKETS = re.compile(r"[(\[{]\s*(?:in\s+)?([^)\]}]*?)\.?\s*[)\]}]")
_QUANTITY = re.compile(rf"(\d[\d.,]* ?)?\b[aApP]\. ?[mM]\b|\d[\d.,]*[ -]?([ap]\.m\b|{_WORD})")
_PROPERTY = re.compile(r"\D*[^\s\d]\s*[:=,;\t]\s*[-+]?\d[\d.,]*[\s,;]*")
_NO_UNITS = {"order", "sequence", "focus", "air", "water", "use", "total", "measured", "nominal"}
_OTHER_UNITS = re.compile(r"km|yd|yards?|mils?|thou|dpt|diopt\w+|px|pixels?|steps|counts|pm")
_LAST_WORD = re.compile(r"(?:[_,/(\[]|\b[ie]n |^(?=\S+m$))\s*([^\s_,/()\[\]]+)[)\]]?$")
_FOREIGN_UNIT = re.compile(
    r"(mill?[ií]|cent[ií]|micr[oó])?m[eèé]tr[eoiy]?s?|(?=.*[^\x00-\x7f])\D{1,4}"
)
"""In another language, or a µm that another code page has garbled."""


def unit_of(path: Path, lines: Iterable[tuple[int, str]], heading: int = 0) -> str | None:
    """The one unit that these numbered lines give the distances, if they give any.

    `heading` is the number of the line just above the distances, which need not name them.
    """
    found: dict[float, tuple[int, str]] = {}
    for number, line in lines:
        for unit in _units_in(path, number, line, number == heading):
            found.setdefault(MM_PER_UNIT[unit], (number, unit))
    if len(found) > 1:
        (first, one), (second, other), *_ = found.values()
        where = f"line {first}" if first == second else f"lines {first} and {second}"
        raise InputError(
            f"{path}, {where}: the distances could be in {one} or in {other}. Name one unit."
        )
    return next((unit for _, unit in found.values()), None)


def column_key(heading: str) -> str:
    """`Focus distance (cm) from lens` and `distance_mm` head the same column."""
    words = re.findall(r"[^\W_]+", _BRACKETS.sub(" ", _in_words(heading)))
    name = " ".join(word for word in words if word not in MM_PER_UNIT)
    name = re.sub(
        r"^((focus|object|target|measured|true) )*distances?( (from|to) .*)?$", "distance", name
    )
    return name.replace(" ", "")


def _in_words(heading: str) -> str:
    """`distanceCm` is two."""
    return plain(re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", heading))


def _units_in(path: Path, number: int, line: str, is_heading: bool) -> list[str]:
    """A unit after a number belongs to that number, as in `Wall at 2 m`."""
    text = _in_words(line).strip("#\"' \t,;|")
    if _PROPERTY.fullmatch(text):  # such as `Focal length (mm): 35`
        return []

    def in_doubt(words: str, cause: str) -> InputError:
        return InputError(
            f"{path}, line {number}: {words[:40]!r} {cause}. Head the distances with their unit, "
            "as in 'Distance (mm)'. It may be µm, mm, cm, m, in or ft."
        )

    ending = _LAST_WORD.search(text) if is_heading else None
    if ending and ending[1] not in MM_PER_UNIT and _FOREIGN_UNIT.fullmatch(ending[1]):
        raise in_doubt(ending[1], "is no known unit")
    bracketed = _BRACKETS.findall(text)
    bare = _QUANTITY.sub(" 0 ", text)
    after_in = re.findall(rf"(?<![^\W_])in[ _]+({_WORD})\.?(?=$|[,;:.)]| (?:from|to)\b| \()", bare)
    words = re.findall(_WORD, bare)
    declared = [word for word in bracketed + after_in if word in MM_PER_UNIT]
    if words and all(word in MM_PER_UNIT for word in words) and not re.search(r"\d", text):
        return words[-1:]
    if not _NAMES_DISTANCES.search(bare):
        last = words[-1:] if is_heading and words and bare.endswith(words[-1]) else []
        declared += [word for word in last if word in MM_PER_UNIT and word not in ("m", "in")]
        if not is_heading and set(declared) - {"mm"}:
            raise in_doubt(declared[0], "may or may not be the unit of the distances")
        return declared

    for scaled in [*bracketed, text]:  # such as (1/m), (0.1 mm) and (x10 cm)
        factor = r"1 ?/ ?|[x×*] ?10\S* " if scaled is text else r"^[\d\W x×e]*\d[\d\W x×e]*"
        if (unit := re.search(rf"(?:{factor})({_WORD})$", scaled)) and unit[1] in MM_PER_UNIT:
            raise in_doubt(unit[0], "is no plain unit of length")
    # The word "in" and the letter M mean much else, so they count only straight after the name.
    short = re.findall(rf"(?:{_NAMES_DISTANCES.pattern})[\s_/,:=]+(?P<unit>m(?![^\W_])|in$)", bare)
    units = declared + [match[-1] for match in short]
    units += [word for word in words if word in MM_PER_UNIT and word not in ("m", "in")]
    if re.search(r"(?<![^\W_])m(?![^\W_])", _QUANTITY.sub(" ", line)):
        units.append("m")
    unknown = [word for word in bracketed + after_in if re.fullmatch(r"\S+", word)]
    unknown = [word for word in unknown if word not in _NO_UNITS and not re.search(r"\d\d", word)]
    unknown += filter(_OTHER_UNITS.fullmatch, words[-1:])
    if unknown and not units:
        raise in_doubt(unknown[0], "is no known unit")
    return units
