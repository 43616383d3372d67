"""All that the sweep asks of a camera and of a focus drive.

Devices open in their constructor, raise DeviceError, and put a deadline on every wait. One thread
at a time uses a device. Drives know nothing of the user's limits: the rig enforces those.
"""

from threading import Event
from typing import Protocol

import numpy as np


class Camera(Protocol):
    identity: str
    """Maker, model and serial number: a calibration holds for one camera."""
    bit_depth: int
    """White is 2 ** bit_depth - 1."""
    exposure_ms: float | None
    gain_db: float | None
    """Reading gives the camera's own value, or None if it has no such control."""

    def expose(self) -> None:
        """Return once a frame that began after this call is exposed. The focus may then move."""

    def read_out(self) -> np.ndarray:
        """That frame, as the caller's own grey or RGB array of uint8 or uint16."""

    def close(self) -> None: ...


class FocusDrive(Protocol):
    unit: str
    resolution: float
    """The smallest move, in `unit`. Targets round to it."""
    referenced: bool
    """Whether position 0 is a known place: homed, zeroed, or kept by the device itself."""

    def position(self) -> float:
        """Read back from the device."""

    def move_to(self, position: float, cancel: Event | None = None) -> None:
        """Return at the true end of motion or, once `cancel` is set, stop the motor and return."""

    def home(self) -> None:
        """Find the reference. Raises InputError on a drive that has no homing."""

    def zero(self) -> None:
        """Call this place 0. Raises InputError on a drive whose scale is absolute."""

    def stop(self) -> None:
        """Halt any motion, keeping the position where the device can."""

    def close(self) -> None: ...
