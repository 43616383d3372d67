from collections import deque
from contextlib import closing
from threading import Event

import cv2
import numpy as np
import pytest

from focusrange.errors import DeviceError, InputError
from focusrange.rig.cameras import open_camera
from focusrange.rig.cameras.settings import OpencvSettings


class Webcam:
    """A VideoCapture with four frames in its queue and one more being exposed."""

    def __init__(self):
        self.backend, self.red, self.plugged, self.released = "V4L2", 0, True, False
        self.queue = deque([0] * 5)
        self.awake = Event()
        self.awake.set()
        self.fixed = {cv2.CAP_PROP_FRAME_WIDTH: 8, cv2.CAP_PROP_FRAME_HEIGHT: 6}
        self.controls = {cv2.CAP_PROP_AUTO_EXPOSURE: 3, cv2.CAP_PROP_AUTO_WB: 1}

    def isOpened(self):
        return self.plugged

    def getBackendName(self):
        return self.backend

    def get(self, control):
        return (self.controls | self.fixed).get(control, -1)

    def set(self, control, value):
        self.controls[control] = value
        return True

    def grab(self):
        self.awake.wait()
        self.queue.append(self.red)
        self.grabbed = self.queue.popleft()
        return self.plugged

    def retrieve(self):
        return True, np.full((6, 8, 3), (1, 2, self.grabbed), np.uint8)

    def release(self):
        self.released = True


class DirectShow(Webcam):
    """As in OpenCV's cap_dshow.cpp: `grab` does nothing, and the first frame after a `retrieve`
    is held until the next. Whether exposure is automatic can be set, but not read."""

    held = 0

    def getBackendName(self):
        return "DSHOW"

    def get(self, control):
        return -1 if control == cv2.CAP_PROP_AUTO_EXPOSURE else super().get(control)

    def grab(self):
        return True

    def retrieve(self):
        self.grabbed, self.held = self.held, self.red
        return super().retrieve()


@pytest.fixture
def webcam(monkeypatch):
    webcam = Webcam()
    monkeypatch.setattr(cv2, "VideoCapture", lambda device: webcam)
    yield webcam
    webcam.awake.set()


@pytest.fixture
def open_usb(cleanup):
    return lambda **keys: cleanup.enter_context(closing(open_camera(OpencvSettings(**keys))))


def test_frames_are_fresh_and_rgb(webcam, open_usb):
    camera = open_usb()
    for webcam.red in (50, 60):
        camera.expose()
        assert (camera.read_out() == (webcam.red, 2, 1)).all()


def test_on_windows_frames_are_fresh_and_automatic_exposure_comes_back(open_usb, monkeypatch):
    webcam = DirectShow()
    monkeypatch.setattr(cv2, "VideoCapture", lambda device: webcam)
    camera = open_usb()
    for red in 50, 60:
        webcam.red = red
        camera.expose()
        webcam.red = 99  # the focus moves on during the readout
        assert camera.read_out()[0, 0, 0] == red
    assert webcam.controls[cv2.CAP_PROP_AUTO_EXPOSURE] == 0
    camera.close()
    assert webcam.controls[cv2.CAP_PROP_AUTO_EXPOSURE] == 1


def test_automatic_modes_are_off_while_open_and_come_back(webcam, open_usb):
    modes = (cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_AUTO_WB)
    camera = open_usb()
    assert [webcam.get(mode) for mode in modes] == [1, 0]
    assert webcam.get(cv2.CAP_PROP_AUTOFOCUS) == 0
    camera.close()
    assert [webcam.get(mode) for mode in modes] == [3, 1]
    assert webcam.released


@pytest.mark.parametrize(("backend", "code"), [("V4L2", 156), ("DSHOW", -6)])
def test_exposure_is_in_the_system_s_unit(backend, code, webcam, open_usb):
    webcam.backend = backend
    assert open_usb(exposure_ms=15.6).exposure_ms == pytest.approx(15.6, rel=0.01)
    assert webcam.get(cv2.CAP_PROP_EXPOSURE) == code


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"size": (640, 480)}, "8 × 6"),
        ({"exposure_ms": 10}, "keeps its exposure at 30 ms"),
        ({"pixel_format": "MJPG"}, "does not offer MJPG"),
    ],
)
def test_a_setting_that_is_ignored_is_refused(keys, message, webcam, open_usb):
    webcam.fixed |= {cv2.CAP_PROP_EXPOSURE: 300, cv2.CAP_PROP_FOURCC: 0}
    with pytest.raises(InputError, match=message):
        open_usb(**keys)
    assert webcam.released


def test_an_autofocus_that_stays_on_is_refused(webcam, open_usb):
    webcam.fixed[cv2.CAP_PROP_AUTOFOCUS] = 1
    with pytest.raises(InputError, match="autofocus"):
        open_usb()


def test_unplugging_is_named(webcam, open_usb):
    camera = open_usb()
    webcam.plugged = False
    with pytest.raises(DeviceError, match="stopped sending"):
        camera.expose()


def test_a_camera_that_hangs_times_out_and_closes(webcam, open_usb):
    camera = open_usb(timeout_s=0.5)
    webcam.awake.clear()
    with pytest.raises(DeviceError, match="did not answer"):
        camera.expose()
    camera.close()


def test_a_missing_camera_is_named_without_opencv_s_warnings(open_usb, tmp_path, capfd):
    with pytest.raises(DeviceError, match="Cannot open USB camera"):
        open_usb(device=str(tmp_path / "video9"))
    assert capfd.readouterr().err == ""


def test_opencv_itself_serves_frames_from_a_recording(open_usb, tmp_path):
    path = str(tmp_path / "clip.avi")
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 30, (32, 24))
    for _ in range(40):
        writer.write(np.full((24, 32, 3), (0, 0, 200), np.uint8))
    writer.release()
    camera = open_usb(device=path)
    camera.expose()
    assert np.allclose(camera.read_out(), (200, 0, 0), atol=8)
