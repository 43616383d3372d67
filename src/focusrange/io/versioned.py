"""Reading and writing the JSON files that carry a `format_version`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from focusrange.errors import InputError

Stored = TypeVar("Stored")

MOST_BYTES = 64_000_000  # room for a result with every label in use


class _Versioned(msgspec.Struct):
    format_version: int


def read_versioned(path: Path, layout: type[Stored], kind: str, newest: int, remedy: str) -> Stored:
    """The version is read first, since a newer file may have any layout."""
    from focusrange.io.text import read_text

    text = read_text(path, MOST_BYTES)
    try:
        version = msgspec.json.decode(text, type=_Versioned).format_version
        if version > newest:
            raise InputError(
                f"{path} is in the newer {kind} format {version}, and this release reads up to "
                f"{newest}. Upgrade focusrange."
            )
        return msgspec.json.decode(text, type=layout)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged, or is no {kind}: {error}. {remedy}") from None


def json_bytes(stored: object, enc_hook: Callable[[Any], Any] | None = None) -> bytes:
    """Indented. A name may hold bytes that are not Unicode, which JSON cannot: each becomes ?."""
    plain = _valid(msgspec.to_builtins(stored, enc_hook=enc_hook))
    return msgspec.json.format(msgspec.json.encode(plain)) + b"\n"


def _valid(value: Any) -> Any:
    if isinstance(value, dict):
        return {_valid(key): _valid(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_valid, value)]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
