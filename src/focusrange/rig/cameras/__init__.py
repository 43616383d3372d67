"""Real cameras. Each driver loads only when it is asked for."""

from focusrange.rig.cameras.settings import BaseCameraSettings, CameraSettings, GenicamSettings
from focusrange.rig.protocols import Camera, Log, no_log

__all__ = ["BaseCameraSettings", "CameraSettings", "open_camera"]


def open_camera(settings: CameraSettings, log: Log = no_log) -> Camera:
    """Connect, and hold exposure, gain and white balance still until the camera is closed."""
    if isinstance(settings, GenicamSettings):
        from focusrange.rig.cameras.genicam import GenicamCamera

        return GenicamCamera(settings, log)
    from focusrange.rig.cameras.opencv import OpencvCamera

    return OpencvCamera(settings, log)
