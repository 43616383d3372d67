"""Scans with no sweep given. Position p focuses p - 2 mm above the plate, and a step is 0.026."""

from threading import Event

import numpy as np
import pytest

from benchmarks.one_press import random_rig
from focusrange import capture, open_rig
from focusrange.api.area import capture_area
from focusrange.errors import DeviceError, InputError
from focusrange.rig.capture.recording import begin_scan
from focusrange.rig.capture.survey.meter import Meter
from focusrange.rig.capture.survey.peaks import FocusCurves, without_lone_rims
from focusrange.rig.scan import open_scan
from tests.rig.capture.rigs import microscope, small_rig, wall

STEP = 0.0256
PAD = {"width_mm": 0.25, "length_mm": 1, "centre_mm": [-0.2, 0], "height_mm": 0.3}


def rig(*features, **changes):
    changes = {"focus": {"limits": [0.5, 3.2], "backlash": 0.02}} | changes
    law = {"positions": [0.0, 10.0]}
    tables = microscope(*features, simulator=law, **changes) | {"sweep": None}
    return open_rig(small_rig(**tables))


def ends(scan):
    return scan.manifest.frames[0].position, scan.manifest.frames[-1].position


@pytest.mark.parametrize(("height", "brightness"), [(0.3, 1), (-0.3, 0.5), (0.05, 300)])
def test_one_press_covers_the_part_and_goes_little_deeper(tmp_path, height, brightness):
    with rig(PAD | {"height_mm": height, "brightness": brightness}) as opened:
        visited = []
        opened.on_arrival, origin = visited.append, opened.position()
        scan = capture(opened, tmp_path)
        assert (opened.position(), opened.camera.exposure_ms) == (origin, 1)
    (low, high), (bottom, top) = ends(scan), sorted([2, 2 + height])
    assert bottom - 4 * STEP < low < bottom - STEP and top + STEP < high < top + 4 * STEP
    assert visited[0] == 3.2 and min(visited[:-1]) > bottom - 0.8
    assert (scan.sweeps > 1) == (brightness > 1)
    shortest, longest = (scan.sweep(n).read(2) for n in (0, scan.sweeps - 1))
    assert np.mean(shortest == 255) < 0.01 and np.median(longest) > 60


def test_a_surface_midway_between_two_looks_is_not_mistaken_for_glare(tmp_path):
    bright = {"shape": "cylinder", "width_mm": 0.15, "height_mm": 0.01, "brightness": 300}
    with rig(bright, part={"distance_mm": 19.95, "brightness": 0.1}) as opened:
        assert ends(capture(opened, tmp_path)) == pytest.approx((2.0, 2.11), abs=0.06)


def test_the_crisp_rim_of_a_bright_things_blur_is_no_surface():
    """The part lies between 6.6 and 6.72, which is 60 depths of field under the first looks."""
    with open_rig(random_rig(2003, widest=True)) as opened:
        opened.move_to(10.0)
        meter, seen, depth = Meter(opened), FocusCurves(), opened.lens.depth_of_field_mm
        for position in 10.0, 9.9, 9.8, 9.7, 9.6, 6.94, 6.84, 6.74, 6.63, 6.53, 6.43:
            seen.add(opened.move_to(position), [meter.look(None)])
    peaks, crisp = seen.peaks(), seen.crisp()
    kept = peaks[without_lone_rims(crisp, peaks / depth, seen.rims(depth))]
    assert peaks[crisp].max() > 9.5
    assert (kept.min(), kept.max()) == pytest.approx((6.6, 6.72), abs=0.05)


def test_a_dark_glossy_dome_is_swept_to_its_top_past_the_glare_of_each_light(tmp_path):
    dome = {"shape": "dome", "width_mm": 0.7, "height_mm": 0.15, "brightness": 0.03, "gloss": 1.0}
    light = {"kind": "simulator", "patterns": {"east": ["east"], "west": ["west"]}}
    focus, camera = {"limits": [1.7, 2.4], "backlash": 0.02}, {"size": [224, 192], "noise": 1}
    with rig(dome, light=light, focus=focus, camera=camera) as opened:
        assert ends(capture(opened, tmp_path)) == pytest.approx((1.95, 2.2), abs=0.04)


