"""The part of a report that says what a verdict rests on, and what the verdict was before."""

from itertools import groupby

from focusrange.io.reports.content import (
    Block,
    FactsBlock,
    TableBlock,
    TableCell,
    TableRow,
    TextBlock,
    known,
    titled,
)
from focusrange.io.verdicts.history import History
from focusrange.io.verdicts.revision import Revision, VerdictRecord

MOST_REVISIONS = 12
PROVES = (
    "The checksums are SHA-256. They show whether the files are still those that were judged, by "
    "comparison with this report. They are no signature: they do not prove who measured, when, or "
    "which part lay under the camera."
)


def number_text(history: History) -> str:
    if not (latest := history.latest):
        return ""
    return report_title(latest.record.report_number, latest.number, latest.record.revision)


def report_title(own: str, number: str, revision: int | None = None) -> str:
    """The lab's `own` number goes first. The other stays, since it holds the checksum."""
    title = f"Report {own or number}" + f", revision {revision}" * bool(revision)
    return f"{title} (record {number})" if own else title


def time_text(time: str) -> str:
    """To the minute, with its offset from UTC."""
    return f"{time[:10]} {time[11:16]} {time[-6:] if time[-6:-5] in ('+', '-') else ''}".strip()


def recipe_text(record: VerdictRecord) -> str:
    text = revised_text(record.recipe.get("name"), record.recipe.get("revision"))
    return f"{text}, edited on this part" if record.recipe_edited else text


def revised_text(name: str | None, revision: str | None) -> str:
    return ", ".join(filter(None, [name, revision and f"revision {revision}"]))


def history_warnings(history: History, now: str) -> list[str]:
    """What the reader of the verdict `now` must not miss, where it is not the part's first."""
    others = {one.record.verdict: one.record.revision for one in history.revisions}
    return [
        *(
            f"Revision {revision} of this report said {verdict.upper()}."
            for verdict, revision in others.items()
            if verdict not in (now, "", "pass")
        ),
        *(
            f"The earlier report {number} is missing or was altered."
            for number in sorted(history.lost)
        ),
    ]


def record_blocks(history: History) -> list[Block]:
    if not (latest := history.latest):
        return []
    record, calibration = latest.record, latest.record.calibration
    facts = {
        "Judged": f"{time_text(record.time)}, by {record.author}".removesuffix(", by "),
        "Software": record.software,
        "Calibration": calibration.name if calibration else "none is recorded",
        "Its last check": calibration and ("\n".join(calibration.last_checks) or "none"),
    }
    files = {calibration.name: calibration.sha256} if calibration else {}
    files |= record.recipe_files | record.nominals
    files |= record.data | {f"{latest.number}.json": latest.sha256}
    blocks = titled("Record", FactsBlock(known(facts)))
    if len(history.revisions) > 1:
        headings = ["Revision", "Report", "Time", "By", "Verdict", "Change"]
        blocks.append(TableBlock(headings, revision_rows(history), (5, *range(5))))
    return [*blocks, FactsBlock([*files.items()], kind="checksums"), TextBlock(PROVES)]


def revision_rows(history: History) -> list[TableRow]:
    """Drawing marks makes many. Then a run of one verdict and one author shares a row."""
    *earlier, latest = history.revisions
    runs = [[one] for one in earlier]
    if len(earlier) >= MOST_REVISIONS:
        alike = groupby(earlier, lambda one: (one.record.verdict, one.record.author))
        runs = [[*run] for _, run in alike]
    return [_row(run) for run in (*runs, [latest])]


def _row(run: list[Revision]) -> TableRow:
    first, last = run[0].record, run[-1].record
    revisions = "–".join(map(str, sorted({first.revision, last.revision})))
    change = f"{first.change} Then {len(run) - 1} more." if run[1:] else first.change
    cells = revisions, run[-1].number, time_text(last.time)[:16], last.author
    return TableRow.of([*cells, TableCell.of_verdict(last.verdict), change.strip()])
