"""A batch's report.html: each measurement's statistics and run chart, and each part's verdict."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from focusrange.io.reports.inspection_charts import run_chart
from focusrange.io.reports.numbers import Notation, limits_text, reading_text
from focusrange.io.reports.page import TEMPLATES, write_page
from focusrange.processing.inspection.capability import Statistics, batch_statistics
from focusrange.processing.inspection.readings import Inspection

FEW_PARTS = 30  # under this many, a Cpk is off by a quarter or more one time in twenty


def write_batch_report(path: Path, inspections: Sequence[Inspection], links: Sequence[str]) -> None:
    """`links` lead to the parts' own reports."""
    batch = batch_statistics(inspections)
    write_page(
        path,
        TEMPLATES / "batch.html",
        title=inspections[0].recipe.name or "Batch",
        date=f"{datetime.now():%Y-%m-%d %H:%M}",
        tally=batch_tally(inspections),
        notes=sorted({note for inspection in inspections for note in inspection.notes}),
        rows=statistics_rows(batch),
        few=len(inspections) < FEW_PARTS,
        charts=[run_chart(series, _notation(series)) for series in batch if series.count],
        parts=[(one, link, findings(one)) for one, link in zip(inspections, links, strict=True)],
    )


def batch_tally(inspections: Sequence[Inspection]) -> str:
    """Such as `12 parts: 11 pass, 1 fail`."""
    counts = Counter("refused" if one.refusal else one.verdict for one in inspections)
    words = [f"{counts[key]} {key}" for key in ("pass", "fail", "unsure", "refused") if counts[key]]
    return ": ".join(filter(None, [f"{len(inspections)} parts", ", ".join(words)]))


def statistics_rows(batch: Sequence[Statistics]) -> list[list[str]]:
    """The first row holds the headings."""
    rows = [["Measurement", "Limits", "Mean", "Spread", "Range", "Cpk", "Pass", "Fail", "Unsure"]]
    for series in batch:
        notation = _notation(series)
        span = f"{notation.number(series.lowest)} to {notation.number(series.highest)}"
        figures = [*map(notation.number, (series.mean, series.spread)), span * bool(series.count)]
        rows.append(
            [
                *(series.name, limits_text(series.readings[0], notation)),
                *(figure and notation.with_unit(figure) for figure in figures),
                f"{series.cpk:.2f}" if math.isfinite(series.cpk) else "",
                *(str(series.tally(verdict) or "") for verdict in ("pass", "fail", "unsure")),
            ]
        )
    return rows


def _notation(series: Statistics) -> Notation:
    """The unit of the parts' own reports, with digits enough for the spread."""
    taken = [reading for reading in series.readings if not math.isnan(reading.value)]
    notation = Notation.of_reading((taken or series.readings)[0])
    return (
        max(notation, notation.to_suit(series.mean, series.spread), key=lambda one: one.decimals)
        if series.spread > 0
        else notation
    )


def findings(inspection: Inspection) -> str:
    """What kept a part from passing."""
    doubtful = [one for one in inspection.readings if one.verdict in ("fail", "unsure")]
    return inspection.refusal or "; ".join(f"{one.name}: {reading_text(one)}" for one in doubtful)
