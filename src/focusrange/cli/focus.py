"""`focusrange focus`"""

import click

from focusrange.cli.rig_option import moving, rig_option


@click.command("focus")
@rig_option
@click.option("--home", is_flag=True, help="Find the drive's reference.")
@click.option("--move", type=float, metavar="POSITION", help="Go there, in the drive's unit.")
@click.option("--auto", is_flag=True, help="Go to where the picture's middle is sharpest.")
@click.option(
    "--region",
    type=int,
    nargs=4,
    metavar="LEFT TOP WIDTH HEIGHT",
    help="What --auto focuses on instead, in pixels.",
)
@click.option("--zero", is_flag=True, help="Call this place 0.")
@click.option("--at", type=float, metavar="POSITION", help="What --zero calls it instead.")
def command(
    rig: str,
    home: bool,
    move: float | None,
    auto: bool,
    region: tuple[int, int, int, int] | None,
    zero: bool,
    at: float | None,
) -> None:
    """Print the drive's position, or home, move or zero it.

    Several options act in the order in which they are listed here.
    """
    if region and not auto:
        raise click.UsageError("--region needs --auto.")
    if at is not None and not zero:
        raise click.UsageError("--at needs --zero.")
    if auto and move is not None:
        raise click.UsageError("Give either --move or --auto.")

    from focusrange.api.connection import autofocus, open_rig
    from focusrange.cli.progress_bar import progress_bar

    with moving(), open_rig(rig, camera=auto, home=False) as opened:
        if opened.settings.by_hand:
            raise click.UsageError(f"{rig} has no [focus] table, so it is focused by hand.")
        if move is not None:
            opened.reachable(move)
        if home:
            opened.home()
        else:
            opened.reference_on_connect()
        if move is not None:
            opened.move_to(move)
        if auto:
            with progress_bar() as progress:
                autofocus(opened, region, progress=progress)
        if zero:
            opened.zero(at or 0.0)
        click.echo(f"{opened.position():.10g} {opened.drive.unit}")
        if cause := opened.interlock():
            click.echo(cause, err=True)
        elif not opened.referenced:
            click.echo("The position is not referenced. Use --home or --zero.", err=True)
        elif (home or zero) and getattr(opened.drive, "restarts_on_open", False):
            click.echo(
                "This controller restarts when its port opens, and will lose this reference. "
                "It then refuses to move, so set home_on_connect or stays_put in the rig file.",
                err=True,
            )
