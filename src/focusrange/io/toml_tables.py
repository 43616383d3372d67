"""TOML that people type, read into typed structs. Every mistake is named, with its remedy."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from focusrange.errors import InputError

Layout = TypeVar("Layout")


def parse_toml(text: str, path: Path, layout: type[Layout], what: str) -> Layout:
    """`path` is named in messages, and `what` is the kind of file, such as "a rig file"."""
    return convert_tables(toml_tables(text, path), path, layout, what)


def toml_tables(text: str, path: Path) -> dict[str, Any]:
    # Text that is copied from a web page has no-break spaces. Only in quotes are they meant.
    text = re.sub("(\".*?\"|'.*?')|\xa0", lambda match: match[1] or " ", text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        raise InputError(
            f"{path} is not valid TOML: {error}: {line[:60]!a}\n"
            "Write decimals with a point, text in plain quotes, and Windows paths in single ones."
        ) from error


def convert_tables(tables: Any, source: object, layout: type[Layout], what: str) -> Layout:
    """Keys and choices may be in any case. `source` opens each message."""
    try:
        spelt = _spelt(tables, inspect.type_info(layout), "", what)
        return msgspec.convert(spelt, layout)
    except msgspec.ValidationError as error:
        raise InputError(f"{source}: {_in_toml_terms(str(error), tables)}") from error


def _spelt(value: Any, expected: inspect.Type, table: str, what: str) -> Any:
    """With each key and choice in its proper case. An unknown one is refused with a hint."""
    options = expected.types if isinstance(expected, inspect.UnionType) else (expected,)
    structs = {option.tag: option for option in options if isinstance(option, inspect.StructType)}
    if isinstance(options[0], inspect.LiteralType) and isinstance(value, str):
        return _known(value, options[0].values, f"{table} cannot be")
    if isinstance(value, list) and (types := _item_types(options[0], len(value))):
        items = zip(value, types, strict=True)
        return [_spelt(item, kind, table + _named(item), what) for item, kind in items]
    if not (structs and isinstance(value, dict)):
        return value
    spelt = {}
    if None not in structs:
        kinds = [kind for key, kind in value.items() if key.lower() == "kind"]
        if len(kinds) != 1:
            found = ", ".join(value) or "nothing"
            raise msgspec.ValidationError(f"[{table}] needs the key kind once, but has {found}.")
        spelt["kind"] = _known(kinds[0], tuple(structs), f"{table}.kind cannot be")
    struct = structs[spelt.get("kind")]
    fields = {field.name: field.type for field in struct.fields}
    for key, item in value.items():
        if key.lower() != struct.tag_field:
            noun = "table" if isinstance(item, dict) else "key"
            name = _known(
                key, tuple(fields), f"[{table}] has no key" if table else f"{what} has no {noun}"
            )
            if name in spelt:
                raise msgspec.ValidationError(f"{name} is given twice. Keep one.")
            spelt[name] = _spelt(item, fields[name], f"{table}.{name}".lstrip("."), what)
    return spelt


def _item_types(expected: inspect.Type, count: int) -> tuple[inspect.Type, ...]:
    """Empty where no list of that length is expected, which msgspec then says."""
    if isinstance(expected, inspect.TupleType):
        return expected.item_types if len(expected.item_types) == count else ()
    return (expected.item_type,) * count if isinstance(expected, inspect.CollectionType) else ()


def _named(item: Any) -> str:
    """People know one table of several by its name, and not by its place."""
    return f" {item['name']!r}" if isinstance(item, dict) and "name" in item else ""


def _known(word: object, known: tuple[Any, ...], complaint: str) -> str:
    by_lower_case, typed = {name.lower(): name for name in known}, str(word).strip().lower()
    if typed in by_lower_case:
        return by_lower_case[typed]
    close = difflib.get_close_matches(typed, known, 1)
    remedy = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
    raise msgspec.ValidationError(f"{complaint} {word!r}. {remedy}")


def _in_toml_terms(message: str, tables: Any) -> str:
    def by_name(match: re.Match[str]) -> str:
        name = _named(tables[match[1]][int(match[2])]) if match[1] in tables else ""
        return match[1] + name if name else match[0]

    message = re.sub(r"(?<=`\$\.)(\w+)\[(\d+)\]", by_name, message)
    for theirs, ours in [
        (r"(.*) - at `\$\.(.*)`", r"\2: \1."),
        (r"Object missing required field `(.*)`\.?", r"\1 is missing. Add it."),
        (r" \| null", ""),
        ("`str`", "text in quotes"),
        ("`float`", "a number"),
        ("`int`", "a whole number"),
        ("`object`", "a [table]"),
        ("`array`", "a [list]"),
    ]:
        message = re.sub(theirs, ours, message)
    return message
