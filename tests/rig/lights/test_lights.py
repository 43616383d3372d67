"""Each kind of light under its real driver, and scans with several frames a position."""

import json
import shutil
from pathlib import Path
from threading import Event

import numpy as np
import pytest

from focusrange import capture, check_rig, open_rig, open_stack
from focusrange.api.area import capture_area
from focusrange.calibration.instrument.bench import StandardsBench
from focusrange.errors import DeviceError, InputError
from focusrange.rig.area import open_area
from focusrange.rig.rig_file import load_rig_file
from focusrange.rig.scan import open_scan
from tests.rig.capture.rigs import microscope, moves, rig_file, small_rig

LAMPS = {"kind": "simulator", "patterns": {"East": ["east"], "West": ["west"]}}
SOLDER = {"shape": "dome", "width_mm": 0.4, "height_mm": 0.08, "gloss": 1.0}
SAMPLES = Path(__file__).parents[1] / "capture"


@pytest.fixture
def lamp(emulate, cleanup):
    """An Arduino that keeps one number, which SET changes and GET tells."""
    from tests.rig.drives.emulators.base import Emulator

    class Lamp(Emulator):
        state = "7"

        def obey(self, command):
            if command == "GET":
                return f"{self.state}\r\n"
            self.state = command.removeprefix("SET ")
            return "busy\r\nok\r\n"

    device = cleanup.enter_context(Lamp())
    device.table = {"kind": "serial", "port": device.port, "boot_s": 0, "settle_ms": 0}
    device.table |= {"ask": "GET", "restore": "SET {}", "reply": "^ok", "reply_timeout_s": 1}
    device.table["patterns"] = {"left": "SET 1", "right": ["SET 0", "SET 2"]}
    return device


def test_a_serial_light_is_right_for_each_frame_and_restored_after_a_fault(lamp, tmp_path):
    camera = {"fault": "unplugged", "fault_after": 6}
    with open_rig(small_rig(light=lamp.table, camera=camera)) as rig:
        states, expose = [], rig.camera.expose
        rig.camera.expose = lambda: (expose(), states.append(lamp.state))
        with pytest.raises(DeviceError, match="unplugged"):
            capture(rig, tmp_path / "scan")
    assert states[1:] == ["1", "2", "1", "2", "1"] and lamp.state == "7"
    assert len(open_scan(tmp_path / "scan").manifest.frames) == 2


def test_a_lost_answer_does_not_keep_the_other_lamps_from_being_restored(lamp):
    table = lamp.table | {"restore": ["SET 9", "SET {}"], "reply_timeout_s": 0.2}
    with open_rig(small_rig(light=table)) as rig:
        rig.grab()
        obey = lamp.obey
        lamp.obey = lambda command: "" if command == "SET 9" else obey(command)
    assert lamp.state == "7"


def test_a_rig_with_no_sweep_is_calibrated_under_its_first_light():
    tables = microscope(light=LAMPS, simulator={"positions": [0.0, 10.0]}) | {"sweep": None}
    with open_rig(small_rig(**tables)) as rig:
        lit, expose = set(), rig.camera.expose
        rig.camera.expose = lambda: (expose(), lit.add(rig.camera.lamps))
        positions = StandardsBench(rig).sweep("flat", None).stack.positions
        assert np.diff(positions) == pytest.approx(rig.lens.depth_of_field_mm / 2, abs=0.002)
    assert lit == {("east",)} and rig.camera.lamps is None


def test_a_silent_light_is_named(lamp):
    lamp.silent = True
    finding = check_rig(small_rig(light=lamp.table | {"reply_timeout_s": 0.1}))[-1]
    assert "The light did not answer" in str(finding)


