"""A tethered photo camera, through libgphoto2. Each frame is a photograph."""

import locale
import math
import os
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import cv2
import numpy as np

from focusrange.errors import DeviceError, FocusrangeError, InputError
from focusrange.rig.cameras.settings import Gphoto2Settings
from focusrange.rig.device_thread import DeviceThread
from focusrange.rig.protocols import Log, View

T = TypeVar("T")

# Makers name the same control differently.
_SHUTTER, _ISO = ("shutterspeed",), ("iso",)
_APERTURE, _FORMAT = ("f-number", "aperture"), ("imageformat", "imagequality")
_DIAL = "Turn its mode dial to M"
_HELD = [
    # Panasonic's `expmode` is that of its movies, and says nothing of the dial.
    (("autoexposuremode", "expprogram", "expprogram2"), ("Manual", "M"), _DIAL),
    (("focusmode", "afmode"), ("Manual", "MF"), "Switch the camera and its lens to manual focus"),
    (("autoiso",), ("Off",), "Switch its automatic ISO off"),
]
"""Automatic modes that would change the picture between frames: names, safe values, remedy."""
_RAW = re.compile("raw|nef", re.IGNORECASE)
_ADJUSTS = "The photo camera would adjust itself in a sweep"
_TWO_FILES = "The photo camera saves two files a picture. Set it to RAW or JPEG."
_AUTOMATIC_PROGRAMS = range(2, 9)
"""Of EXIF's ExposureProgram, where 0 is unknown and 1 is manual."""


def load_library() -> Any:
    if sys.platform == "win32":
        raise InputError("gphoto2 has no Windows build. Tether the camera to Linux or macOS.")
    try:
        import gphoto2
    except ModuleNotFoundError:
        raise InputError(
            "A photo camera needs an extra. Install it with: pip install 'focusrange[gphoto2]'"
        ) from None
    except ImportError as error:
        raise DeviceError(f"gphoto2 does not load: {error}. Install it anew.") from error
    if hasattr(locale, "bindtextdomain"):  # or, once Qt has set the locale, values are translated
        locale.bindtextdomain("libgphoto2-6", os.devnull)
    return gphoto2


def photo_cameras() -> list[tuple[str, str]]:
    """Each one's model and port."""
    found = load_library().Camera.autodetect()
    return [(found.get_name(index), found.get_value(index)) for index in range(len(found))]


