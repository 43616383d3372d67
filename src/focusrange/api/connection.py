"""Open a rig, and focus it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Event

from focusrange.api.jobs import PathLike
from focusrange.progress import Progress, silent
from focusrange.rig.capture.autofocus import Region, find_focus
from focusrange.rig.rig import Rig
from focusrange.rig.rig_file import load_rig_file
from focusrange.rig.settings import RigSettings

RigSource = PathLike | RigSettings


def open_rig(rig: RigSource, *, camera: bool = True, home: bool = True) -> Rig:
    """Connect to a rig, given its file, the name of a shipped one, or its settings.

    Close it afterwards, or use it in a `with` block. With `camera=False` the camera opens only on
    first use. `home=False` overrules a rig file that asks for homing or zeroing on connection.
    """
    settings = settings_of(rig)
    with ExitStack() as on_failure:
        opened = on_failure.enter_context(Rig(settings))
        if camera:
            opened.log(f"camera: {opened.camera.identity}")
        if home:
            opened.reference_on_connect()
        if home and settings.stage and settings.stage.home_on_connect and opened.stage:
            opened.stage.home()
        on_failure.pop_all()
    return opened


def autofocus(
    rig: Rig | RigSource,
    region: Region | None = None,
    *,
    progress: Progress = silent,
    cancel: Event | None = None,
) -> float | None:
    """Move to where a region is sharpest, and return that position, or None if cancelled.

    The region is left, top, width and height in pixels, and by default the picture's middle.
    """
    with connected(rig) as opened:
        return find_focus(opened, region, progress, cancel)


def settings_of(rig: Rig | RigSource) -> RigSettings:
    if isinstance(rig, Rig):
        return rig.settings
    return rig if isinstance(rig, RigSettings) else load_rig_file(rig)


@contextmanager
def connected(rig: Rig | RigSource) -> Iterator[Rig]:
    """A rig that the caller opened stays open."""
    if isinstance(rig, Rig):
        yield rig
    else:
        with open_rig(rig) as opened:
            yield opened