def test_a_cameras_output_lines_are_switched_and_put_back(fake_camera, tmp_path):
    outputs = ("UserOutput1", "UserOutput2")
    fake = fake_camera(
        LineSelector=("Line2", "Line3"),
        LineMode=("Input", "Output"),
        LineSource=("ExposureActive", *outputs),
        UserOutputSelector=outputs,
        UserOutputValue=[0, 0, 1, 1],
    )
    found = {(line, "LineMode"): "Input" for line in ("Line2", "Line3")}
    found |= {(line, "LineSource"): "ExposureActive" for line in ("Line2", "Line3")}
    found |= {(outputs[0], "UserOutputValue"): 0, (outputs[1], "UserOutputValue"): 1}
    held, selected = dict(found), {"LineSelector": "Line2", "UserOutputSelector": outputs[0]}

    def follow_selectors():
        for selector, was in selected.items():
            now = selected[selector] = getattr(fake.nodes, selector).value
            for node in [node for choice, node in held if choice == was]:
                held[was, node] = getattr(fake.nodes, node).value
                getattr(fake.nodes, node).value = held[now, node]

    fake.firmware = follow_selectors
    path = tmp_path / "rig.toml"
    path.write_text(
        f"[camera]\nkind = 'genicam'\nproducer = '{Path(__file__).as_posix()}'\n"
        "[light]\nkind = 'genicam'\nlines = {Line2 = 'UserOutput1', Line3 = 'UserOutput2'}\n"
        "patterns = {ring = ['Line2'], coaxial = ['Line3']}"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("focusrange.rig.cameras.probe.require_sound", lambda file: None)
        with open_rig(path) as rig:
            for pattern, levels in ("ring", [1, 0]), ("coaxial", [0, 1]):
                rig.light.show(pattern)
                follow_selectors()
                sources = [held[line, "LineSource"] for line in ("Line2", "Line3")]
                assert [held[source, "UserOutputValue"] for source in sources] == levels
                assert held["Line2", "LineMode"] == held["Line3", "LineMode"] == "Output"
    follow_selectors()
    assert held == found


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"light": LAMPS, "sweep": {"lights": ["north"]}}, "Choose from: East, West"),
        ({"sweep": {"lights": ["north"]}}, r"Add a \[light\]"),
        ({"light": LAMPS | {"patterns": {}}}, "at least one pattern"),
        ({"light": {"kind": "genicam", "lines": {}, "patterns": {"a": []}}}, "genicam camera"),
        ({"light": LAMPS, "sweep": {"exposures_ms": [*range(1, 18)]}}, "the most is 32"),
    ],
)
def test_a_light_that_cannot_work_is_refused_in_the_rig_file(tmp_path, changes, complaint):
    with pytest.raises(InputError, match=complaint):
        load_rig_file(rig_file(tmp_path, **changes))


def test_a_resumed_scan_of_two_lights_measures_solder_in_one_pass(tmp_path, tmp_path_factory):
    cancel, recipe = Event(), tmp_path_factory.mktemp("recipe") / "solder.toml"
    recipe.write_text('[[measure]]\nname = "Bump"\nkind = "sphere"\nbox = [50, 30, 60, 60]')
    with open_rig(small_rig(**microscope(SOLDER, light=LAMPS, sweep={"frames": 10}))) as rig:
        stop = {"cancel": cancel, "progress": lambda _, done, total: done == 4 and cancel.set()}
        capture(rig, tmp_path, exposures_ms=[1, 0.2], **stop)
        assert (rig.light.pattern, rig.camera.exposure_ms) == ("East", 1)
        rig.log.recent.clear()
        scan = capture(rig, tmp_path, resume=True, recipe=recipe)
        truth = (22 - rig.simulator.truth(2).depth - 1.9) / (0.3 / 9)
    assert rig.camera.lamps is None
    assert len(moves((tmp_path / "traffic.log").read_text().splitlines())) <= 10 + 6
    assert len([*tmp_path.glob("frames*/frame_*.tif")]) == 40
    east, west = (scan.sweep(n).read(0).astype(int) for n in (0, 2))
    assert (east - west)[:, 80:].max() > 100 < (west - east)[:, :80].max()
    measured = scan.result.confidence >= 0.5
    assert measured[truth > 3.5].mean() > 0.7
    assert np.mean(abs(scan.result.range_class - truth)[measured] > 1) < 0.005
    (radius,) = scan.result.inspection.readings
    assert abs(radius.value - (0.2**2 + 0.08**2) / 0.16) < radius.plus_minus < 0.06


def test_a_scan_that_needs_nothing_new_keeps_format_1(tmp_path):
    capture(small_rig(), tmp_path, frames=3)
    assert json.loads((tmp_path / "scan.json").read_text())["format_version"] == 1


def test_every_tile_takes_every_light(tmp_path):
    area = capture_area(small_rig(**microscope(light=LAMPS)), tmp_path, (0, 0, 0.4, 0), frames=3)
    assert [open_scan(tile).sweeps for tile in area.tiles] == [2, 2]


def test_an_area_and_its_scans_of_format_2_still_open(tmp_path):
    area = open_area(shutil.copytree(SAMPLES / "area_format_2", tmp_path / "area"))
    scan = open_scan(area.tiles[0])
    assert area.manifest.format_version == scan.manifest.format_version == 2
    assert [one.pattern for one in scan.manifest.lightings] == ["East", "West"]
    assert area.manifest.tiles[0].sweep[2] <= len(open_stack(scan))
    darkest = np.minimum(scan.sweep(0).read(2), scan.sweep(1).read(2))
    assert open_stack(scan).read(2) == pytest.approx(darkest, abs=4)