class Gphoto2Camera:
    def __init__(self, settings: Gphoto2Settings, log: Log) -> None:
        self._gp, self._log, self._timeout_s = load_library(), log, settings.timeout_s
        self._thread = DeviceThread("The photo camera")
        self._undo = ExitStack()
        self._taken = "", ""
        """The folder and the name of the last photograph."""
        try:
            self._undo.callback(self._thread.close)
            model = self._call(lambda: self._connect(settings.port))
            self._undo.callback(self._quietly, self._call, self._camera.exit)
            self.identity = f"{model}, serial number {self._get(('serialnumber',))}"
            self._hold_still(settings)
            self.bit_depth = 16 if _RAW.search(self._get(_FORMAT) or "") else 8
        except BaseException:
            self.close()
            raise

    @property
    def view(self) -> View:
        f_number, focal_length_mm = (self._number(names) for names in (_APERTURE, ("focallength",)))
        return View(f_number=f_number, focal_length_mm=focal_length_mm)

    @property
    def exposure_ms(self) -> float | None:
        seconds = self._number(_SHUTTER)
        return seconds and 1000 * seconds

    @exposure_ms.setter
    def exposure_ms(self, value: float) -> None:
        self._set_nearest(_SHUTTER, value / 1000)

    @property
    def gain_db(self) -> float | None:
        """Over ISO 100."""
        iso = self._number(_ISO)
        return iso and 20 * math.log10(iso / 100)

    @gain_db.setter
    def gain_db(self, value: float) -> None:
        self._set_nearest(_ISO, 100 * 10 ** (value / 20))

    def expose(self) -> None:
        self._log("camera > capture")
        # The file of a picture that someone took by hand would be taken for this frame.
        self._require_single_file(self._call(self._drain_events))
        exposure_s = (self.exposure_ms or 0) / 1000
        # Noise reduction may take a dark frame of the same length.
        capture = self._call(
            lambda: self._camera.capture(self._gp.GP_CAPTURE_IMAGE), 2 * exposure_s
        )
        self._require_single_file([capture.name])
        self._taken = capture.folder, capture.name

    def read_out(self) -> np.ndarray:
        """A photograph that went to the memory card stays there."""
        with TemporaryDirectory() as folder:
            path, whole = Path(folder, Path(self._taken[1]).name), self._gp.GP_FILE_TYPE_NORMAL
            self._call(lambda: self._camera.file_get(*self._taken, whole).save(str(path)))
            self._log(f"camera < {path.name}")
            if "RAM" in (self._get(("capturetarget",)) or ""):
                self._quietly(self._call, lambda: self._camera.file_delete(*self._taken))
            frame = _read_photograph(path)
        self.bit_depth = 8 * frame.itemsize
        return frame

    def live_view(self) -> np.ndarray:
        data = self._call(lambda: bytes(self._camera.capture_preview().get_data_and_size()))
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        if (frame := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is None:
            raise DeviceError("The photo camera's live view is damaged. Check its cable.")
        return frame

    def close(self) -> None:
        self._undo.close()

    def _connect(self, port: str | None) -> str:
        found = photo_cameras()
        meant = [(model, at) for model, at in found if port in (None, at)]
        listing = "; ".join(f"{model} at {at}" for model, at in found) or "none"
        if len(meant) > 1:
            raise InputError(f"Set port in [camera] to choose among: {listing}.")
        if not meant:
            raise DeviceError(f"The photo camera was not found (found: {listing}). Switch it on.")
        ports = self._gp.PortInfoList()
        ports.load()
        self._camera = self._gp.Camera()
        self._camera.set_port_info(ports[ports.lookup_path(meant[0][1])])
        self._camera.init()
        return meant[0][0]

    def _hold_still(self, settings: Gphoto2Settings) -> None:
        for names, safe, remedy in _HELD:
            if (before := self._get(names)) not in (None, *safe):
                for choice in set(safe) & set(self._choices(names)):
                    self._quietly(self._set, names, choice)
                if self._get(names) not in safe:
                    raise InputError(f"{_ADJUSTS}. {remedy}.")
                self._undo.callback(self._quietly, self._set, names, before)
        if "Off" in self._choices(("autofocus",)):  # libgphoto2's own, before each capture
            self._undo.callback(self._quietly, self._set, ("autofocus",), self._get(("autofocus",)))
            self._set(("autofocus",), "Off")
        if "+" in (self._get(_FORMAT) or ""):  # the second file could pass for the next frame
            raise InputError(_TWO_FILES)
        if settings.exposure_ms:
            self.exposure_ms = settings.exposure_ms
        for names, value in (_ISO, settings.iso), (_APERTURE, settings.f_number):
            if value:
                self._set_nearest(names, value)
        for names, key in (_ISO, "iso"), (_SHUTTER, "exposure_ms"):
            if (mode := self._get(names)) and not _parse(mode):
                raise InputError(f"The photo camera's {names[0]} is {mode}. Set {key} in [camera].")

    def _set_nearest(self, names: tuple[str, ...], value: float) -> None:
        """Cameras offer thirds or halves of a stop, so anything within a quarter of one will do."""
        offered = {choice: number for choice in self._choices(names) if (number := _parse(choice))}
        if offered:
            self._set(names, min(offered, key=lambda one: abs(math.log(offered[one] / value))))
        if abs(math.log2((self._number(names) or 1e-9) / value)) > 0.26:
            raise InputError(
                f"The photo camera cannot set its {names[0]} near {value:g}. "
                f"It offers: {', '.join(offered) or 'no choice in this mode'}."
            )

    def _widget(self, names: tuple[str, ...]) -> Any:
        for name in names:
            with suppress(self._gp.GPhoto2Error):
                return self._camera.get_single_config(name)
        return None

    def _get(self, names: tuple[str, ...]) -> str | None:
        widget = self._call(lambda: self._widget(names))
        return None if widget is None else str(widget.get_value())

    def _number(self, names: tuple[str, ...]) -> float | None:
        return _parse(self._get(names) or "")

    def _choices(self, names: tuple[str, ...]) -> list[str]:
        widget = self._call(lambda: self._widget(names))
        menus = self._gp.GP_WIDGET_RADIO, self._gp.GP_WIDGET_MENU
        if widget is None or widget.get_readonly() or widget.get_type() not in menus:
            return []
        return list(widget.get_choices())

    def _set(self, names: tuple[str, ...], value: str | None) -> None:
        widget = self._call(lambda: self._widget(names))
        self._log(f"camera > {widget.get_name()} = {value}")
        widget.set_value(value)
        self._call(lambda: self._camera.set_single_config(widget.get_name(), widget))

    def _drain_events(self) -> list[str]:
        """The names of the files that have appeared since the last photograph."""
        names = []
        for _ in range(100):
            event, data = self._camera.wait_for_event(10)
            if event == self._gp.GP_EVENT_TIMEOUT:
                break
            if event == self._gp.GP_EVENT_FILE_ADDED:
                names.append(data.name)
        return names

    def _require_single_file(self, names: list[str]) -> None:
        """Panasonic's formats are bare numbers, so there only the twin of a file tells."""
        last = Path(self._taken[1])
        if any(name.stem == last.stem and name != last for name in map(Path, names)):
            self._taken = "", ""
            raise InputError(_TWO_FILES)

    def _call(self, action: Callable[[], T], longer_s: float = 0) -> T:
        try:
            return self._thread.call(action, self._timeout_s + longer_s)
        except self._gp.GPhoto2Error as error:
            raise DeviceError(
                f"The photo camera failed ({error.string}). Check its battery and cable, and "
                "close or unmount whatever else has it open."
            ) from error

    def _quietly(self, action: Callable[..., object], *arguments: object) -> None:
        with suppress(FocusrangeError):
            action(*arguments)


def _parse(text: str) -> float | None:
    """`1/125`, `0.0100s`, `f/2.8`, `400` or `50 mm`. None for `Auto`, `Bulb` and 0."""
    found = re.fullmatch(r"(?:f/)?(\d+\.?\d*)(?:/([1-9]\d*))? ?(?:s|mm)?", text.replace(",", "."))
    return (float(found[1]) / float(found[2] or 1) or None) if found else None


def _read_photograph(path: Path) -> np.ndarray:
    """As it lay on the sensor: a camera that looks straight down guesses its orientation.

    Olympus and Panasonic do not report their mode dial, so each photograph is asked for it.
    """
    from PIL.ExifTags import IFD, Base

    from focusrange.io.stacks.camera_data import read_exif
    from focusrange.io.stacks.image import decode, read_header

    header = read_header(path)
    # Their RAW files are TIFFs but for the first four bytes.
    exif = header.exif or read_exif(b"II*\0" + path.read_bytes()[4:])
    if exif and exif.get_ifd(IFD.Exif).get(Base.ExposureProgram) in _AUTOMATIC_PROGRAMS:
        raise InputError(f"{_ADJUSTS}. {_DIAL}.")
    return decode(path, replace(header, orientation=1))
