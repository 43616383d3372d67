"""The photo camera's driver on libgphoto2's virtual camera, which repeats a JPEG of ours."""

import os
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from focusrange import capture
from focusrange.errors import DeviceError, InputError
from focusrange.io.stacks.header import Header
from focusrange.rig.cameras import gphoto2, open_camera
from focusrange.rig.cameras.settings import Gphoto2Settings
from focusrange.rig.rig import Rig
from tests.rig.capture.rigs import moves, small_rig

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
        ("afmode", "AF_S", "manual focus"),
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


def photograph(path, program):
    exif = Image.Exif()
    exif.endian, exif[0x8769] = "<", {0x8822: program}
    Image.new("RGB", (64, 48)).save(path, exif=exif)
    return exif


@pytest.mark.parametrize("program", [1, 3])
def test_a_dial_that_only_the_photograph_shows_is_checked_before_any_move(program, tmp_path):
    photograph(Path(os.environ["VCAMERADIR"], "a.jpg"), program)
    with Rig(small_rig(), open_camera(Gphoto2Settings())) as rig:
        if program == 1:
            assert capture(rig, tmp_path, frames=3).manifest.finished
        else:
            with pytest.raises(InputError, match="mode dial"):
                capture(rig, tmp_path, frames=3)
            assert not moves(rig.log.recent)


def test_the_dial_is_read_from_a_raw_file_that_is_nearly_a_tiff(tmp_path, monkeypatch):
    tiff = photograph(tmp_path / "a.jpg", 3).tobytes().removeprefix(b"Exif\0\0")
    (tmp_path / "a.orf").write_bytes(tiff[:2] + b"RO" + tiff[4:])
    header = Header((48, 64), 3, "uint16")
    monkeypatch.setattr("focusrange.io.stacks.image.read_header", lambda path: header)
    with pytest.raises(InputError, match="mode dial"):
        gphoto2._read_photograph(tmp_path / "a.orf")


@pytest.mark.parametrize("late", [False, True])
def test_a_second_file_of_one_picture_never_passes_for_the_next_frame(late):
    """As on a Panasonic: a capture returns the first file that appears, however old its picture."""
    with closing(open_camera(Gphoto2Settings())) as camera:
        camera.expose()
        real, gp = camera._camera, camera._gp
        twin = SimpleNamespace(folder="/", name=Path(camera._taken[1]).stem + ".RW2")
        events = [(gp.GP_EVENT_FILE_ADDED, twin)] * (not late)
        camera._camera = SimpleNamespace(
            get_single_config=real.get_single_config,
            set_single_config=real.set_single_config,
            wait_for_event=lambda ms: events.pop() if events else (gp.GP_EVENT_TIMEOUT, None),
            capture=(lambda kind: twin) if late else real.capture,
        )
        with pytest.raises(InputError, match="two files"):
            camera.expose()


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
