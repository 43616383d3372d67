"""`focusrange gui`"""

import click


@click.command("gui")
@click.argument("path", required=False, type=click.Path(exists=True))
@click.option("--rig", metavar="RIG", help="Connect to a rig file, or to a shipped one by name.")
def command(path: str | None, rig: str | None) -> int:
    """Open the viewer.

    PATH is a scan, a stack, a result or a single image.
    """
    from focusrange.gui.app.launch import launch

    return launch(path, rig)
