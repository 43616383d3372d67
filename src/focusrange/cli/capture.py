"""`focusrange capture`"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

import click

from focusrange.cli.rig_option import moving, rig_option
from focusrange.errors import FocusrangeError

if TYPE_CHECKING:
    from focusrange.processing.result import Result
    from focusrange.rig.settings import RigSettings

    Outcome = tuple[Result | None, list[str], str]
    """The result, the capture's own warnings, and a line that says what was stored."""


@click.command("capture")
@rig_option
@click.option("-o", "--output", required=True, metavar="SCAN", help="A new folder for the scan.")
@click.option("--frames", type=int, metavar="N", help="How many frames to take.")
@click.option("--start", type=float, metavar="POSITION", help="One end, in the drive's unit.")
@click.option("--stop", type=float, metavar="POSITION", help="The other end.")
@click.option("--near", "near_mm", type=float, metavar="MM", help="The nearest distance to cover.")
@click.option("--far", "far_mm", type=float, metavar="MM", help="The farthest. It may be inf.")
@click.option("--calibration", metavar="FILE", help="For --process, and for --near and --far.")
@click.option("--auto", is_flag=True, help="Find the ends and exposures, whatever [sweep] says.")
@click.option("--adaptive", is_flag=True, help="Spend the frames where a coarse pass finds things.")
@click.option("--average", type=int, metavar="N", help="Exposures to average into each frame.")
@click.option(
    "--light", "lights", multiple=True, metavar="NAME", help="A pattern of [light]. Repeatable."
)
@click.option(
    "--exposure",
    "exposures_ms",
    type=float,
    multiple=True,
    metavar="MS",
    help="An exposure to take at each position. Repeatable.",
)
@click.option(
    "--area",
    "corners",
    type=float,
    nargs=4,
    metavar="X0 Y0 X1 Y1",
    help="Scan overlapping tiles between two positions of the XY stage, in its unit.",
)
@click.option("--overlap", type=float, metavar="SHARE", help="Of neighbouring tiles. [0.2]")
@click.option("--objective", metavar="NAME", help="Which of the rig's objectives is in place.")
@click.option("--preset", metavar="NAME", help="A sweep and an exposure from the rig file.")
@click.option("--sample", default="", metavar="NAME", help="Stored with the scan.")
@click.option("--notes", default="", metavar="TEXT", help="Stored with the scan.")
@click.option("--operator", default="", metavar="NAME", help="Stored with the scan.")
@click.option("--resume", is_flag=True, help="Finish a scan that was cut short.")
@click.option("--process", is_flag=True, help="Also write the result, to SCAN/result.")
@click.option(
    "--direction",
    type=click.Choice(["near-to-far", "far-to-near"]),
    help="For --process: how the focus runs as the position rises.",
)
@click.option("--recipe", metavar="FILE", help="Also measure the result, and judge it.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
def command(rig: str, output: str, quiet: bool, **options: Any) -> int:
    """Sweep the focus and store the frames.

    What no option gives comes from the rig file. If neither gives the ends, a coarse pass finds
    them, and the exposures.
    """
    from focusrange.cli.progress_bar import progress_bar
    from focusrange.rig.area import is_area
    from focusrange.rig.rig_file import load_rig_file

    settings = load_rig_file(rig)
    options = {name: value for name, value in options.items() if value is not None}
    tiled = "corners" in options or (options["resume"] and is_area(output))
    if tiled and options.keys() & {"near_mm", "far_mm"}:
        raise click.UsageError("With --area, give the ends as --start and --stop.")
    if "overlap" in options and not tiled:
        raise click.UsageError("--overlap needs --area.")
    status = 0

    def tell(result: "Result") -> None:
        nonlocal status
        showing_progress.close()
        status = _announce(result)

    with moving(), _telling_how_to_resume(), ExitStack() as showing_progress:
        options["progress"] = showing_progress.enter_context(progress_bar(quiet))
        take = _take_area if tiled else _take_scan
        result, warnings, summary = take(settings, output, on_result=tell, **options)
    _warn([] if result else warnings)
    click.echo(summary)
    if result:
        click.echo(f"Report: {Path(output, 'result', 'report.html')}")
    return status


def _announce(result: "Result") -> int:
    """Print the warnings and any verdict, and return the exit status that it calls for."""
    from focusrange.cli.measure import announce

    _warn(result.warnings)
    return announce([result.inspection], quiet=False) if result.inspection else 0


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


def _take_scan(settings: "RigSettings", output: str, **options: Any) -> "Outcome":
    from focusrange.api.capture import capture

    done = _set_by_enter() if settings.by_hand else None
    scan = capture(settings, output, done=done, **options)
    return scan.result, scan.manifest.warnings, f"{len(scan.manifest.frames)} frames in {output}"


def _take_area(settings: "RigSettings", output: str, **options: Any) -> "Outcome":
    from focusrange.api.area import capture_area
    from focusrange.rig.scan import open_scan

    area = capture_area(settings, output, **options)
    tiles = area.tiles
    warnings = [f"{one.name}: {text}" for one in tiles for text in open_scan(one).manifest.warnings]
    return area.result, warnings, f"{len(tiles)} tiles in {output}"


def _set_by_enter() -> Event:
    click.echo("Turn the focus slowly through the whole sample, and then press Enter.", err=True)
    done = Event()

    def wait() -> None:
        if os.read(0, 1):  # unbuffered: a thread that waits in a buffered read aborts the exit
            done.set()

    Thread(target=wait, daemon=True).start()
    return done


@contextmanager
def _telling_how_to_resume() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if (notes := getattr(error, "__notes__", None)) and " are kept in " in notes[-1]:
            notes[-1] += " Add --resume to finish."
            if isinstance(error, OSError):  # its own text has no room for the notes
                raise FocusrangeError("\n".join([str(error), *notes])) from error
        raise
