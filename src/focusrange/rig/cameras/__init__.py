"""Real cameras. Each driver loads only when it is asked for."""

from importlib import import_module

from focusrange.rig.cameras.settings import BaseCameraSettings, CameraSettings
from focusrange.rig.protocols import Camera, Log, no_log

__all__ = ["BaseCameraSettings", "CameraSettings", "open_camera"]


def open_camera(settings: CameraSettings, log: Log = no_log) -> Camera:
    """Connect, and hold the exposure and the gain still until the camera is closed."""
    module = import_module(f"{__name__}.{settings.kind}")
    return getattr(module, f"{settings.kind.capitalize()}Camera")(settings, log)
