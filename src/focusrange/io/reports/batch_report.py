"""A batch's report: each measurement's statistics and run chart, and each part's verdict."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence

from focusrange.io.reports.content import (
    ChartsBlock,
    FactsBlock,
    Report,
    TableBlock,
    TableCell,
    TableRow,
    TextBlock,
    WarningsBlock,
    known,
    titled,
)
from focusrange.io.reports.inspection_charts import run_chart
from focusrange.io.reports.lab import Lab
from focusrange.io.reports.measurement_blocks import DECISION_RULE
from focusrange.io.reports.numbers import Notation, limits_text, reading_text
from focusrange.io.reports.record_blocks import (
    history_warnings,
    report_title,
    revised_text,
    time_text,
)
from focusrange.io.reports.result_report import SIGNATURE
from focusrange.io.verdicts.history import History
from focusrange.io.verdicts.revision import Revision, number_of
from focusrange.processing.inspection.capability import Statistics, batch_statistics
from focusrange.processing.inspection.readings import Inspection

FEW_PARTS = 30  # under this many, a Cpk is off by a quarter or more one time in twenty
SPREAD = (
    "Spread is the standard deviation between parts. Cpk is the distance from the mean to the "
    "nearer limit, over three times the spread."
)
RUN = "Each part's value and its ±. Red lines are the limits, and the dashed line is the mean."


def batch_report(
    inspections: Sequence[Inspection], histories: Sequence[History], links: Sequence[str], lab: Lab
) -> Report:
    """Each part has its history, and a link to its own report."""
    batch, latest = batch_statistics(inspections), [one.revisions[-1] for one in histories]
    time, recipes = max(one.record.time for one in latest), [one.record.recipe for one in latest]

    def stated(name: str, revision: str) -> str:
        texts = {revised_text(one.get(name), one.get(revision)): 0 for one in recipes}
        return "; ".join(filter(None, texts))

    facts = {
        "Drawing": stated("drawing", "drawing_revision"),
        "Recipe": stated("name", "revision"),
        "Judged": time_text(time),
        "Parts": batch_tally(inspections),
    }
    headings, *figures = statistics_rows(batch)
    rough = f" With under {FEW_PARTS} parts it is a rough guide." * (len(latest) < FEW_PARTS)
    charts = [run_chart(series, _notation(series)) for series in batch if series.count]
    parts = [
        TableRow.of(
            [
                *(str(count), TableCell(part.sample, link=link)),
                revision.record.report_number or revision.number,
                *(TableCell.of_verdict(revision.record.verdict), findings(part)),
            ],
            " ".join(history_warnings(history, revision.record.verdict)),
        )
        for count, (part, history, revision, link) in enumerate(
            zip(inspections, histories, latest, links, strict=True), 1
        )
    ]
    blocks = [
        FactsBlock(known(facts), side_by_side=True),
        WarningsBlock(sorted({note for inspection in inspections for note in inspection.notes})),
        TableBlock(headings, [*map(TableRow.of, figures)]),
        TextBlock(SPREAD + rough),
        *titled("Run charts", TextBlock(RUN), ChartsBlock(charts)),
        *titled(
            "Parts",
            TableBlock(["", "Sample", "Report", "Verdict", "Not passed"], parts, (4, 1, 2, 3)),
            TextBlock(DECISION_RULE),
        ),
        SIGNATURE,
    ]
    of_all = hashlib.sha256("".join(one.sha256 for one in latest).encode()).hexdigest()
    title = inspections[0].recipe.name or "Batch"
    return Report(title, blocks, lab, report_title(_own_number(latest), number_of(time, of_all)))


def _own_number(latest: Sequence[Revision]) -> str:
    """The lab's, if the parts bear it with /1, /2 and so on."""
    numbers = [one.record.report_number for one in latest]
    stem = numbers[0].rpartition("/")[0]
    return stem if numbers == [f"{stem}/{n + 1}" for n in range(len(numbers))] else ""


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
