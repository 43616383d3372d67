"""A plain USB camera, through OpenCV. It has no trigger, so old frames are read and dropped."""

from collections.abc import Callable
from contextlib import suppress
from math import isclose, log2
from typing import Any, TypeVar

import cv2
import numpy as np

from focusrange.errors import DeviceError, InputError
from focusrange.rig.cameras.settings import OpencvSettings
from focusrange.rig.device_thread import DeviceThread
from focusrange.rig.protocols import Log, View

T = TypeVar("T")

_V4L2_MANUAL = 1
_WARM_UP_FRAMES = 20  # the automatic modes get these to settle before they are switched off


def open_capture(device: int | str) -> Any:
    """Without the warning that each of OpenCV's back ends prints for a missing camera."""
    level = cv2.utils.logging.getLogLevel()
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        return cv2.VideoCapture(device)
    finally:
        cv2.utils.logging.setLogLevel(level)


class OpencvCamera:
    bit_depth = 8
    view = View()

    def __init__(self, settings: OpencvSettings, log: Log) -> None:
        self._settings, self._log = settings, log
        self._name = f"USB camera {settings.device}"
        self._capture: Any = None
        self._borrowed: dict[int, float] = {}
        self._frame: np.ndarray | None = None
        self._thread = DeviceThread(self._name)
        try:
            self._call(self._open)
            for _ in range(_WARM_UP_FRAMES):
                self._call(self._read)
            self._call(self._hold_still)
            if settings.exposure_ms is not None:
                self.exposure_ms = settings.exposure_ms
        except BaseException:
            self.close()
            raise

    @property
    def exposure_ms(self) -> float | None:
        value = self._call(lambda: self._capture.get(cv2.CAP_PROP_EXPOSURE))
        if self._backend == "V4L2":
            return value / 10 if value > 0 else None
        return 1000 * 2**value if self._backend in ("DSHOW", "MSMF") and value < 0 else None

    @exposure_ms.setter
    def exposure_ms(self, value: float) -> None:
        # Linux counts in tenths of a millisecond, and Windows in powers of two of a second.
        code = round(value * 10 if self._backend == "V4L2" else log2(value / 1000))
        self._call(lambda: self._set(cv2.CAP_PROP_EXPOSURE, code))
        if not isclose(kept := self.exposure_ms or 0, value, rel_tol=0.3):
            now = f"{kept:g} ms" if kept else "a value that it does not tell"
            raise InputError(
                f"{self._name} keeps its exposure at {now}, not {value:g} ms. "
                "Choose another exposure_ms, or leave it out."
            )

    @property
    def gain_db(self) -> float | None:
        return None

    @gain_db.setter
    def gain_db(self, value: float) -> None:
        raise InputError(f"{self._name} has no gain in decibels. Change the exposure instead.")

    def expose(self) -> None:
        # One more is dropped than can be waiting: it was being exposed when this call came.
        for _ in range(self._settings.stale_frames + 2):
            self._frame = self._call(self._read)
        self._record("< frame")

    def read_out(self) -> np.ndarray:
        frame, self._frame = self._frame, None
        if frame is None:
            raise DeviceError(f"{self._name} sent a damaged frame. Check its cable.")
        return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) if frame.ndim == 3 else frame

    def close(self) -> None:
        with suppress(DeviceError):
            self._call(self._release)
        self._thread.close()

    def _open(self) -> None:
        self._capture = open_capture(self._settings.device)
        if not self._capture.isOpened():
            raise DeviceError(
                f"Cannot open {self._name}. Close any program that uses it, "
                "and see `focusrange devices` for the cameras that there are."
            )
        self._backend = self._capture.getBackendName()
        if code := self._settings.pixel_format:
            fourcc = cv2.VideoWriter.fourcc(*code)
            self._set(cv2.CAP_PROP_FOURCC, fourcc)
            if self._capture.get(cv2.CAP_PROP_FOURCC) != fourcc:
                raise InputError(f"{self._name} does not offer {code}. Check pixel_format.")
        sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        for side, pixels in zip(sides, self._settings.size or (), strict=False):
            self._set(side, pixels)
        width, height = (round(self._capture.get(side)) for side in sides)
        if self._settings.size not in (None, (width, height)):
            raise InputError(
                f"{self._name} offers {width} × {height} as its nearest size. Use that."
            )
        self.identity = f"{self._name}, {width} × {height}"

    def _hold_still(self) -> None:
        manual = _V4L2_MANUAL if self._backend == "V4L2" else 0
        modes = {
            cv2.CAP_PROP_AUTO_EXPOSURE: manual,
            cv2.CAP_PROP_AUTO_WB: 0,
            cv2.CAP_PROP_AUTOFOCUS: 0,
        }
        for mode, off in modes.items():
            before = self._capture.get(mode)
            if before < 0 and self._backend == "DSHOW":
                before = 1  # it cannot be read there, and a camera starts out automatic
            if self._set(mode, off) and before >= 0:  # -1 is a mode that cannot be read
                self._borrowed[mode] = before
        if self._capture.get(cv2.CAP_PROP_AUTOFOCUS) == 1:
            raise InputError(
                f"{self._name} keeps its autofocus on, which would undo every move. "
                "Switch it off in the camera's own software."
            )

    def _release(self) -> None:
        if self._capture is not None:
            for mode, before in self._borrowed.items():  # they would last for the next program
                self._set(mode, before)
            self._capture.release()

    def _read(self) -> np.ndarray | None:
        """Both calls, for every frame. DirectShow's `grab` does nothing, and it holds the first
        frame after a `retrieve` for as long as nobody retrieves that one."""
        if not self._capture.grab():
            raise DeviceError(f"{self._name} has stopped sending frames. Check its cable.")
        decoded, frame = self._capture.retrieve()
        return frame if decoded else None

    def _set(self, control: int, value: float) -> bool:
        accepted = self._capture.set(control, value)
        self._record(f"> property {control} = {value:g}{'' if accepted else ' (refused)'}")
        return accepted

    def _record(self, line: str) -> None:
        self._log(f"camera {line}")

    def _call(self, action: Callable[[], T]) -> T:
        try:
            return self._thread.call(action, self._settings.timeout_s)
        except cv2.error as error:
            raise DeviceError(f"{self._name} failed ({error.err}). Check its cable.") from error
