"""`focusrange devices`"""

import click


@click.command("devices")
@click.option("--rig", metavar="RIG", help="Try this rig: take a frame and read the position.")
def command(rig: str | None) -> None:
    """List cameras, producers and serial ports, or try a rig. Nothing moves."""
    from focusrange.api.check_rig import check_rig
    from focusrange.api.devices import list_devices
    from focusrange.errors import DeviceError

    findings = list_devices() if rig is None else check_rig(rig)
    for finding in findings:
        click.echo(finding.topic)
        for line in finding.details:
            click.echo(f"    {line}")
        if finding.problem:  # a rig's problems are errors, and are spelt out as such below
            click.echo(f"  ! {finding.problem if rig is None else 'Failed.'}")
    if rig is not None and (failed := [finding for finding in findings if finding.problem]):
        raise DeviceError("\n".join(f"{finding.topic}: {finding.problem}" for finding in failed))
