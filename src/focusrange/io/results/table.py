"""segments.csv"""

import csv
import io
from pathlib import Path

from focusrange.processing.result import Result


def write_table(path: Path, result: Result) -> None:
    """A row a segment. Each heading ends in its unit."""
    lateral, depth = result.geometry.lateral_unit, "mm" if result.geometry.metric else "frames"
    columns = {
        "segment": "label",
        "area_px": "area_px",
        "centroid_column": "centroid_column",
        "centroid_row": "centroid_row",
        f"x_{lateral}": "x",
        f"y_{lateral}": "y",
        f"depth_{depth}": "depth",
        f"plus_minus_{depth}": "plus_minus",
        f"near_{depth}": "near",
        f"far_{depth}": "far",
        f"width_{lateral}": "width",
        f"height_{lateral}": "height",
        "confidence": "confidence",
        "in_range": "in_range",
    }
    words = {"source": result.source, **result.notes}
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow([*columns, *map(as_text, words)])
    for segment in result.objects:
        numbers = (_number(getattr(segment, name)) for name in columns.values())
        table.writerow([*numbers, *map(as_text, words.values())])
    content = text.getvalue()
    # Excel needs the byte order mark to read UTF-8, and some scripts trip on it.
    path.write_bytes(content.encode("ascii" if content.isascii() else "utf-8-sig", "replace"))


def as_text(words: str) -> str:
    """Keep a spreadsheet from taking a name or a note for a formula."""
    return f"'{words}" if words.lstrip().startswith(("=", "+", "-", "@")) else words


def _number(value: float) -> str:
    return f"{value:d}" if isinstance(value, int) else f"{value:.7g}"
