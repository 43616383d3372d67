"""Text that users type or save: rig files, tables and lists of distances."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from focusrange.errors import InputError
from focusrange.io.lengths import (
    Cell,
    lengths_mm,
    looks_like_length,
    mm_per,
    unit_in,
)

MAX_TEXT_BYTES = 4_000_000
DELIMITERS = ",;\t|"


def read_text(path: str | Path, most_bytes: int = MAX_TEXT_BYTES) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with plain line ends."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > most_bytes:
        raise InputError(f"{path} is over {most_bytes // 10**6} MB. Is it the right file?")
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, preemptive_behaviour=False
    )
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not plain text. Save it as UTF-8 text or CSV.")
    return re.sub("\r\n?", "\n", str(text)).removesuffix("\n") + "\n"


@dataclass(frozen=True)
class Table:
    """The wanted columns of a CSV file."""

    path: Path
    cells: dict[str, list[Cell]]
    """Each cell knows its line, for messages."""

    def texts(self, column: str) -> list[str]:
        return [cell.text for cell in self.cells[column]]

    def lengths_mm(self, column: str) -> list[float]:
        return lengths_mm(self.path, self.cells[column])


def read_table(path: str | Path, columns: Sequence[str]) -> Table:
    """The named columns, from below the row that names them all. No cell of them may be empty."""
    table = _find_table(Path(path), _numbered_lines(path), columns)
    if table is None:
        raise InputError(f"{path} has no header row. Name the columns {' and '.join(columns)}.")
    return table


def read_distances(path: str | Path) -> list[float]:
    """A distance a line, in mm, or a table's column `distance_mm`. Infinity is `inf`."""
    path, lines = Path(path), _numbered_lines(path)
    table = _find_table(path, lines, ["distance_mm"])
    if table:
        return table.lengths_mm("distance_mm")
    cells: list[Cell] = []
    unit = "mm"
    for number, line in lines:
        text = line.partition("#")[0].strip(f"{DELIMITERS} \"'\xa0")
        if cells or looks_like_length(text) or text[:1].isdigit():
            cells.append(Cell(number, text, unit))
        elif _key(text) in ("frame", "index"):
            raise InputError(f"{path} lists frames but no distances. Add a column distance_mm.")
        else:  # a title or a heading
            unit = unit_in(text) or unit
    if not cells:
        raise InputError(f"{path} holds no distances. Write one a line, in mm.")
    return lengths_mm(path, cells)


def _numbered_lines(path: str | Path) -> list[tuple[int, str]]:
    """The lines that are neither empty nor comments."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return [(n, line) for n, line in lines if not re.fullmatch(r'[\s,;|"]*|\s*#(\s.*)?', line)]


def _find_table(path: Path, lines: list[tuple[int, str]], columns: Sequence[str]) -> Table | None:
    for place, (_, line) in enumerate(lines[:50]):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            headings = _split(line, delimiter)
            keys = [_key(heading) for heading in headings]
            if all(_key(column) in keys for column in columns):
                if any(keys.count(_key(column)) > 1 for column in columns):
                    raise InputError(f"{path} names a column twice. Keep one of the two.")
                places = {column: keys.index(_key(column)) for column in columns}
                # With one column, a comma can only be part of a number.
                delimiter = delimiter if len(headings) > 1 else ";"
                return _read_rows(path, lines[place + 1 :], delimiter, headings, places)
    return None


def _read_rows(
    path: Path,
    lines: list[tuple[int, str]],
    delimiter: str,
    headings: list[str],
    places: dict[str, int],
) -> Table:
    cells: dict[str, list[Cell]] = {column: [] for column in places}
    units = [unit_in(heading) or "mm" for heading in headings]
    named = max(place for place, heading in enumerate(headings) if heading) + 1
    for number, line in lines:
        row = _split(line, delimiter)
        if row == headings or (line.startswith("#") and len(row) < named):
            continue
        if _names_units(row):
            units = [unit_in(cell) or "mm" for cell in row] + units[len(row) :]
            continue
        if any(row[len(headings) :]):
            raise InputError(
                f"{path}, line {number}: more cells than the header has. "
                f"Put quotes around a value that holds '{delimiter}'."
            )
        for column, place in places.items():
            if place >= len(row) or not row[place]:
                raise InputError(f"{path}, line {number}: no {column}. Fill or delete the row.")
            cells[column].append(Cell(number, row[place], units[place]))
    return Table(path, cells)


def _names_units(row: list[str]) -> bool:
    """As a second row of headings does, with a dash or nothing where a column has no unit."""
    named = [word for cell in row if (word := cell.strip("()[]-–"))]
    return bool(named) and all(map(mm_per, named))


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _key(heading: str) -> str:
    """`Distance (mm)` and `distance_mm` head the same column."""
    words = re.findall(r"[^\W_]+", heading.lower())
    return "".join(words[:-1] if unit_in(heading) else words)
