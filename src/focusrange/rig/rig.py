"""A camera and a focus drive, with the rules that hold whatever their kind."""

import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from threading import Event
from typing import Self

import numpy as np

from focusrange.errors import DeviceError, InputError
from focusrange.rig.cameras import open_camera
from focusrange.rig.drives import open_drive
from focusrange.rig.protocols import Camera, FocusDrive
from focusrange.rig.rig_file import RigSettings
from focusrange.rig.simulator.camera import SimulatedCamera, SimulatedCameraSettings
from focusrange.rig.simulator.drive import SimulatedDrive, SimulatedFocusSettings
from focusrange.rig.simulator.optics import Optics
from focusrange.rig.traffic import TrafficLog

DEFAULT_BACKLASH = 0.01
"""As a share of the span between the limits."""


class Rig:
    """No move leaves the limits, and every position is approached from below.

    Making one moves nothing. The camera opens on first use, so the focus can be set without it.
    A `camera` or a `drive` that is passed in stands in for the one that the settings name.
    """

    def __init__(
        self, settings: RigSettings, camera: Camera | None = None, drive: FocusDrive | None = None
    ) -> None:
        self.settings = settings
        self.log = TrafficLog()
        self._camera = camera
        self._risen_to: float | None = None
        """Where the drive rests with its slack taken up, if it does."""
        with ExitStack() as on_failure:
            on_failure.callback(self._close_camera)
            self.drive = drive or self._open_drive()
            on_failure.pop_all()
        self._open = True

    @property
    def camera(self) -> Camera:
        if self._camera is None:
            self._camera = self._open_camera()
        return self._camera

    @property
    def simulator(self) -> SimulatedCamera | None:
        """The camera, if it is simulated: it changes its scene on request, and gives its truth."""
        return self.camera if isinstance(self.camera, SimulatedCamera) else None

    @property
    def referenced(self) -> bool:
        return self.drive.referenced

    @property
    def backlash(self) -> float:
        focus = self.settings.focus
        low, high = focus.limits
        return DEFAULT_BACKLASH * (high - low) if focus.backlash is None else focus.backlash

    def position(self) -> float:
        position = self.drive.position()
        if self._risen_to is not None and abs(position - self._risen_to) > self.backlash / 2:
            self._risen_to = None  # someone has turned the knob
        return position

    def reachable(self, position: float) -> float:
        """The nearest place at which the drive can stop. Outside the limits it is an InputError."""
        self.settings.require_within_limits(position)
        low, high = self.settings.focus.limits
        step = self.drive.resolution
        lowest, highest = math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6)
        if lowest > highest:
            raise InputError(f"The drive moves in steps of {step:g}. Widen its `limits`.")
        steps = min(max(round(position / step), lowest), highest)
        return min(max(float(f"{steps * step:.12g}"), low), high)

    def move_to(self, position: float, cancel: Event | None = None) -> float:
        """Move, settle, and return the position that the drive reads back."""
        target, cancel = self.reachable(position), cancel or Event()
        risen_to, self._risen_to = self._risen_to, None
        if risen_to is None or target < risen_to:
            run_up = self.reachable(max(target - self.backlash, self.settings.focus.limits[0]))
            if run_up < min(target, self.drive.position()):
                self.drive.move_to(run_up, cancel)
        if not cancel.is_set():
            self.drive.move_to(target, cancel)
        if not cancel.wait(self.settings.focus.settle_ms / 1000):
            self._risen_to = target
        return self.drive.position()

    def return_to(self, origin: float, cancel: Event | None = None) -> None:
        """Go back to where the drive was found, unless that was outside the limits."""
        if self.settings.within_limits(origin) and not (cancel and cancel.is_set()):
            self.move_to(origin, cancel)

    def home(self, cancel: Event | None = None) -> None:
        self._risen_to = None
        self.drive.home(cancel)

    def zero(self, position: float = 0.0) -> None:
        """Call this place `position`."""
        self._risen_to = None
        self.drive.zero(position)

    def stop(self) -> None:
        """Halt the motor if the drive still listens. What made us stop is the error to report."""
        self._risen_to = None
        with suppress(DeviceError):
            self.drive.stop()

    def grab(self, average: int = 1, when_exposed: Callable[[], None] | None = None) -> np.ndarray:
        """The mean of frames that are exposed after this call.

        `when_exposed` is called before the last is read out, and may start the next move.
        """
        total = sum(self.grab().astype(np.uint32) for _ in range(average - 1))
        self.camera.expose()
        if when_exposed:
            when_exposed()
        image = self.camera.read_out()
        return np.rint((total + image) / average).astype(image.dtype) if average > 1 else image

    def close(self) -> None:
        if self._open:
            self._open = False
            try:
                self.drive.close()
            finally:
                self._close_camera()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_drive(self) -> FocusDrive:
        focus = self.settings.focus
        if isinstance(focus, SimulatedFocusSettings):
            return SimulatedDrive(focus, self.log)
        inside_camera = focus.kind == self.settings.camera.kind == "genicam"
        return open_drive(focus, self.log, self.camera if inside_camera else None)

    def _open_camera(self) -> Camera:
        settings = self.settings
        if not isinstance(settings.camera, SimulatedCameraSettings):
            return open_camera(settings.camera, self.log)
        optics = Optics.of(settings.simulator, settings.lens, settings.focus.limits)
        drive = self.drive
        lens_position = drive.lens_position if isinstance(drive, SimulatedDrive) else drive.position
        return SimulatedCamera(settings.camera, optics, lens_position, self.log)

    def _close_camera(self) -> None:
        if self._camera is not None:
            self._camera.close()
