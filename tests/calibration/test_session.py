"""The guided session, and the quick check."""

import io
import re
from threading import Event

import pytest
from msgspec.structs import replace

from focusrange import (
    InputError,
    calibration_session,
    capture,
    check_calibration,
    load_calibration,
    open_rig,
    process,
)
from focusrange.calibration.equipment import Equipment
from focusrange.cli import run
from focusrange.rig.settings import Objective
from tests.calibration.benches import measured, rig_file, small_rig
from tests.rig.capture.rigs import wall


def distances(calibration):
    return [point.distance_mm for point in calibration.points]


def test_an_operator_takes_corrects_drops_and_redoes_points(tmp_path, monkeypatch, capsys):
    typed = ["500", "done", "7OO", "5000", "0,7 m", "400", "850", "600"]
    typed += ["fix 5 660", "fix 5 600", "redo 9", "drop 1", "redo 1 720", "done"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    path = tmp_path / "lens.json"
    assert run(["calibrate", "--rig", rig_file(tmp_path), "-o", str(path), "--ask", "-q"]) == 0
    said = capsys.readouterr()
    for complaint in "Too few points", "not a distance", "outside the sweep", "no point 9":
        assert complaint in said.err
    assert re.search(r"place the target about \d+ mm away", said.out)
    assert re.search(r"Point 5: 660 mm .* MISTYPED", said.out)
    assert distances(load_calibration(path)) == [720, 400, 850, 600]


def test_an_interrupted_session_goes_on(tmp_path, capsys):
    path = tmp_path / "lens.json"
    with pytest.raises(KeyboardInterrupt), calibration_session(small_rig(), path) as session:
        session.take(500)
        session.take(700)
        raise KeyboardInterrupt
    with pytest.raises(InputError, match=r"unfinished\. Too few points"):
        load_calibration(path)
    assert run(["calibrate", "--rig", rig_file(tmp_path), "-o", str(path), "--points=4"]) == 0
    assert "Going on from" in capsys.readouterr().out
    calibration = load_calibration(path)
    assert (len(calibration.points), distances(calibration)[:2]) == (4, [500, 700])
    assert calibration.distance_at(1.6) == pytest.approx(625, rel=0.005)


def test_a_cancelled_point_changes_nothing(lens_file):
    before, cancel = lens_file.read_bytes(), Event()
    with calibration_session(small_rig(), lens_file) as session:
        assert session.take(500, 0, lambda *_: cancel.set(), cancel) is None
    assert lens_file.read_bytes() == before


def test_a_file_that_is_no_calibration_is_kept(tmp_path, capsys):
    notes = tmp_path / "notes.json"
    notes.write_text('{"sample": 7}')
    assert run(["calibrate", "--rig", rig_file(tmp_path), "-o", str(notes)]) == 2
    assert "is no calibration" in capsys.readouterr().err
    assert notes.read_text() == '{"sample": 7}'


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"camera": {"serial_number": "2"}}, "another camera"),
        ({"lens": {"focal_length_mm": 25.0}}, "another lens"),
        ({"lens": {"f_number": 4.0}}, "another aperture: f/2, where .* has f/4"),
        ({"focus": {"forgets": True}}, "lost its zero"),
    ],
)
def test_another_rig_is_refused_everywhere(lens_file, tmp_path, change, reason):
    other = small_rig(**change)
    with pytest.raises(InputError, match=reason):
        capture(other, tmp_path / "refused", calibration=lens_file)
    with pytest.raises(InputError, match=reason), calibration_session(other, lens_file):
        pass
    with pytest.raises(InputError, match=reason):
        check_calibration(other, lens_file)
    scan = capture(other, tmp_path / "scan", frames=3)
    with pytest.raises(InputError, match=reason):
        process(scan, calibration=lens_file)


def test_a_calibration_belongs_to_one_objective(tmp_path):
    rig = replace(small_rig(), objectives=(Objective(name="5x"), Objective(name="10x")))
    path = tmp_path / "lens.json"
    with pytest.raises(InputError, match="which objective"), calibration_session(rig, path):
        pass
    with calibration_session(rig, path, objective="5x") as session:
        session.take(500)
    with (
        pytest.raises(InputError, match="another objective: 5x"),
        calibration_session(rig, path, objective="10x"),
    ):
        pass


def test_another_region_of_the_sensor_is_refused():
    ours, theirs = (Equipment(shape=(150, 200), region=(left, 0, 200, 150)) for left in (0, 64))
    with pytest.raises(InputError, match="another camera region"):
        ours.require_same(theirs, "the scan", "")


def test_the_check_finds_a_slipped_lens_and_restores_the_zero(lens_file, tmp_path, capsys):
    def check(rig, *options):
        return run(["calibrate", "--rig", rig, "--check", str(lens_file), "-q", *options])

    assert check(rig_file(tmp_path)) == 0
    assert "holds" in capsys.readouterr().out
    earlier = capture(small_rig(simulator={"objects": [wall(600)]}), tmp_path / "earlier")

    slipped = rig_file(tmp_path, simulator={"positions": [0.2, 10.2]})
    assert check(slipped) == 1
    assert "no longer holds" in capsys.readouterr().out
    assert check(slipped, "--restore-zero") == 0
    assert check(slipped, "--distance=800") == 0
    with open_rig(slipped) as rig:
        assert measured(rig, lens_file, wall(420)).objects[0].depth == pytest.approx(420, rel=0.005)
    # What was scanned before the slip keeps the zero of its time.
    assert process(earlier, calibration=lens_file).objects[0].depth == pytest.approx(600, rel=0.005)


def test_the_check_gives_a_forgetful_drive_its_count_back(lens_file):
    with open_rig(small_rig()) as rig:
        rig.zero(rig.position() + 0.3)
        rig.drive.referenced = False
        assert check_calibration(rig, lens_file, 550, restore_zero=True).restored
        assert rig.referenced
        assert rig.move_to(2) == pytest.approx(rig.drive.lens_position(), abs=0.01)


def test_the_check_needs_a_target_in_the_calibrated_range(lens_file):
    with pytest.raises(InputError, match="outside the calibrated range"):
        check_calibration(small_rig(), lens_file, 5000)
