"""The rig file: a TOML description of a camera, a focus drive, a lens and a sweep."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from focusrange.errors import InputError
from focusrange.io.text import read_text
from focusrange.rig.settings import RigSettings

CONFIGS = Path(__file__).parents[1] / "configs"
_FILE_KEYS = ("image", "depth", "calibration", "config", "adapters")


def shipped_rigs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.toml"))}


def load_rig_file(rig: str | os.PathLike[str]) -> RigSettings:
    """From a path, or from the name of a shipped file such as `simulator`."""
    path = Path(rig) if Path(rig).is_file() else shipped_rigs().get(str(rig).removesuffix(".toml"))
    if path is None:
        raise InputError(
            f"There is no rig file {rig}. Give a path, or one of: {', '.join(shipped_rigs())}."
        )
    return parse_rig(read_text(path), path)


def parse_rig(text: str, path: Path) -> RigSettings:
    """`path` is named in messages, and the files that the text names are relative to it."""
    # Text that is copied from a web page has no-break spaces. Only in quotes are they meant.
    text = re.sub("(\".*?\"|'.*?')|\xa0", lambda match: match[1] or " ", text)
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        raise InputError(
            f"{path} is not valid TOML: {error}: {line[:60]!a}\n"
            "Write decimals with a point, text in plain quotes, and Windows paths in single ones."
        ) from error
    try:
        settings = msgspec.convert(_spelt(tables, inspect.type_info(RigSettings)), RigSettings)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {_in_toml_terms(str(error))}") from error
    return _with_full_paths(settings, path.parent.resolve())


def _with_full_paths(table: Any, folder: Path) -> Any:
    """The files that a rig file names are relative to it, and not to the working folder."""
    if isinstance(table, tuple):
        return tuple(_with_full_paths(item, folder) for item in table)
    if not isinstance(table, msgspec.Struct):
        return table
    changes = {
        key: str(folder / Path(value).expanduser())
        if key in _FILE_KEYS and value
        else _with_full_paths(value, folder)
        for key, value in msgspec.structs.asdict(table).items()
    }
    return msgspec.structs.replace(table, **changes)


def _spelt(value: Any, expected: inspect.Type, table: str = "") -> Any:
    """With each key and choice in its proper case. An unknown one is refused with a hint."""
    options = expected.types if isinstance(expected, inspect.UnionType) else (expected,)
    structs = {option.tag: option for option in options if isinstance(option, inspect.StructType)}
    if isinstance(options[0], inspect.LiteralType) and isinstance(value, str):
        return _known(value, options[0].values, f"{table} cannot be")
    if isinstance(expected, inspect.VarTupleType) and isinstance(value, list):
        return [_spelt(item, expected.item_type, table) for item in value]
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
    complaint = f"[{table}] has no key" if table else "a rig file has no table"
    for key, item in value.items():
        if key.lower() != struct.tag_field:
            name = _known(key, tuple(fields), complaint)
            if name in spelt:
                raise msgspec.ValidationError(f"{name} is given twice. Keep one.")
            spelt[name] = _spelt(item, fields[name], f"{table}.{name}".lstrip("."))
    return spelt


def _known(word: object, known: tuple[Any, ...], complaint: str) -> str:
    by_lower_case, typed = {name.lower(): name for name in known}, str(word).strip().lower()
    if typed in by_lower_case:
        return by_lower_case[typed]
    close = difflib.get_close_matches(typed, known, 1)
    remedy = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
    raise msgspec.ValidationError(f"{complaint} {word!r}. {remedy}")


def _in_toml_terms(message: str) -> str:
    for theirs, ours in [
        (r"(.*) - at `\$\.(.*)`", r"\2: \1."),
        (r"Object missing required field `(.*)`\.?", r"\1 is missing. Add it."),
        (r" \| null", ""),
        ("`str`", "text in quotes"),
        ("`float`", "a number"),
        ("`int`", "a whole number"),
        ("`object`", "a [table]"),
    ]:
        message = re.sub(theirs, ours, message)
    return message
