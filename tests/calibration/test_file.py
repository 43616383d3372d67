"""The calibration file. `format_1.json` stays as it is, for every later release to open."""

import json
from pathlib import Path

import numpy as np
import pytest

from focusrange import InputError, calibration_session, load_calibration, open_rig
from tests.calibration.benches import measured, small_rig
from tests.rig.capture.rigs import wall

SAMPLE = Path(__file__).with_name("format_1.json")


def edited(tmp_path, change):
    stored = json.loads(SAMPLE.read_text("utf-8"))
    change(stored)
    (tmp_path / "lens.json").write_text(json.dumps(stored))
    return tmp_path / "lens.json"


def test_format_1_opens_and_measures():
    calibration = load_calibration(SAMPLE)
    assert [calibration.distance_at(p) for p in (1.25, 2.5)] == pytest.approx([800, 400], rel=0.005)
    with open_rig(small_rig()) as rig:
        result = measured(rig, calibration, wall(600))
    assert np.abs(result.depth / 600 - 1).mean() < 0.015
    assert result.geometry.lateral_unit == "mm"


def test_format_1_takes_more_points(tmp_path):
    with calibration_session(small_rig(), edited(tmp_path, lambda _: None)) as session:
        assert session.take(600) == 5
        assert all(residual.used for residual in session.calibration.fit.residuals)


def test_a_distance_that_was_edited_by_hand_is_fitted_anew(tmp_path):
    path = edited(tmp_path, lambda stored: stored["points"][0].update(distance_mm=50))
    assert "point 1 says 50 mm" in load_calibration(path).warnings[0]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda stored: stored.update(format_version=2, points="new"), "Upgrade"),
        (lambda stored: stored.pop("equipment"), "damaged"),
        (lambda stored: stored["fit"]["curve"]["axis"].pop(), "damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, change, reason):
    with pytest.raises(InputError, match=reason):
        load_calibration(edited(tmp_path, change))
