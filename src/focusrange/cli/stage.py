"""`focusrange stage`"""

import click

from focusrange.cli.rig_option import moving, rig_option

StagePosition = tuple[float, float]


@click.command("stage")
@rig_option
@click.option("--home", is_flag=True, help="Find the stage's reference.")
@click.option("--move", type=float, nargs=2, metavar="X Y", help="Go there, in the stage's unit.")
@click.option("--zero", is_flag=True, help="Call this place 0, 0.")
@click.option("--at", type=float, nargs=2, metavar="X Y", help="What --zero calls it instead.")
def command(
    rig: str, home: bool, move: StagePosition | None, zero: bool, at: StagePosition | None
) -> None:
    """Print the XY stage's position, or home, move or zero it.

    Several options act in the order in which they are listed here.
    """
    if at and not zero:
        raise click.UsageError("--at needs --zero.")

    from focusrange.api.connection import open_rig

    with moving(), open_rig(rig, camera=False, home=False) as opened:
        stage = opened.require_stage()
        if move:
            stage.reachable(*move)
        if home or (opened.settings.stage and opened.settings.stage.home_on_connect):
            stage.home()
        if move:
            stage.move_to(*move)
        if zero:
            stage.zero(*at or ())
        x, y = stage.position()
        click.echo(f"{x:.10g} {y:.10g} {stage.unit}")
        if cause := stage.interlock():
            click.echo(cause, err=True)
        elif not stage.referenced:
            click.echo("The position is not referenced. Use --home or --zero.", err=True)
