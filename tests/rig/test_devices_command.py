"""`focusrange devices`, the shipped examples, and a reference from one command to the next."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import genicam
import pytest

from focusrange.api.check_rig import check_rig
from focusrange.api.devices import find_devices
from focusrange.cli import run
from focusrange.rig.drives import DriveSettings
from focusrange.rig.protocols import View
from focusrange.rig.rig_file import parse_rig, rig_file_text, shipped_rigs
from focusrange.rig.simulator.camera import SimulatedCamera

VIKY = Path(genicam.__file__).with_name("viky.cti")
VIKY_TABLE = f"kind = 'genicam'\nproducer = '{VIKY}'\nserial_number = '1'"


@pytest.fixture(autouse=True)
def no_real_devices(monkeypatch):
    for search in "cameras.survey.usb_cameras", "cameras.gphoto2.photo_cameras":
        monkeypatch.setattr(f"focusrange.rig.{search}", list)
    monkeypatch.setattr("focusrange.rig.micromanager.find_configurations", list)


@pytest.fixture
def rig_file(tmp_path):
    def write(device, camera=VIKY_TABLE, focus=""):
        path = tmp_path / "rig.toml"
        path.write_text(
            f"[camera]\n{camera}\n[sweep]\nstart = 1\nstop = 2\nframes = 3\n"
            f"[focus]\nkind = 'grbl'\nport = '{device.port}'\nlimits = [0, 10]\n"
            f"settle_ms = 0\nreply_timeout_s = 0.4\n{focus}"
        )
        return str(path)

    return write


@pytest.mark.parametrize(
    "kind", [struct.__struct_config__.tag for struct in get_args(DriveSettings)]
)
def test_every_kind_has_an_example_whose_commented_keys_are_real(kind):
    path = shipped_rigs()[kind]
    text = path.read_text(encoding="utf-8")
    lines = [
        line.removeprefix("# ") if " = " in line or "[lens]" in line else line
        for line in text.splitlines()
    ]
    for settings in (parse_rig(text, path), parse_rig("\n".join(lines), path)):
        assert settings.focus.kind == kind
        assert settings.by_hand or settings.even_sweep()


def test_it_lists_what_is_there_and_what_is_missing(monkeypatch, tmp_path, capsys):
    (tmp_path / "broken.cti").touch()
    monkeypatch.setattr("focusrange.api.devices.comports", list)
    for folder, expected in [
        (VIKY.parent, "Viky, serial number 2"),
        (tmp_path, "broken.cti does not load"),
        ("", "No GenTL producer"),
    ]:
        monkeypatch.setenv("GENICAM_GENTL64_PATH", str(folder))
        assert run(["devices"]) == 0
        output = capsys.readouterr().out
        assert expected in output
        assert "USB driver" in output


def test_a_platform_without_some_wheels_is_told_what_it_lacks():
    """Intel Macs have none of genicam, and Linux on Arm none of PyQt5."""
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['genicam', 'harvesters', 'PyQt5']));"
        "from focusrange.cli import run;"
        "print([run(line.split()) for line in ('devices', 'focus --rig genicam', 'gui')])"
    )
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert b"Serial ports" in done.stdout and b"[0, 2, 1]" in done.stdout
    assert b"Intel Macs" in done.stderr and b"needs PyQt5" in done.stderr


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_producer_that_crashes_is_named_and_spares_the_others(
    monkeypatch, tmp_path, capsys, open_genicam
):
    source = b"void abort(void); __attribute__((constructor)) void crash(void) { abort(); }"
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "crashing.cti"]
    subprocess.run(build, input=source, check=True)
    monkeypatch.chdir(tmp_path)  # for a core dump
    monkeypatch.setenv("GENICAM_GENTL64_PATH", f"{tmp_path}{os.pathsep}{VIKY.parent}")
    monkeypatch.setattr("focusrange.api.devices.comports", list)
    assert run(["devices"]) == 0
    output = capsys.readouterr().out
    assert "crashing.cti crashes on loading" in output and "Viky" in output
    assert "Viky" in open_genicam(producer=None, serial_number="1").identity


def test_what_is_found_makes_a_rig_file_that_works(monkeypatch, tmp_path):
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(VIKY.parent))
    monkeypatch.setattr("focusrange.api.devices.comports", list)
    text = rig_file_text({"camera": find_devices().cameras[2].table | {"exposure_ms": None}})
    camera, focus = check_rig(parse_rig(text, tmp_path / "rig.toml"))
    assert camera.details[0].endswith("serial number 2") and focus.details == ["By hand."]


def test_it_names_a_port_that_cannot_be_used(monkeypatch, tmp_path, capsys):
    port = SimpleNamespace(device=str(tmp_path / "ttyUSB0"), description="FT232R")
    monkeypatch.delenv("GENICAM_GENTL64_PATH", raising=False)
    monkeypatch.setattr("focusrange.api.devices.comports", lambda: [port])
    run(["devices"])
    assert "ttyUSB0: FT232R\n  ! No permission" in capsys.readouterr().out


def test_trying_a_rig_never_homes(emulate, rig_file, capsys):
    device = emulate("grbl")
    device.motor.place(800)
    assert run(["devices", "--rig", rig_file(device, focus="home_on_connect = true")]) == 0
    output = capsys.readouterr().out
    assert "400 × 400, colour, 8 bits" in output
    assert "At 2 mm" in output
    assert device.commands == ["$$"]


def test_trying_a_rig_sets_its_pixel_size_against_the_microscopes(monkeypatch, tmp_path, capsys):
    def status(stated_um):
        path = tmp_path / "rig.toml"
        path.write_text(f'[camera]\nkind = "simulator"\n[lens]\npixel_size_um = {stated_um}')
        return run(["devices", "--rig", str(path)])

    monkeypatch.setattr(SimulatedCamera, "view", View(pixel_size_um=1.0))
    assert status(1.02) == 0 and "1.02 µm" in capsys.readouterr().out
    assert status(0.65) == 1
    assert "0.65 µm, but the microscope reports 1 µm" in capsys.readouterr().err


def test_a_failed_drive_shows_its_traffic_and_the_camera_is_still_tried(emulate, rig_file, capsys):
    assert run(["devices", "--rig", rig_file(emulate("grbl", silent=True))]) == 1
    output = capsys.readouterr()
    assert "Viky" in output.out
    assert "focus > ?" in output.out
    assert "did not answer" in output.err


@pytest.mark.parametrize(
    ("reboots", "focus", "referenced"),
    [
        (False, "", True),
        (True, "", False),
        (True, "stays_put = true", True),
        (True, "home_on_connect = true", True),
    ],
)
def test_a_sweep_runs_only_if_an_earlier_zero_held(
    reboots, focus, referenced, emulate, rig_file, tmp_path
):
    device = emulate("grbl")
    device.motor.place(800)
    rig = rig_file(device, focus=focus)
    assert run(["focus", "--rig", rig, "--zero"]) == 0
    if reboots:
        device.restart_on_next_open()
    assert run(["capture", "--rig", rig, "-o", str(tmp_path / "scan")]) == (0 if referenced else 2)
    assert any("G1" in command for command in device.commands) == referenced
    manifest = tmp_path / "scan" / "scan.json"
    assert (manifest.exists() and json.loads(manifest.read_text())["referenced"]) == referenced
