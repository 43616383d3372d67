"""A camera, a focus drive and perhaps an XY stage, opened together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from threading import Event
from typing import Self

import numpy as np
from msgspec.structs import replace

from focusrange.errors import FocusrangeError, InputError
from focusrange.rig.axis import Axis
from focusrange.rig.cameras import open_camera
from focusrange.rig.drives import open_drive
from focusrange.rig.drives.manual import NO_DRIVE
from focusrange.rig.lens import Lens
from focusrange.rig.lighting import Lighting
from focusrange.rig.lights import open_light
from focusrange.rig.lights.light import Light
from focusrange.rig.protocols import Camera, FocusDrive
from focusrange.rig.settings import RigSettings
from focusrange.rig.simulator.camera import SimulatedCamera, SimulatedCameraSettings
from focusrange.rig.simulator.drive import SimulatedDrive, SimulatedFocusSettings, simulated_hand
from focusrange.rig.simulator.standards import SimulatedStandard, StandardKind
from focusrange.rig.stage_opening import open_stage
from focusrange.rig.stages.stage import Stage
from focusrange.rig.traffic import TrafficLog

_AS_IT_IS = Lighting()


class Rig(Axis):
    """Its own positions and moves are those of the focus.

    Making one moves nothing. The camera and the stage open on first use, so the focus can be set
    without them. A `camera` or a `drive` that is passed in stands in for the settings' own.
    """

    def __init__(
        self, settings: RigSettings, camera: Camera | None = None, drive: FocusDrive | None = None
    ) -> None:
        self.settings, self._own_sweep = settings, settings.sweep
        self.log = TrafficLog()
        self._camera = camera
        with ExitStack() as devices:
            if camera:
                devices.callback(camera.close)
            self._devices = devices
            super().__init__("focus", drive or self._open_drive(), settings.focus)
            devices.callback(self.drive.close)
            self._devices = devices.pop_all()

    @property
    def camera(self) -> Camera:
        if self._camera is None:
            self._camera = self._open_camera()
            self._devices.callback(self._camera.close)
        return self._camera

    @cached_property
    def stage(self) -> Stage | None:
        """The XY stage, if the rig has one."""
        if self.settings.stage is None:
            return None
        stage = open_stage(self.settings, self.drive, self.log)
        self._devices.callback(stage.close)
        return stage

    @cached_property
    def light(self) -> Light | None:
        """If the rig has one. Closing the rig leaves it as it was found."""
        if self.settings.light is None:
            return None
        light = open_light(self.settings.light, self.log, self.camera)
        self._devices.callback(light.close)
        return light

    def illuminate(self, lighting: Lighting = _AS_IT_IS) -> None:
        """With no pattern on yet, the rig file's first comes on."""
        if self.light and self.settings.light:
            first = next(iter(self.settings.light.patterns))
            self.light.show(lighting.pattern or self.light.pattern or first)
        if lighting.exposure_ms and lighting.exposure_ms != self.camera.exposure_ms:
            self.camera.exposure_ms = lighting.exposure_ms

    @contextmanager
    def keeping_lighting(self) -> Iterator[None]:
        """The pattern and the exposure come back, as far as their devices still listen."""
        self.illuminate()
        pattern, exposure_ms = self.light and self.light.pattern, self.camera.exposure_ms
        try:
            yield
        finally:
            if self.light and pattern:
                with suppress(FocusrangeError):
                    self.light.show(pattern)
            with suppress(FocusrangeError):
                self.illuminate(Lighting(exposure_ms=exposure_ms))

    def require_stage(self) -> Stage:
        if self.stage is None:
            raise InputError("This rig has no XY stage. Add a [stage] table to its rig file.")
        return self.stage

    @property
    def simulator(self) -> SimulatedCamera | None:
        """The camera, if it is simulated: it changes its scene on request, and gives its truth."""
        return self.camera if isinstance(self.camera, SimulatedCamera) else None

    @property
    def region(self) -> tuple[int, int, int, int] | None:
        """The part of the sensor in use, as left, top, width and height, where the camera tells."""
        return self.camera.view.region

    @property
    def lens(self) -> Lens:
        """As it is now: the rig file's, with the objective in place and what the camera reports."""
        return self.settings.checked_lens(self.camera.view)

    @property
    def travel(self) -> tuple[float | None, bool | None]:
        """`RigSettings.travel`, with the direction that the drive itself knows."""
        mm_per_unit, farther = self.settings.travel
        return mm_per_unit, getattr(self.drive, "near_first", None) if farther is None else farther

    def use(self, objective: str | None = None, preset: str | None = None) -> None:
        """Say which objective is in place, or take a preset's sweep and exposure. Nothing moves."""
        # One preset must not inherit from the one before it.
        plain = replace(self.settings, sweep=self._own_sweep) if preset else self.settings
        settings = plain.using(objective, preset)
        if preset:
            chosen = settings.preset(preset)
            if chosen.exposure_ms is not None:
                self.camera.exposure_ms = chosen.exposure_ms
            if chosen.gain_db is not None:
                self.camera.gain_db = chosen.gain_db
        if settings.lens != self.settings.lens and isinstance(self._camera, SimulatedCamera):
            self._camera.change_optics(settings.simulated_optics)
        self.settings = settings
        if preset and chosen.standard:
            self.place_standard(chosen.standard, placing=settings.presets.index(chosen))
        elif preset and isinstance(self._camera, SimulatedCamera) and self._camera.standard:
            self._camera.show(None)

    def place_standard(
        self, kind: StandardKind, positions: Sequence[float] = (), placing: int | None = None
    ) -> SimulatedStandard:
        """Put a flat, a grid or a step under a simulated camera, until `simulator.show(None)`.

        It suits the sweep over `positions`, as the drive now counts: by default the rig's own.
        It lies in another way each time, unless the number `placing` is the same.
        """
        if self.simulator is None:
            raise InputError(f"This camera is real, so put the {kind} under it yourself.")
        if not len(positions):
            positions = self.settings.even_sweep(position=self.position())
        drive = self.drive
        ahead = drive.lens_position() - drive.position() if isinstance(drive, SimulatedDrive) else 0
        ends = min(positions) + ahead, max(positions) + ahead
        return self.simulator.place_standard(kind, ends, placing)

    def home(self, cancel: Event | None = None) -> None:
        if self.settings.stage and self.settings.stage.kind in ("grbl", "marlin"):
            self.require_stage()  # homing may move its axes too, which must be open to learn of it
        super().home(cancel)

    def reference_on_connect(self) -> None:
        """Home or zero the focus, if the rig file asks for that."""
        if self.settings.focus.home_on_connect:
            self.home()
        elif self.settings.focus.zero_on_connect and (self.interlock() or not self.referenced):
            self.zero()

    def grab(self, average: int = 1, when_exposed: Callable[[], None] | None = None) -> np.ndarray:
        """The mean of frames that are exposed after this call.

        `when_exposed` is called before the last is read out, and may start the next move.
        """
        self.illuminate()
        total = sum(self.grab().astype(np.uint32) for _ in range(average - 1))
        self.camera.expose()
        if when_exposed:
            when_exposed()
        image = self.camera.read_out()
        return np.rint((total + image) / average).astype(image.dtype) if average > 1 else image

    def preview(self) -> tuple[np.ndarray, int]:
        """A frame to look at, and its bit depth. A photo camera's comes from its live view, which
        is smaller than its photographs, and spares its shutter."""
        if live_view := getattr(self.camera, "live_view", None):
            self.illuminate()
            return live_view(), 8
        return self.grab(), self.camera.bit_depth

    def close(self) -> None:
        self._devices.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _refusal_to_move(self) -> FocusrangeError | None:
        return InputError(NO_DRIVE) if self.settings.by_hand else super()._refusal_to_move()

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
        drive, stage = self.drive, self.stage
        lens_position = drive.lens_position if isinstance(drive, SimulatedDrive) else drive.position
        if settings.by_hand:
            lens_position = simulated_hand(settings.sweep.start, settings.sweep.stop, self.limits)
        camera = SimulatedCamera(
            settings.camera, settings.simulated_optics, lens_position, self.log
        )
        if stage:
            camera.looks_at_mm = getattr(stage, "looks_at_mm", stage.position_mm)
        return camera
