"""`focusrange capture`"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from focusrange.cli.rig_option import rig_option, stop_on_terminate
from focusrange.errors import FocusrangeError


@click.command("capture")
@rig_option
@click.option("-o", "--output", required=True, metavar="SCAN", help="A new folder for the scan.")
@click.option("--frames", type=int, metavar="N", help="How many frames to take.")
@click.option("--start", type=float, metavar="POSITION", help="One end, in the drive's unit.")
@click.option("--stop", type=float, metavar="POSITION", help="The other end.")
@click.option("--near", "near_mm", type=float, metavar="MM", help="The nearest distance to cover.")
@click.option("--far", "far_mm", type=float, metavar="MM", help="The farthest. It may be inf.")
@click.option("--calibration", metavar="FILE", help="For --near and --far, and for depth in mm.")
@click.option("--adaptive", is_flag=True, help="Spend the frames where a coarse pass finds things.")
@click.option("--average", type=int, metavar="N", help="Exposures to average into each frame.")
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
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
def command(rig: str, output: str, quiet: bool, **options: Any) -> None:
    """Sweep the focus and store the frames.

    What no option gives comes from the rig file.
    """
    from focusrange.api.capture import capture
    from focusrange.cli.progress_bar import progress_bar

    stop_on_terminate()
    with _telling_how_to_resume(), progress_bar(quiet) as progress:
        scan = capture(rig, output, progress=progress, **options)
    for warning in (scan.result or scan.manifest).warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(f"{len(scan.manifest.frames)} frames in {scan.folder}")
    if scan.result:
        click.echo(f"Report: {scan.folder / 'result' / 'report.html'}")


@contextmanager
def _telling_how_to_resume() -> Iterator[None]:
    try:
        yield
    except (FocusrangeError, KeyboardInterrupt) as error:
        if kept := getattr(error, "__notes__", None):
            advice = f"{kept[-1]} Add --resume to finish."
            if isinstance(error, KeyboardInterrupt):
                click.echo(advice, err=True)
            error.args = (f"{error}\n{advice}",)
        raise
