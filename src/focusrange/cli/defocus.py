"""`focusrange defocus`"""

from pathlib import Path
from typing import Literal

import click

PATH = click.Path(path_type=Path, readable=False)
images_argument = click.argument("images", metavar="IMAGE...", nargs=-1, required=True, type=PATH)
method_option = click.option(
    "--method",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="paper: Tai and Brown (2009).",
)


@click.command("defocus")
@images_argument
@click.option("-o", "--output", metavar="DIR", required=True, type=PATH, help="The result folder.")
@method_option
@click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
def command(
    images: tuple[Path, ...], output: Path, method: Literal["default", "paper"], quiet: bool
) -> int:
    """Map one image's blur, find what is in focus, and deblur.

    Several images go to DIR/<stem>/.
    """
    from focusrange.api.defocus import DefocusOutcome, defocus, defocus_many
    from focusrange.cli.progress_bar import progress_bar

    with progress_bar(quiet) as progress:
        if len(images) == 1:
            result = defocus(images[0], output, method=method, progress=progress)
            outcomes = [DefocusOutcome(images[0], output, result.summary)]
        else:
            outcomes = defocus_many(images, output, method=method, progress=progress)
    for one in outcomes:
        if one.error:
            click.echo(f"focusrange: {one.error}", err=True)
        elif not quiet:
            report = click.format_filename(one.output / "report.html")
            click.echo(f"{click.format_filename(one.path)}: {one.summary}. See {report}")
    return 2 if any(one.error for one in outcomes) else 0
