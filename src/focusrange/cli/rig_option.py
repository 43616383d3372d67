"""What the commands that move a rig share."""

import signal
import threading

import click

rig_option = click.option(
    "--rig",
    required=True,
    metavar="RIG",
    help="A rig file, or the name of a shipped one such as simulator.",
)


def stop_on_terminate() -> None:
    """Treat a polite kill or a closed terminal as Ctrl-C, so that the motor is stopped."""
    if threading.current_thread() is threading.main_thread():
        for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
                signal.signal(number, signal.default_int_handler)
