"""`focusrange measure`"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from focusrange.processing.inspection.readings import Inspection

PATH = click.Path(path_type=Path, readable=False)
NOT_PASSED = 3


@click.command("measure")
@click.argument("results", metavar="RESULT...", nargs=-1, required=True, type=PATH)
@click.option(
    "--recipe",
    metavar="FILE",
    type=PATH,
    help="The measurements and their limits, or a result that has marks. "
    "By default, each result's own marks.",
)
@click.option("-o", "--output", metavar="DIR", type=PATH, help="For the tables and the reports.")
@click.option("--pdf", is_flag=True, help="Also write each report as PDF.")
@click.option("--lab", metavar="FILE", type=PATH, help="The lab's name and logo, for the reports.")
@click.option("--operator", metavar="NAME", default="", help="Who judges, for the record.")
@click.option("--report-number", metavar="TEXT", default="", help="The lab's own, for the report.")
@click.option("--budget", is_flag=True, help="Also list the terms of each ±.")
@click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors.")
def command(
    results: tuple[Path, ...],
    recipe: Path | None,
    output: Path | None,
    pdf: bool,
    lab: Path | None,
    operator: str,
    report_number: str,
    budget: bool,
    quiet: bool,
) -> int:
    """Take a recipe's measurements on each result, and judge them.

    A RESULT may be another instrument's X3P file.
    The exit status is 3 if a measurement failed or is unsure.
    """
    from focusrange.api.measure import measure
    from focusrange.cli.progress_bar import progress_bar

    with progress_bar(quiet or len(results) == 1) as progress:
        inspections = measure(
            results,
            recipe,
            output,
            pdf=pdf,
            lab=lab,
            operator=operator,
            report_number=report_number,
            progress=progress,
        )
    status = announce(inspections, quiet)
    if budget:
        click.echo(_budgets(inspections))
    if output and not quiet:
        click.echo(
            f"See {click.format_filename(output / ('report.pdf' if pdf else 'report.html'))}"
        )
    return status


def announce(inspections: "Sequence[Inspection]", quiet: bool) -> int:
    """Print the values and the verdicts, and return the exit status that they call for."""
    for note in sorted({note for part in inspections for note in part.notes}):
        click.echo(f"warning: {note}", err=True)
    for part in inspections:
        if part.refusal:
            click.echo(f"focusrange: {part.sample}: {part.refusal}", err=True)
        for reading in () if part.refusal else part.readings:
            if reading.note:
                click.echo(f"note: {part.sample}: {reading.name}: {reading.note}", err=True)
    if not quiet and len(inspections) > 1:
        click.echo(_batch(inspections))
    elif not quiet and inspections and not inspections[0].refusal:
        click.echo(_part(inspections[0]))
    if any(part.refusal for part in inspections):
        return 2
    return NOT_PASSED if any(part.verdict in ("fail", "unsure") for part in inspections) else 0


def _part(part: "Inspection") -> str:
    from focusrange.io.reports.numbers import limits_text, reading_text

    rows = [[one.name, reading_text(one), limits_text(one), one.verdict] for one in part.readings]
    table = aligned([["Measurement", "Value", "Limits", "Verdict"], *rows])
    return f"{table}\n\n{part.sample}: {part.verdict.upper()}" if part.verdict else table


def _budgets(parts: "Sequence[Inspection]") -> str:
    from focusrange.io.reports.numbers import budget_text

    rows = [[part.sample, one.name, budget_text(one)] for part in parts for one in part.readings]
    return "\n" + aligned([["Sample", "Measurement", "Terms of the ±"], *rows])


def _batch(parts: "Sequence[Inspection]") -> str:
    from focusrange.io.reports.batch_report import batch_tally, findings, statistics_rows
    from focusrange.processing.inspection.capability import batch_statistics

    rows = [[one.sample, "refused" if one.refusal else one.verdict, findings(one)] for one in parts]
    tables = [["Sample", "Verdict", "Not passed"], *rows], statistics_rows(batch_statistics(parts))
    return "\n\n".join([*map(aligned, tables), batch_tally(parts)])


def aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return table.replace("\u202f", " ")  # few terminals have the thin space
