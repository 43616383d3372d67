"""CSV tables and lists of distances, as people type them and spreadsheets save them."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from focusrange.errors import InputError
from focusrange.io.headings import column_key, unit_of
from focusrange.io.lengths import Cell, lengths_mm, looks_like_length, mm_per
from focusrange.io.text import read_text

DELIMITERS = ",;\t|"
_COUNTERS = ("frame", "index", "frameindex", "framenumber", "image", "no", "nr")
_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|mean|average|avg)\b.{0,12}")
_FILES = ("file", "filename", "name")
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u202a-\u202e\u2060\x1a]")  # from pasted text
_QUOTED_CELL = r'(?<![^,;\t|\n])"(?:[^"]|"")*+"(?=[,;\t|\n])'
_ROW = re.compile(rf"(?:{_QUOTED_CELL}|.)*+\n")
_SPREADSHEET_ERROR = re.compile(r'[\s"]*(#(N/?[AV]|[A-Z/0]+[!?]))[\s",;]*')
_NO_VALUE = re.compile(r"nan|n/?a|null|none|\?+|(about|approx\w*|ca|[~≈<>])\.? ?\d.*|[ol]\d[\d.,]*")

NumberedLine = tuple[int, str]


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
    """The named columns, from below the row that names them all. No cell of them may be empty.

    A column whose name ends in `_mm` holds lengths, in any unit that the file names.
    """
    table = _find_table(Path(path), _numbered_lines(path), columns)
    if table is None:
        raise InputError(f"{path} has no header row. Name the columns {' and '.join(columns)}.")
    return table


def read_distances(path: str | Path) -> list[float]:
    """A distance a line, in mm, or a table's column `distance_mm`. Infinity is `inf`."""
    path, lines = Path(path), _numbered_lines(path)
    table = _find_table(path, lines, ["distance_mm"], may_be_list=True)
    if table is None:
        return lengths_mm(path, _list_cells(path, lines))
    distances, labels = table.lengths_mm("distance_mm"), table.cells["frame"]
    frames = [re.sub(r"[.,]0+$", "", label.text) for label in labels]
    if not frames or not all(map(str.isdecimal, frames)):
        _check_order(path, labels)
        return distances
    if len(set(map(int, frames))) < len(frames):
        raise InputError(f"{path} lists a frame twice. Keep one row for each.")
    # A spreadsheet may have sorted the rows by distance.
    return [distance for _, distance in sorted(zip(map(int, frames), distances, strict=True))]


def _check_order(path: Path, names: list[Cell]) -> None:
    """Rows that name the frames' files count in the order of the rows, so the two must agree."""
    number = re.compile(r"(?:(?<=[_ =])-)?\d+(?:\.\d+)?")
    if len({number.sub("", name.text) for name in names}) > 1:
        return
    for before, after in pairwise(names):
        first, second = ([*map(float, number.findall(one.text))] for one in (before, after))
        if second < first:
            raise InputError(
                f"{path}, line {after.line}: {after.text[:40]} follows {before.text[:40]}. "
                "Sort the rows like the frames, or number them in a column frame."
            )


def _numbered_lines(path: str | Path) -> list[NumberedLine]:
    """The lines that are not empty. A quoted cell may run over several, which count as one."""
    lines, number = [], 1
    for row in _ROW.findall(_INVISIBLE.sub("", read_text(path))):
        if not re.fullmatch(r'[\s,;|"#]*|```\w*\n', row):
            lines.append((number, row[:-1].replace("\n", " ")))
        number += row.count("\n")
    return lines


def _is_comment(line: str) -> bool:
    """`#,stack` and `#3,700` are rows of a table."""
    return bool(re.match(r'[\s"]*#\s', line))


def _list_cells(path: Path, lines: list[NumberedLine]) -> list[Cell]:
    rows: list[NumberedLine] = []
    notes: list[NumberedLine] = []
    heading = 0
    for number, line in lines:
        text, _, comment = line.partition("#")
        if error := _SPREADSHEET_ERROR.fullmatch(line):  # which is no comment
            rows.append((number, error[1]))
            continue
        # A mark that no quote has opened stands for inches or feet.
        text = re.sub(r"""^(["'])(.*?)\1?$""", r"\2", text.strip(f"{DELIMITERS} \xa0")).strip()
        notes += [(number, comment)] * bool(comment)
        if text and (rows or looks_like_length(text) or _is_mistyped_number(text)):
            rows.append((number, text))
        elif column_key(re.split(f"[{DELIMITERS}]", text)[0]) in _COUNTERS:
            raise InputError(f"{path} lists frames but no distances. Add a column distance_mm.")
        elif not rows:  # a title, a heading or a comment
            notes.append((number, text))
            heading = number
    if not rows:
        raise InputError(f"{path} holds no distances. Write one a line, in mm.")
    _check_one_column(path, rows)
    unit = unit_of(path, notes, heading)
    return [Cell(number, text, unit) for number, text in rows]


