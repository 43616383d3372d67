"""Real focus drives. The module that is named after a kind holds its driver, as `Drive`."""

from importlib import import_module

from focusrange.rig.drives.settings import DriveSettings, FocusSettings, GenicamFocusSettings
from focusrange.rig.protocols import Camera, FocusDrive, Log, no_log

__all__ = ["DriveSettings", "FocusSettings", "open_drive"]


def open_drive(
    settings: DriveSettings, log: Log = no_log, camera: Camera | None = None
) -> FocusDrive:
    """Connect without moving anything. A drive inside the camera shares that camera's link."""
    driver = import_module(f"{__name__}.{settings.kind}").Drive
    if isinstance(settings, GenicamFocusSettings):
        return driver(settings, log, camera)
    return driver(settings, log)
