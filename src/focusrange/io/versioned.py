"""Reading the JSON files that carry a `format_version`."""

from pathlib import Path
from typing import TypeVar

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
