"""segments.csv"""

from pathlib import Path

from focusrange.io.spreadsheet import write_csv
from focusrange.processing.objects.table import doubts_text
from focusrange.processing.result import Result


def write_table(path: Path, result: Result) -> None:
    """A row for each segment that is not hidden, by label. Each heading ends in its unit."""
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
    later_columns = {  # after the notes, so that every column of format 1 keeps its place
        "name": "name",
        "kind": "kind",
        "support": "support",
        f"rise_{depth}": "rise",
        f"rise_plus_minus_{depth}": "rise_plus_minus",
        "footprint_mm2": "footprint",
        "footprint_plus_minus_mm2": "footprint_plus_minus",
        "volume_mm3": "volume",
        "volume_plus_minus_mm3": "volume_plus_minus",
    }
    words = {"source": result.source, **result.notes}
    rows = (
        [
            *(getattr(segment, field) for field in columns.values()),
            *words.values(),
            *(getattr(segment, field) for field in later_columns.values()),
            doubts_text(segment, result),
        ]
        for segment in result.objects
        if not segment.hidden
    )
    write_csv(path, [[*columns, *words, *later_columns, "doubts"], *rows])