def test_frames_are_added_where_the_part_lies_beyond_the_sweep(tmp_path):
    with rig(PAD | {"height_mm": 0.15}) as opened:
        begin_scan(opened, tmp_path, np.linspace(2.02, 2.12, 5).round(3).tolist(), extends=True)
        scan = capture(opened, tmp_path, resume=True)
    assert ends(scan) == pytest.approx((1.95, 2.2), abs=0.03)
    assert np.diff(scan.stack().positions) == pytest.approx(0.025, abs=0.0011)


def test_a_cancelled_survey_starts_anew(tmp_path):
    with rig() as opened:
        cancel = Event()
        assert not capture(
            opened, tmp_path, cancel=cancel, progress=lambda *_: cancel.set()
        ).planned
        assert capture(opened, tmp_path, resume=True).manifest.finished


def test_a_resumed_scan_keeps_the_ends_and_exposures_that_were_found(tmp_path):
    bright, cancel = PAD | {"height_mm": 0.05, "brightness": 300}, Event()
    with rig(bright) as opened:
        begun = capture(opened, tmp_path, cancel=cancel, on_frame=lambda _: cancel.set()).manifest
    with rig(bright) as opened:
        scan = capture(opened, tmp_path, resume=True)
    assert len(begun.frames) < len(begun.plan) <= len(scan.manifest.frames)
    assert scan.manifest.lightings == begun.lightings and scan.sweeps > 1
    assert ends(scan) == pytest.approx((1.95, 2.1), abs=0.04)


def test_an_area_resumes_from_a_fault_in_its_survey_and_from_one_in_a_tile(tmp_path):
    folder, corners, pad = tmp_path / "area", (0, 0, 0.45, 0), PAD | {"centre_mm": [0.65, 0]}

    def failing(when):
        def report(stage, done, total):
            if when(stage, done, total):
                raise DeviceError("unplugged")

        return report

    for resume, when in (False, lambda *_: True), (True, lambda *at: at[:2] == ("Capturing", 10)):
        with rig(pad) as opened, pytest.raises(DeviceError):
            capture_area(opened, folder, corners, resume=resume, progress=failing(when))
    with rig(pad) as opened:
        opened.move_to(2.0)
        heights, move_to = [], opened.stage.move_to
        opened.stage.move_to = lambda *to: (heights.append(opened.position()), move_to(*to))[1]
        area = capture_area(opened, folder, resume=True)
    assert min(heights) > 2.3, "the stage moved with the focus under the top"
    flat, stepped = (ends(open_scan(tile)) for tile in area.tiles)
    assert area.finished and flat[1] < 2.1 and stepped[0] < 2 and stepped[1] > 2.3


def test_a_tile_over_a_black_void_needs_no_more_frames(tmp_path):
    with rig(part={"brightness": 0}, camera={"noise": 0, "exposure_ms": 100}) as opened:
        opened.camera.lamps = ()
        begin_scan(opened, tmp_path, [2.0, 2.025, 2.05], extends=True)
        assert len(capture(opened, tmp_path, resume=True).manifest.frames) == 3


def test_a_blank_part_is_refused_and_leaves_no_scan(tmp_path):
    with rig(part={"contrast": 0}) as opened, pytest.raises(InputError, match="Nothing comes"):
        capture(opened, tmp_path / "scan")
    assert not (tmp_path / "scan").exists()


def test_a_stage_whose_direction_is_unknown_does_not_move(tmp_path):
    focus = {"kind": "grbl", "port": "loop://", "moves_optic": True}
    settings = small_rig(focus=focus, sweep=None, lens={"numerical_aperture": 0.15})
    with pytest.raises(InputError, match="which way the sample lies"):
        capture(settings, tmp_path)


def test_a_lens_finds_its_ends_too(tmp_path):
    scan = capture(small_rig(sweep=None, simulator={"objects": [wall(250)]}), tmp_path)
    assert 2.5 < ends(scan)[0] < 4 < ends(scan)[1] < 5.5


def test_each_tile_sweeps_only_its_own_heights_and_they_stitch(tmp_path):
    with rig(PAD | {"centre_mm": [0.65, 0]}) as opened:
        area = capture_area(opened, tmp_path, (0, 0, 0.45, 0), process=True)
    flat, stepped = (ends(open_scan(tile)) for tile in area.tiles)
    assert flat[1] < 2.1 and stepped[1] > 2.3
    depth = area.result.depth
    assert np.median(depth[:, :60]) - np.median(depth[:, -45:-15]) == pytest.approx(0.3, abs=0.005)
