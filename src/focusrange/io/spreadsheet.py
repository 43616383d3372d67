"""CSV files that a spreadsheet and a script read alike."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """A string stays text. A number has seven digits, and None or NaN leaves its cell empty."""
    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    content = text.getvalue()
    # Excel needs the byte order mark to read UTF-8, and some scripts trip on it.
    path.write_bytes(content.encode("ascii" if content.isascii() else "utf-8-sig", "replace"))


def cell(value: object) -> str:
    if isinstance(value, str):  # a spreadsheet would take these for a formula
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if value is None or value != value:
        return ""
    return f"{value:d}" if isinstance(value, int) else f"{value:.7g}"
