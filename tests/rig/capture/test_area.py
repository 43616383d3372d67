"""Tiles on the simulated XY stage. One view is 0.64 x 0.48 mm."""

import time
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np
import pytest

from focusrange import capture, open_rig
from focusrange.api.area import capture_area, tile_grid
from focusrange.cli import run
from focusrange.errors import DeviceError, InputError, PositionLost
from focusrange.rig.area import open_area
from focusrange.rig.scan import open_scan
from tests.rig.capture.rigs import microscope, rig_file, small_rig

CORNERS = (0.5, 0.38, -0.5, 0.0)


def rig(**changes):
    return small_rig(**microscope(**changes))


def places(area):
    return [open_scan(tile).stack().stage_mm for tile in area.tiles]


def cut_short(rig, folder, after):
    cancel = Event()

    def progress(stage, done, total):
        if done == after:
            cancel.set()

    return capture_area(rig, folder, CORNERS, frames=3, progress=progress, cancel=cancel)


def test_tiles_show_the_same_sample_where_they_overlap_and_the_rig_goes_back(tmp_path):
    with open_rig(rig(stage={"slack": 0.02}, camera={"noise": 0})) as opened:
        assert tile_grid(opened, CORNERS) == (3, 2)
        area = capture_area(opened, tmp_path, CORNERS, frames=4, sample="Plate")
        assert (opened.stage.position(), opened.position()) == ((0, 0), 2)
    assert area.finished and places(area) == [(x, y) for y in (0, 0.38) for x in (-0.5, 0, 0.5)]
    first, right, _, above = (open_scan(tile).stack().read(1) * 1.0 for tile in area.tiles[:4])
    assert abs(first[5:-5, 130:155] - right[5:-5, 5:30]).max() <= 2  # 0.5 mm is 125 pixels
    assert abs(first[5:20, 5:-5] - above[100:115, 5:-5]).max() <= 2
    assert open_scan(area.tiles[-1]).notes["sample"] == "Plate"


@pytest.mark.parametrize(
    ("changes", "grid"),
    [
        ({"stage": {"turn_deg": 91, "mirrored": True}}, (4, 2)),
        ({"stage": {"turn_deg": 181}}, (3, 3)),
        ({"part": {"contrast": 0}}, (4, 3)),
    ],
)
def test_tiles_overlap_however_the_camera_is_turned(tmp_path, changes, grid):
    cancel = Event()
    stop = {"on_frame": lambda shot: cancel.set(), "cancel": cancel}
    tiles = capture_area(rig(**changes), tmp_path, (0, 0, 1, 0.5), **stop).manifest.tiles
    assert (len({tile.x for tile in tiles}), len({tile.y for tile in tiles})) == grid


def test_an_area_resumes_within_a_tile_by_its_own_plan_and_exposure(tmp_path):
    assert len(cut_short(rig(), tmp_path, after=7).tiles) == 2
    kept = (tmp_path / "tiles/r00_c00/frames/frame_001.tif").read_bytes()
    area = capture_area(rig(camera={"exposure_ms": 3.0}), tmp_path, resume=True)
    frames = [frame for tile in area.tiles for frame in open_scan(tile).manifest.frames]
    assert area.finished and len(frames) == 18 and {frame.exposure_ms for frame in frames} == {1}
    assert (tmp_path / "tiles/r00_c00/frames/frame_001.tif").read_bytes() == kept


def test_a_stage_without_a_reference_resumes_only_while_it_keeps_its_count(tmp_path):
    forgetful = rig(stage={"forgets": True})
    with open_rig(forgetful) as opened:
        cut_short(opened, tmp_path, after=7)
        with pytest.raises(InputError, match="stage has lost"):
            capture_area(forgetful, tmp_path, resume=True)
        assert capture_area(opened, tmp_path, resume=True).finished


@pytest.mark.parametrize("zeroed", ["stage", "focus"])
def test_an_area_does_not_resume_from_another_zero(tmp_path, zeroed):
    with open_rig(rig()) as opened:
        cut_short(opened, tmp_path, after=4)
        (opened.stage if zeroed == "stage" else opened).zero()
        with pytest.raises(InputError, match=f"the {zeroed}.* has lost"):
            capture_area(opened, tmp_path, resume=True)


