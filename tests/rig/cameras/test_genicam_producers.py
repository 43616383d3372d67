"""The camera driver against real producers: Viky and, if TLSIMU_CTI names it, TLSimu."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import genicam
import numpy as np
import pytest

from focusrange.errors import DeviceError, InputError


def frame_ids(log):
    return [int(line.split()[3].rstrip(":")) for line in log if line.startswith("camera < frame")]


def grab(camera):
    camera.expose()
    return camera.read_out()


@pytest.mark.parametrize(("name", "shape"), [("Mono8", (120, 200)), ("RGBa8", (120, 200, 3))])
def test_a_frame_has_the_region_and_format_asked_for(name, shape, open_genicam):
    camera = open_genicam(serial_number="0", pixel_format=name, region=(0, 0, 200, 120))
    frame = grab(camera)
    kept = frame.copy()
    grab(camera)
    camera.close()
    assert (frame.shape, frame.dtype, camera.bit_depth) == (shape, np.uint8, 8)
    assert np.ptp(frame) > 0
    assert np.array_equal(frame, kept)


@pytest.mark.parametrize("number", range(3))
def test_the_serial_number_chooses_the_red_green_or_blue_camera(number, open_genicam):
    camera = open_genicam(serial_number=str(number))
    assert camera.identity.endswith(f"Viky, serial number {number}")
    assert (camera.exposure_ms, camera.gain_db) == (None, None)
    assert grab(camera).mean(axis=(0, 1)).argmax() == number


def test_without_a_trigger_every_frame_comes_from_a_new_stream(open_genicam):
    log = []
    camera = open_genicam(log.append, serial_number="0")
    for _ in range(2):
        time.sleep(0.2)
        grab(camera)
    events = [line.split()[2] for line in log if line.split()[2] in ("start", "frame")]
    assert events == ["start", "frame"] * 3


def test_producers_are_found_and_a_broken_one_does_no_harm(open_genicam, monkeypatch, tmp_path):
    (tmp_path / "broken.cti").write_text("not a library")
    folders = [tmp_path, tmp_path / "gone", Path(genicam.__file__).parent]
    monkeypatch.setenv("GENICAM_GENTL64_PATH", os.pathsep.join(map(str, folders)))
    assert "Viky" in open_genicam(producer=None, serial_number="1").identity
    with pytest.raises(DeviceError, match=r"broken\.cti does not load"):
        open_genicam(producer=str(tmp_path / "broken.cti"))
    monkeypatch.delenv("GENICAM_GENTL64_PATH")
    with pytest.raises(DeviceError, match="No GenTL producer"):
        open_genicam(producer=None)


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        ({"serial_number": None}, InputError, "Set serial_number.*serial number 2"),
        ({"serial_number": "9"}, DeviceError, "serial number 9. Found"),
        ({"producer": "missing.cti"}, InputError, "missing.cti does not exist"),
        ({"pixel_format": "Mono12"}, InputError, "offers RGBa8, Mono8"),
        ({"region": (0, 0, 900, 100)}, InputError, "Width = 900.*800"),
        ({"region": (8, 0, 100, 100)}, InputError, "cannot set OffsetX"),
        ({"exposure_ms": 5}, InputError, "no ExposureTime"),
    ],
)
def test_a_failed_opening_is_explained_and_frees_the_camera(keys, error, message, open_genicam):
    with pytest.raises(error, match=message):
        open_genicam(**{"serial_number": "0"} | keys)
    open_genicam(serial_number="0")


def test_a_second_opening_is_refused_and_spares_the_first(open_genicam):
    camera = open_genicam(serial_number="0")
    with pytest.raises(DeviceError, match="already open"):
        open_genicam(serial_number="0")
    assert grab(camera).any()


def test_a_closed_camera_raises_and_does_not_crash(open_genicam):
    camera = open_genicam(serial_number="0")
    camera.close()
    with pytest.raises(DeviceError, match="closed"):
        camera.expose()
    with pytest.raises(DeviceError, match="closed"):
        _ = camera.exposure_ms


def test_ctrl_c_still_interrupts(open_genicam):
    handler = signal.getsignal(signal.SIGINT)
    open_genicam(serial_number="0")
    assert signal.getsignal(signal.SIGINT) is handler


def test_loading_harvesters_leaves_the_warning_filter_alone():
    check = (
        "import warnings, focusrange.rig.cameras.producers;"
        "assert 'once' not in [entry[0] for entry in warnings.filters]"
    )
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.skipif("TLSIMU_CTI" not in os.environ, reason="needs TLSimu.cti from genicam 1.5.0")
def test_each_trigger_gives_one_frame_in_the_format_of_its_buffer(open_genicam):
    log = []
    keys = {"serial_number": "SN_InterfaceA_0", "pixel_format": "Mono12"}
    camera = open_genicam(log.append, producer=os.environ["TLSIMU_CTI"], **keys)
    for _ in range(8):
        time.sleep(0.05)
        assert grab(camera).dtype == np.uint8
    assert camera.bit_depth == 8
    assert frame_ids(log) == list(range(9))
    assert log.count("camera > TriggerSoftware") == 9
