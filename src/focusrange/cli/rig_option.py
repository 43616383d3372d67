"""What the commands that move a rig share."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from focusrange.errors import FocusrangeError

rig_option = click.option(
    "--rig",
    required=True,
    metavar="RIG",
    help="A rig file, or the name of a shipped one such as simulator.",
)


@contextmanager
def moving() -> Iterator[None]:
    """Around whatever moves a motor. What the rig noted on an error is shown with it."""
    stop_on_terminate()
    try:
        yield
    except (FocusrangeError, KeyboardInterrupt) as error:
        notes = getattr(error, "__notes__", [])
        if notes and isinstance(error, KeyboardInterrupt):
            click.echo("\n".join(notes), err=True)
        elif notes:
            error.args = ("\n".join([str(error), *notes]),)
        raise


def stop_on_terminate() -> None:
    """Treat a polite kill or a closed terminal as Ctrl-C, so that the motor is stopped."""
    if threading.current_thread() is threading.main_thread():
        for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
                signal.signal(number, signal.default_int_handler)