@pytest.mark.parametrize("zeroed_anew", [False, True])
def test_a_single_scan_resumes_at_its_own_place(tmp_path, zeroed_anew):
    cancel, seen_from = Event(), set()
    with open_rig(rig()) as opened:
        opened.stage.move_to(0.3, -0.1)
        capture(opened, tmp_path, on_frame=lambda shot: cancel.set(), cancel=cancel)
    with open_rig(rig()) as opened:  # it wakes at 0, 0
        look = {"on_frame": lambda shot: seen_from.add(opened.stage.looks_at_mm())}
        if zeroed_anew:
            opened.stage.zero(1, 1)
            with pytest.raises(InputError, match=r"left the scan's place, 0\.3, -0\.1 mm"):
                capture(opened, tmp_path, resume=True)
            assert opened.stage.looks_at_mm() == (0, 0)
        else:
            assert capture(opened, tmp_path, resume=True, **look).manifest.finished
            assert [*seen_from] == [pytest.approx((0.3, -0.1))]


def test_no_tile_is_taken_after_the_stage_has_lost_its_reference(tmp_path):
    with open_rig(rig()) as opened, pytest.raises(PositionLost, match="1 of 6 tiles"):
        forget = partial(setattr, opened.stage.y.drive, "referenced", False)
        capture_area(opened, tmp_path, CORNERS, frames=3, on_frame=lambda shot: forget())


def test_a_fault_of_the_stage_stops_it_and_keeps_the_tiles(tmp_path):
    with open_rig(rig(stage={"fault": "alarm", "fault_after": 6})) as opened:
        with pytest.raises(DeviceError, match=r"stage X drive raised.*\n2 of 6 tiles are kept"):
            capture_area(opened, tmp_path, CORNERS, frames=3)
        assert any("stage X > stop" in line for line in opened.log.recent)
    assert open_area(tmp_path).manifest.position_lost


@pytest.mark.parametrize(
    ("tables", "options", "cause"),
    [
        (microscope(), "--area 0 0 51 1", "outside the stage's X limits"),
        (microscope(), "--area 0 0 1 nan", "outside the stage's Y limits"),
        (microscope(), "--area -50 -50 50 50", "the most is 2,500"),
        (microscope(), "--area 0 0 1 1 --overlap 20", "overlap by 0.05 to 0.75"),
        ({}, "--area 0 0 1 1", "no XY stage"),
        ({"stage": {"kind": "simulator"}}, "--area 0 0 1 1", "fixed pixel size"),
    ],
)
def test_an_impossible_area_is_refused_and_leaves_nothing(tmp_path, capsys, tables, options, cause):
    arguments = ["capture", "--rig", rig_file(tmp_path, **tables), "-o", str(tmp_path / "area")]
    assert run([*arguments, *options.split()]) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["rig.toml"]


def test_the_command_takes_negative_corners_and_never_overwrites(tmp_path, capsys):
    arguments = ["capture", "--rig", rig_file(tmp_path, **microscope()), "-o", str(tmp_path / "a")]
    arguments += ["--frames", "3", "--area", "-0.2", "-0.1", "0.2", "-0.1"]
    assert run(arguments) == 0 and "2 tiles in" in capsys.readouterr().out
    assert np.allclose(places(open_area(tmp_path / "a")), [(-0.2, -0.1), (0.2, -0.1)])
    assert run(arguments) == 2 and "never overwritten" in capsys.readouterr().err


def test_a_tile_is_processed_while_the_next_is_taken(tmp_path):
    first, waited = tmp_path / "tiles/r00_c00/result/result.json", []

    def progress(stage, done, total):
        if (stage, done) == ("Capturing", total - 1):  # within the second tile
            deadline = time.monotonic() + 300
            while not first.exists() and time.monotonic() < deadline:
                time.sleep(0.02)
            waited.append(first.stat().st_mtime_ns)

    area = capture_area(rig(), tmp_path, (0, 0, 0.4, 0), process=True, progress=progress)
    assert waited == [first.stat().st_mtime_ns]  # and not again for the stitching
    assert area.result.depth.shape[1] == pytest.approx(260, abs=2)


def test_the_stage_command_moves_within_the_limits(tmp_path, capsys):
    arguments = ["stage", "--rig", rig_file(tmp_path, **microscope()), "--move"]
    assert run([*arguments, "-1.5", "2"]) == 0 and capsys.readouterr().out == "-1.5 2 mm\n"
    assert run([*arguments, "0", "51"]) == 2 and "Y limits" in capsys.readouterr().err
    assert run([*arguments[:-1], "--zero", "--at", "-3", "60"]) == 0
    output = capsys.readouterr()
    assert output.out == "-3 60 mm\n" and "outside its limits" in output.err


def test_the_stored_sample_opens():
    area = open_area(Path(__file__).parent / "area_format_1")
    assert area.finished and places(area) == [(0, 0), (0.1, 0)]
    assert open_scan(area.tiles[1]).stack().step_mm == pytest.approx(0.15)
