"""The photo camera's driver on libgphoto2's virtual camera, which repeats a JPEG of ours."""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from focusrange import capture
from focusrange.errors import DeviceError, InputError
from focusrange.rig.cameras import gphoto2, open_camera
from focusrange.rig.cameras.settings import Gphoto2Settings
from focusrange.rig.rig import Rig
from tests.rig.capture.rigs import small_rig

library = Path(pytest.importorskip("gphoto2").__file__).parent


@pytest.fixture(autouse=True)
def virtual_camera(tmp_path_factory, monkeypatch):
    folder, exif = tmp_path_factory.mktemp("card"), Image.Exif()
    exif[0x112] = 6  # as a camera that looks down may guess
    Image.new("RGB", (64, 48), (200, 0, 0)).save(folder / "a.jpg", exif=exif)
    monkeypatch.setenv("VCAMERADIR", str(folder))
    monkeypatch.setenv("IOLIBS", str(library / "libgphoto2" / "vusb"))
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


def test_a_frame_is_the_photograph_as_it_lay_on_the_sensor():
    with closing(open_camera(Gphoto2Settings(exposure_ms=21, f_number=5.6))) as camera:
        for _ in range(2):
            camera.expose()
            frame = camera.read_out()
            assert frame.shape == (48, 64, 3) and np.allclose(frame, (200, 0, 0), atol=4)
        assert (camera.exposure_ms, camera.view.f_number, camera.bit_depth) == (20, 5.6, 8)
        assert "D750" in camera.identity


def test_a_scan_on_a_rail_records_the_camera_s_own_aperture(tmp_path):
    settings = small_rig(focus={"moves_optic": True})
    with Rig(settings, open_camera(Gphoto2Settings(f_number=4))) as rig:
        scan = capture(rig, tmp_path, frames=3)
    assert (scan.lens.f_number, scan.stack().step_mm) == (4, 1)


@pytest.mark.parametrize(
    ("keys", "error", "cause"),
    [
        ({"exposure_ms": 300}, InputError, r"shutterspeed near 0.3.*0.1000s"),
        ({"iso": 400}, InputError, "cannot set its iso"),
        ({"port": "usb:009,009"}, DeviceError, "not found.*D750"),
    ],
)
def test_what_the_camera_cannot_do_is_named(keys, error, cause):
    with pytest.raises(error, match=cause):
        open_camera(Gphoto2Settings(**keys))


@pytest.mark.parametrize(
    ("control", "value", "cause"),
    [
        ("expprogram", "A", "mode dial"),
        ("focusmode", "One Shot", "manual focus"),
        ("iso", "Auto", "Set iso"),
        ("shutterspeed", "bulb", "Set exposure_ms"),
        ("imageformat", "RAW + Large Fine JPEG", "two files"),
    ],
)
def test_a_mode_that_would_spoil_a_sweep_is_refused(control, value, cause, monkeypatch):
    """The virtual camera has few controls, so these are put before its own."""
    get = gphoto2.Gphoto2Camera._get
    patched = lambda self, names: value if control in names else get(self, names)  # noqa: E731
    monkeypatch.setattr(gphoto2.Gphoto2Camera, "_get", patched)
    with pytest.raises(InputError, match=cause):
        open_camera(Gphoto2Settings())


@pytest.mark.parametrize(
    ("text", "number"),
    [("1/125", 0.008), ("0,0100s", 0.01), ("f/2.8", 2.8), ("25/10", 2.5), ("Auto", None)],
)
def test_makers_write_numbers_differently(text, number):
    assert gphoto2._parse(text) == number


def test_windows_and_a_missing_extra_are_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gphoto2", None)
    with pytest.raises(InputError, match=r"focusrange\[gphoto2\]"):
        open_camera(Gphoto2Settings())
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(InputError, match="no Windows build"):
        open_camera(Gphoto2Settings())