def _is_mistyped_number(text: str) -> bool:
    """As against a title that starts with a digit, such as a date or `12 frames of a coin`."""
    is_date = re.match(r"\d{1,4}[-./]\d\d?[-./]\d{2,4}", text)
    is_number = text[:1].isdigit() and not is_date and len(text.split()) < 3
    return is_number or bool(_NO_VALUE.fullmatch(text.lower()))


def _check_one_column(path: Path, rows: list[NumberedLine]) -> None:
    """`1,700` and `2,900` pass for numbers, and so do `1 700` and `2 900`."""
    pairs = [pair for _, text in rows if (pair := re.fullmatch(r"(\d+)[, ]([1-9]\d*)", text))]
    if len(pairs) < max(len(rows) - 1, 3) or int(pairs[0][1]) > 1:
        return
    steps = [(int(b[1]) - int(a[1]), int(b[2]) - int(a[2])) for a, b in pairwise(pairs)]
    if all(count == 1 and rise * steps[0][1] > 0 for count, rise in steps):
        raise InputError(
            f"{path}, line {rows[0][0]}: {rows[0][1]!r} could be one number, or a frame and its "
            "distance. Write decimals with a point, or head the columns frame,distance_mm."
        )


def _find_table(
    path: Path, lines: list[NumberedLine], columns: Sequence[str], may_be_list: bool = False
) -> Table | None:
    for place, (number, line) in enumerate(lines[:200]):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            headings = _split(line, delimiter)
            keys = [column_key(heading) for heading in headings]
            if not all(column_key(column) in keys for column in columns):
                continue
            rows = [
                (n, _split(row, delimiter)) for n, row in lines[place + 1 :] if not _is_comment(row)
            ]
            if may_be_list and not _heads_columns(line, headings, [row for _, row in rows]):
                continue
            if any(keys.count(column_key(column)) > 1 for column in columns):
                raise InputError(f"{path} names a column twice. Keep one of the two.")
            notes = lines[:place] + [line for line in lines[place + 1 :] if _is_comment(line[1])]
            return _read_rows(path, (number, headings), rows, notes, columns)
    return None


def _heads_columns(line: str, headings: list[str], rows: list[list[str]]) -> bool:
    """As against a title such as `Distance, cm`, over a list that may have decimal commas."""
    named = [heading for heading in headings if column_key(heading)]
    is_sentence = len(named) == 2 and ", " in line and column_key(named[0]) == "distance"
    if is_sentence and all(cell.isdecimal() for row in rows for cell in row[1:]):
        return False
    has_others = len(named) > 1 or not headings[0]  # pandas gives its index no name
    return has_others and 2 * sum(len(row) > 1 for row in rows) > len(rows)


def _read_rows(
    path: Path,
    header: tuple[int, list[str]],
    rows: list[tuple[int, list[str]]],
    notes: list[NumberedLine],
    columns: Sequence[str],
) -> Table:
    """With the column that counts the frames too, under "frame", if there is one."""
    header_line, headings = header
    keys = [column_key(heading) for heading in headings]
    places = {column: keys.index(column_key(column)) for column in columns}
    counters = [keys.index(key) for key in (*_COUNTERS, *_FILES) if key in keys]
    counter = next(iter(counters), None if headings[0] else 0)
    unit_place = next((keys.index(key) for key in ("unit", "units") if key in keys), None)
    named = max(place for place, heading in enumerate(headings) if heading) + 1
    unit_rows = [(number, row) for number, row in rows if _names_units(row)]
    units = {
        column: unit_of(
            path,
            [*notes, (header_line, headings[place])]
            + [(number, row[place]) for number, row in unit_rows if place < len(row)],
            header_line,
        )
        for column, place in places.items()
        if column.endswith("_mm")
    }
    cells: dict[str, list[Cell]] = {column: [] for column in [*places, "frame"]}
    for number, row in rows:
        is_remark = row[0].startswith("#") and len(row) < named
        if row == headings or is_remark or _names_units(row) or _is_summary(path, row):
            continue
        if any(row[len(headings) :]):
            raise InputError(
                f"{path}, line {number}: more cells than the header has. "
                "Put quotes around a value that holds a comma or a semicolon."
            )
        for column, place in places.items():
            if place >= len(row) or not row[place]:
                raise InputError(f"{path}, line {number}: no {column}. Fill or delete the row.")
            has_unit = column in units and unit_place is not None
            text = " ".join([row[place], *(row[unit_place:][:1] if has_unit else [])]).strip()
            cells[column].append(Cell(number, text, units.get(column)))
        if counter is not None:
            cells["frame"].append(Cell(number, row[counter] if counter < len(row) else ""))
    return Table(path, cells)


def _names_units(row: list[str]) -> bool:
    """As a second row of headings does, with a dash or nothing where a column has no unit."""
    named = [word for cell in row if (word := cell.strip("()[]-–"))]
    return bool(named) and all(map(mm_per, named))


def _is_summary(path: Path, row: list[str]) -> bool:
    """A `Total` or a `Mean` under the table, unless a stack beside the file has that name."""
    label = next((cell for cell in row if cell), "")
    return bool(_SUMMARY.fullmatch(label.lower())) and not (path.parent / label).exists()


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]
