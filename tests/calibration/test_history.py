"""A calibration measures only from a zero that it knows, and never after a failed check."""

import shutil

import pytest

from focusrange import (
    InputError,
    calibration_session,
    capture,
    check_calibration,
    load_calibration,
    open_rig,
    process,
)
from focusrange.api.calibrate import calibrate, check_stored_targets
from tests.calibration.benches import small_rig
from tests.calibration.test_file import SAMPLE
from tests.rig.capture.rigs import wall

SCENE = {"objects": [wall(600)]}
SLIPPED = SCENE | {"positions": [0.2, 10.2]}


def read_mm(scan, calibration):
    """The wall's depth with its ±, and the warnings. A wrong zero would be over 50 mm off."""
    result = process(scan, calibration=calibration)
    found = result.objects[0]
    assert found.plus_minus < 15
    return pytest.approx(found.depth, abs=found.plus_minus), " ".join(result.warnings)


@pytest.mark.parametrize("released", [False, True])
def test_a_zero_that_was_set_anew_is_refused_until_it_is_restored(lens_file, tmp_path, released):
    if released:
        shutil.copy(SAMPLE, lens_file)
    with open_rig(small_rig(simulator=SCENE)) as rig:
        rig.zero(rig.position() - 0.2)
        scan = capture(rig, tmp_path / "scan")
        for _ in ("before a check", "after a failed one"):
            with pytest.raises(InputError, match="set anew"):
                capture(rig, tmp_path / "refused", calibration=lens_file)
            with pytest.raises(InputError, match="another zero"):
                process(scan, calibration=lens_file)
            assert not check_calibration(rig, lens_file, 500).holds
        assert check_calibration(rig, lens_file, 500, restore_zero=True).restored
        assert read_mm(scan, lens_file) == (600, "")
        load_calibration(lens_file).check_rig(rig)

        rig.home()  # the first zero again, where the shift does not apply
        with pytest.raises(InputError, match="set anew"):
            load_calibration(lens_file).check_rig(rig)
        assert read_mm(capture(rig, tmp_path / "homed"), lens_file) == (600, "")


def test_a_zero_that_was_set_on_the_same_mark_needs_only_a_check_that_passes(lens_file):
    with open_rig(small_rig()) as rig:
        rig.zero(rig.position())
        assert check_calibration(rig, lens_file).holds
        load_calibration(lens_file).check_rig(rig)


def test_a_failed_check_stops_later_scans_and_marks_earlier_ones(lens_file, tmp_path):
    vouched = capture(small_rig(simulator=SCENE), tmp_path / "vouched")
    assert check_calibration(small_rig(), lens_file).holds
    doubtful = capture(small_rig(simulator=SCENE), tmp_path / "doubtful")
    slipped = small_rig(simulator=SLIPPED)
    assert not check_calibration(slipped, lens_file).holds
    later = capture(slipped, tmp_path / "later")
    with pytest.raises(InputError, match="failed its check"):
        process(later, calibration=lens_file)
    with pytest.raises(InputError, match="failed its check"):
        capture(slipped, tmp_path / "refused", calibration=lens_file)

    check_calibration(slipped, lens_file, restore_zero=True)
    assert read_mm(later, lens_file) == (600, "")
    assert read_mm(vouched, lens_file) == (600, "")
    assert "next check after this scan failed" in read_mm(doubtful, lens_file)[1]


def test_a_check_that_failed_on_a_typo_is_undone_by_one_that_passes(lens_file, tmp_path):
    scan = capture(small_rig(simulator=SCENE), tmp_path / "scan")
    targets = tmp_path / "targets.csv"
    targets.write_text("stack,distance_mm\nscan,660")
    assert not check_stored_targets(targets, lens_file)[0].holds
    with pytest.raises(InputError, match="a target at 660 mm read"):
        process(scan, calibration=lens_file)
    targets.write_text("stack,distance_mm\nscan,600")
    assert check_stored_targets(targets, lens_file)[0].holds
    assert read_mm(scan, lens_file) == (600, "")


def test_points_from_two_zeros_are_never_mixed(tmp_path):
    path = tmp_path / "lens.json"
    with open_rig(small_rig()) as rig, calibration_session(rig, path) as session:
        rig.zero(rig.position() + 0.1)
        session.take(500)
        capture(rig, tmp_path / "one", frames=3)
        rig.zero(rig.position() + 0.1)
        capture(rig, tmp_path / "other", frames=3)
        with pytest.raises(InputError, match="set anew"):
            session.take(700)
    (tmp_path / "targets.csv").write_text("stack,distance_mm\none,500\nother,700")
    with pytest.raises(InputError, match="line 3: other counts from another zero"):
        calibrate(tmp_path / "targets.csv")
