"""The allowances that a user states for an instrument."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from focusrange.io.text import read_text
from focusrange.io.toml_tables import convert_tables, toml_tables
from focusrange.processing.allowances import Allowances


def read_allowances(
    source: str | os.PathLike[str] | Mapping[str, float], others: Allowances
) -> Allowances:
    """From a dictionary, a TOML file, or a rig file's table. `others` gives those left out."""
    tables: dict[str, Any]
    if isinstance(source, Mapping):
        name, tables = "The allowances", dict(source)
    else:
        name, tables = os.fspath(source), toml_tables(read_text(Path(source)), Path(source))
    stated = next((table for key, table in tables.items() if key.lower() == "allowances"), tables)
    found = convert_tables(stated, name, Allowances, "a list of allowances")
    keys = (key.strip().lower() for key in stated)
    return msgspec.structs.replace(others, **{key: getattr(found, key) for key in keys})
