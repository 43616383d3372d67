"""The scale that a rig file gives its scans, and its objectives and presets."""

import re

import numpy as np
import pytest

from focusrange import capture, open_rig
from focusrange.cli import run
from focusrange.errors import InputError
from focusrange.rig.lens import Lens
from focusrange.rig.rig_file import load_rig_file, parse_rig, with_preset
from focusrange.rig.scan import open_scan
from focusrange.rig.settings import Preset
from tests.rig.capture.rigs import microscope, rig_file, small_rig

OBJECTIVES = [
    {"name": "5x", "pixel_size_um": 4.0, "numerical_aperture": 0.15},
    {"name": "10x", "pixel_size_um": 2.0, "numerical_aperture": 0.3},
]
PRESETS = [{"name": "Fine", "start": 2.0, "stop": 2.05, "exposure_ms": 0.5, "objective": "10x"}]
PAD = {"width_mm": 0.2, "height_mm": 0.1}


def turret(folder, **changes):
    tables = microscope(PAD, objectives=OBJECTIVES, presets=PRESETS, **changes)
    return rig_file(folder, **tables | {"sweep": {"start": 1.95, "stop": 2.15, "frames": None}})


@pytest.mark.parametrize(
    ("focus", "step_mm", "near_first"),
    [
        ({}, None, None),
        ({"moves_optic": True}, 0.4, None),
        ({"moves_optic": True, "um_per_unit": 100.0, "direction": "far-to-near"}, 0.04, False),
    ],
)
def test_travel_is_depth_once_the_rig_file_says_so(tmp_path, focus, step_mm, near_first):
    capture(small_rig(focus=focus), tmp_path)
    stack = open_scan(tmp_path).stack()
    assert (stack.step_mm, stack.near_first) == (pytest.approx(step_mm), near_first)


@pytest.mark.parametrize("adaptive", [False, True])
def test_a_scan_from_a_stage_is_in_mm_with_no_options(tmp_path, adaptive):
    settings = small_rig(**microscope(PAD))
    result = capture(settings, tmp_path, frames=12, adaptive=adaptive, process=True).result
    base, pad = np.median(result.depth[:, :30]), np.median(result.depth[45:75, 65:95])
    assert (base, pad) == pytest.approx((0.2, 0.1), abs=0.003)  # from the nearest focal plane
    assert result.geometry.pixel_size_um == 4


def test_an_objective_gives_the_pixel_size_and_the_step(tmp_path):
    for name, pixel_um, field_um in ("5X", 4, 24.4 + 26.7), ("10x", 2, 6.1 + 6.7):
        with open_rig(turret(tmp_path)) as rig:
            stack = capture(rig, tmp_path / name, objective=name, stop=2.05).stack()
            width_px = (rig.simulator.truth(2).labels[60] == 2).sum()
        assert stack.pixel_size_um == pixel_um and width_px == 200 / pixel_um
        assert 0.4 * field_um < 1000 * stack.step_mm <= 0.5 * field_um


def test_a_macro_lens_on_a_rail_has_the_depth_of_field_of_its_working_aperture():
    lens = Lens(f_number=5, pixel_pitch_um=4, pixel_size_um=4)  # 1:1, so f/10, or NA 0.05
    assert lens.depth_of_field_mm == pytest.approx(0.22 + 0.08)


def test_no_objective_is_assumed_and_a_preset_brings_its_own(tmp_path, capsys):
    arguments = ["capture", "--rig", turret(tmp_path), "-o", str(tmp_path / "scan")]
    for options, cause in ([], "in place: 5x, 10x"), (["--preset", "Fien"], "Choose from: Fine"):
        assert run([*arguments, *options]) == 2 and cause in capsys.readouterr().err
    assert run([*arguments, "--preset", "fine", "--operator", "Zoë"]) == 0
    scan = open_scan(tmp_path / "scan")
    first, last = scan.manifest.frames[0], scan.manifest.frames[-1]
    assert (first.position, last.position, last.exposure_ms) == (2, 2.05, 0.5)
    assert (scan.lens.pixel_size_um, scan.notes["operator"]) == (2, "Zoë")


def test_a_preset_inherits_nothing_from_the_one_before():
    presets = [{"name": "Deep", "frames": 40}, {"name": "Near", "start": 2.0}]
    with open_rig(small_rig(presets=presets)) as rig:
        rig.use(preset="Deep")
        rig.use(preset="Near")
        assert (rig.settings.sweep.start, rig.settings.sweep.frames) == (2, 6)


def test_an_objective_s_calibration_lies_beside_the_rig_file(tmp_path):
    path = rig_file(tmp_path, objectives=[{"name": "Macro", "calibration": "macro.json"}])
    with pytest.raises(InputError, match=re.escape(str(tmp_path / "macro.json"))):
        capture(path, tmp_path / "scan")


def test_a_preset_is_added_to_a_file_whose_comments_stay(tmp_path):
    text = '# Mine\n[camera]\nkind = "simulator"\n'
    preset = Preset(name='Zoë\'s "best"', start=1, stop=2.5)
    longer = with_preset(text, preset)
    assert longer.startswith(text) and parse_rig(longer, tmp_path).presets == (preset,)
    with pytest.raises(InputError, match="twice"):
        with_preset(longer, preset)


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"focus": {"kind": "moonlite", "port": "COM3", "moves_optic": True}}, "needs um_per_unit"),
        ({"focus": {"um_per_unit": 2.0}}, "goes with moves_optic"),
        ({"focus": {"kind": "micromanager"}}, "needs config"),
        ({"presets": [{"name": "A", "objective": "4x"}]}, "no objective '4x'"),
        ({"simulator": {"part": {"distance_mm": 20}}}, "needs stage_pixel_um"),
    ],
)
def test_keys_that_do_not_go_together_are_named(tmp_path, tables, cause):
    with pytest.raises(InputError, match=cause):
        load_rig_file(rig_file(tmp_path, **tables))
