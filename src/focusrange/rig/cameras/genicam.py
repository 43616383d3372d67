"""A GenICam camera, whose every frame is exposed after it was asked for."""

from contextlib import ExitStack, suppress
from math import inf, isclose
from time import monotonic, sleep
from typing import Any

import numpy as np

from focusrange.errors import DeviceError, FocusrangeError, InputError
from focusrange.rig.cameras.device import GenicamDevice
from focusrange.rig.cameras.pixels import RawFrame, decode
from focusrange.rig.cameras.settings import GenicamSettings
from focusrange.rig.protocols import Log, View

_AUTOMATIC = ("ExposureAuto", "GainAuto", "BalanceWhiteAuto", "BlackLevelAuto", "FocusAuto")
_TRIGGER_ATTEMPTS = 3
_LOST_TRIGGER_S = 1.0


class GenicamCamera:
    def __init__(self, settings: GenicamSettings, log: Log) -> None:
        self._timeout_s = settings.timeout_s
        self.device = GenicamDevice(settings.producer, settings.serial_number, log)
        self.identity = self.device.identity
        self._undo = ExitStack()
        self._undo.callback(self.device.close)
        self._frame: RawFrame | None = None
        self._armed, self._frame_s = False, 0.0
        try:
            self._set_picture(settings)
            self.view = View(region=self._read_region())
            self._hold_brightness(settings)
            self._triggered = self._set_trigger()
            self._tells_readiness = self._watch_readiness()
            # Only a buffer tells the true format: some cameras accept any and send their own.
            self.bit_depth = self._grab().format.bit_depth
        except BaseException:
            self.close()
            raise

    @property
    def exposure_ms(self) -> float | None:
        name = self.device.first_of("ExposureTime", "ExposureTimeAbs")
        return self.device.read(name) / 1000 if name else None

    @exposure_ms.setter
    def exposure_ms(self, value: float) -> None:
        # Sensors expose in whole lines, each some tens of microseconds long.
        self._set_checked(("ExposureTime", "ExposureTimeAbs"), value * 1000, slack=50)
        self._exposure_s = value / 1000

    @property
    def gain_db(self) -> float | None:
        name = self.device.first_of("Gain", "GainAbs")
        return self.device.read(name) if name else None

    @gain_db.setter
    def gain_db(self, value: float) -> None:
        self._set_checked(("Gain", "GainAbs"), value, slack=0.5)

    def expose(self) -> None:
        """No standard signal marks the end of an exposure, so this waits for the frame itself."""
        self._frame = None
        self._frame = self._grab()

    def read_out(self) -> np.ndarray:
        frame, self._frame = self._frame, None
        assert frame is not None, "expose() comes first"
        if not self._triggered:
            self.device.stop()  # now, while the focus moves, so that the next start is quick
        return decode(frame)

    def close(self) -> None:
        with suppress(DeviceError):
            self.device.stop()
        self._undo.close()

    def _grab(self) -> RawFrame:
        """Trigger a frame or, without a trigger, take the first of a new stream."""
        incomplete_before = self.device.incomplete_frames
        for attempts_left in reversed(range(_TRIGGER_ATTEMPTS if self._triggered else 1)):
            # Until a trigger has had its frame, that frame could turn up as the next one.
            was_armed, self._armed = self._armed, False
            if not was_armed or self.device.poll_frame():  # a frame that nobody asked for
                self.device.stop()
                self.device.start(self._frame_s)
            if self._triggered:
                self._await_readiness()
                self.device.execute("TriggerSoftware")
            # A camera that was not ready drops a trigger in silence, so it is sent again early.
            patience_s = max(_LOST_TRIGGER_S, 3 * self._frame_s) if attempts_left else inf
            asked_at, wait_s = monotonic(), self._exposure_s + min(patience_s, self._timeout_s)
            if frame := self._await_frame(asked_at + wait_s):
                self._armed, self._frame_s = self._triggered, monotonic() - asked_at
                return frame
        if self.device.incomplete_frames > incomplete_before:
            raise self._packet_loss()
        raise DeviceError(
            f"The camera sent no frame within {wait_s:.3g} s. "
            "Check its power and cable, or raise timeout_s in [camera]."
        )

    def _await_readiness(self) -> None:
        """Until the camera says that it waits for a trigger, where it can say so."""
        deadline = monotonic() + min(_LOST_TRIGGER_S, self._timeout_s)
        while self._tells_readiness and not self.device.read("AcquisitionStatus"):
            if monotonic() > deadline:
                return
            sleep(0.002)

    def _await_frame(self, deadline: float) -> RawFrame | None:
        """None if none came, or if the triggered one came in pieces."""
        incomplete_before = self.device.incomplete_frames
        while not (frame := self.device.poll_frame()):
            in_pieces = self._triggered and self.device.incomplete_frames > incomplete_before
            if in_pieces or monotonic() > deadline:
                break
        return frame

    def _packet_loss(self) -> DeviceError:
        return DeviceError(
            f"The camera's frames arrive incomplete ({self.device.incomplete_frames} so far). "
            "Check the cable, and lower its packet size or its throughput limit."
        )

    def _set_picture(self, settings: GenicamSettings) -> None:
        if settings.pixel_format:
            self.device.write("PixelFormat", settings.pixel_format)
        if settings.region:
            left, top, width, height = settings.region
            for name in filter(self.device.writable, ("OffsetX", "OffsetY")):
                self.device.write(name, 0)  # the old offsets may leave no room for the new size
            self.device.write("Width", width)
            self.device.write("Height", height)
            for name, offset in (("OffsetX", left), ("OffsetY", top)):
                if offset:
                    self.device.write(name, offset)

    def _read_region(self) -> tuple[int, int, int, int]:
        left, top, width, height = (
            self.device.read(name) if self.device.has(name) else 0
            for name in ("OffsetX", "OffsetY", "Width", "Height")
        )
        return left, top, width, height

    def _hold_brightness(self, settings: GenicamSettings) -> None:
        for name in _AUTOMATIC:
            self._borrow(name, "Off")
        self._borrow("ExposureMode", "Timed")
        self._exposure_s = (self.exposure_ms or 0) / 1000
        if settings.exposure_ms is not None:
            self.exposure_ms = settings.exposure_ms
        if settings.gain_db is not None:
            self.gain_db = settings.gain_db
        if settings.exposure_raw is not None:
            self._set_checked(("ExposureTimeRaw",), settings.exposure_raw, slack=0)
        if settings.gain_raw is not None:
            self._set_checked(("GainRaw",), settings.gain_raw, slack=0)
        if settings.white_balance:
            self._set_white_balance(*settings.white_balance)

    def _set_white_balance(self, red: float, green: float, blue: float) -> None:
        ratios = {"Red": red, "Green": green, "Blue": blue}
        if "Green" not in self.device.choices("BalanceRatioSelector"):  # it is fixed at 1
            ratios = {"Red": red / green, "Blue": blue / green}
        for colour, ratio in ratios.items():
            self.device.write("BalanceRatioSelector", colour)
            self._set_checked(("BalanceRatio", "BalanceRatioAbs"), ratio, slack=0.02)

    def _set_trigger(self) -> bool:
        self._borrow("AcquisitionMode", "Continuous")
        kinds = self.device.choices("TriggerSelector")
        for kind in kinds:  # any other trigger that is on would hold frames back
            self._borrow("TriggerSelector", kind)
            self._borrow("TriggerMode", "Off")
        if kinds and "FrameStart" not in kinds:
            return False
        self._borrow("TriggerSelector", "FrameStart")
        self._borrow("TriggerMode", "Off")
        if "Software" not in self.device.choices("TriggerSource"):
            return False
        self._borrow("TriggerSource", "Software")
        self._borrow("TriggerMode", "On")
        return self.device.read("TriggerMode") == "On"

    def _watch_readiness(self) -> bool:
        self._borrow("AcquisitionStatusSelector", "FrameTriggerWait")
        watched = "FrameTriggerWait" in self.device.choices("AcquisitionStatusSelector")
        return watched and self.device.has("AcquisitionStatus")

    def _borrow(self, name: str, choice: str) -> None:
        """Switch a mode that the camera has, until it is closed. The next program then finds it
        as it was, and not waiting for a trigger."""
        if self.device.writable(name) and choice in self.device.choices(name):
            before = self.device.read(name)
            if before != choice:
                self.device.write(name, choice)
                self._undo.callback(self._restore, name, before)

    def _restore(self, name: str, value: Any) -> None:
        with suppress(FocusrangeError):
            self.device.write(name, value)

    def _set_checked(self, names: tuple[str, ...], value: float, slack: float) -> None:
        """Cameras may ignore a write in silence."""
        name = self.device.first_of(*names)
        if name is None:
            raw = f"{names[0]}Raw"
            remedy = "Leave it out of [camera]"
            if self.device.has(raw):
                remedy = f"It has {raw}, in units of its own: use exposure_raw or gain_raw"
            raise InputError(f"The camera has no {names[0]}. {remedy}.")
        self.device.write(name, value)
        if not isclose(kept := self.device.read(name), value, rel_tol=0.02, abs_tol=slack):
            raise InputError(
                f"The camera keeps {name} at {kept:g}, not {value:g}. "
                "Choose another value, or lift the camera's limit on the frame rate."
            )
