"""`focusrange rank`"""

from pathlib import Path
from typing import Literal

import click

from focusrange.cli.defocus import images_argument, method_option


@click.command("rank")
@images_argument
@method_option
def command(images: tuple[Path, ...], method: Literal["default", "paper"]) -> int:
    """List images from the sharpest to the most blurred.

    Each line holds a score, a tab and a path. Twice the blur gives half the score.
    """
    from focusrange.api.rank import rank
    from focusrange.processing.defocus.result import NOTHING

    ranking = rank(images, method=method)
    for score, path, error in ranking:
        if error:
            click.echo(f"focusrange: {error}", err=True)
        else:
            shown = NOTHING if score is None else f"{score:.4f}"
            click.echo(f"{shown}\t{click.format_filename(path)}")
    return 2 if any(one.error for one in ranking) else 0
