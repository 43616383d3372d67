"""The table, from points whose truth is a formula."""

import numpy as np
import pytest

from tests.calibration.benches import POSITIONS, fitted, lens_mm

BETWEEN = np.linspace(0.35, 6.65, 40)


def worst_error(calibration, truth):
    return np.abs(calibration.curve.distance_at(BETWEEN) / truth - 1).max()


def left_out(calibration):
    return [index for index, one in enumerate(calibration.fit.residuals) if not one.used]


@pytest.mark.parametrize("offset_mm", [0, 150, -120])
def test_the_law_finds_the_lens_on_the_tape_and_needs_no_correction(offset_mm):
    calibration = fitted(np.round(lens_mm(POSITIONS) + offset_mm))
    assert (calibration.perspective, calibration.fit.degree) == (True, 1)
    assert calibration.curve.offset_mm == pytest.approx(offset_mm, abs=10)
    assert worst_error(calibration, lens_mm(BETWEEN) + offset_mm) < 0.006
    assert calibration.warnings == []


def test_a_bent_drive_gets_a_monotone_correction():
    calibration = fitted(np.round(lens_mm(POSITIONS, bend=0.12)))
    assert calibration.fit.degree > 1
    assert left_out(calibration) == []
    assert worst_error(calibration, lens_mm(BETWEEN, bend=0.12)) < 0.01
    assert (np.diff(calibration.curve.distance_at(np.linspace(0, 7, 200))) < 0).all()


def test_the_papers_table_joins_the_points_and_errs_ten_times_as_much():
    distances = np.round(lens_mm(POSITIONS))
    paper = fitted(distances, table="paper")
    positions = [point.position for point in paper.points]
    joined = np.interp(BETWEEN[1:-1], positions, distances)
    assert paper.curve.distance_at(BETWEEN[1:-1]) == pytest.approx(joined, rel=2e-4)
    assert worst_error(paper, lens_mm(BETWEEN)) > 10 * worst_error(
        fitted(distances), lens_mm(BETWEEN)
    )


def test_a_stage_is_told_from_a_lens():
    calibration = fitted(20 - 0.05 * POSITIONS, growth=1.0)
    assert not calibration.perspective
    assert calibration.curve.distance_at(BETWEEN) == pytest.approx(20 - 0.05 * BETWEEN, abs=5e-4)


@pytest.mark.parametrize(
    ("index", "factor"), [(0, 0.1), (9, 10), (4, 1.05), (2, 0.9), (7, -1), (0, 1.3)]
)
def test_a_mistyped_distance_is_named_and_left_out(index, factor):
    distances = np.round(lens_mm(POSITIONS))
    distances[index] *= factor
    calibration = fitted(distances)
    assert left_out(calibration) == [index]
    assert f"point {index + 1} says {distances[index]:g} mm" in calibration.warnings[0]
    assert worst_error(calibration, lens_mm(BETWEEN)) < 0.01


def test_two_swapped_distances_are_both_left_out_on_a_bent_drive():
    distances = np.round(lens_mm(POSITIONS, bend=0.08))
    distances[[3, 4]] = distances[[4, 3]]
    assert left_out(fitted(distances)) == [3, 4]


def test_distances_in_metres_are_questioned():
    assert "Are they in mm?" in fitted(np.round(lens_mm(POSITIONS)) / 1000).warnings[0]


@pytest.mark.parametrize(
    ("distances", "positions", "reason"),
    [
        ([800, 1000, 2000], [6, 4.5, 1.7], "Too few points"),
        ([800, 800, 1000, 1000, 2000], [6, 6, 4.5, 4.5, 1.7], "4 different distances"),
        ([1000, 1010, 1020, 1030], [4.55, 4.5, 4.45, 4.4], "within one step"),
        (lens_mm(POSITIONS)[[4, 9, 1, 7, 0, 3, 8, 2, 6, 5]], POSITIONS, "smooth curve"),
    ],
)
def test_points_that_make_no_calibration_say_why(distances, positions, reason):
    calibration = fitted(distances, np.array(positions))
    assert calibration.fit is None
    assert reason in calibration.problem


def test_the_tables_interval_holds_the_truth_about_as_often_as_it_claims():
    positions, misses = POSITIONS[[0, 2, 4, 7, 9]], []
    for seed in range(40):
        curve = fitted(np.round(lens_mm(positions) + 40), positions, seed, optics="lens").curve
        misses += list(
            (curve.distance_at(BETWEEN) - lens_mm(BETWEEN) - 40) / curve.plus_minus_mm(BETWEEN)
        )
    assert np.mean(np.abs(misses) < 1) > 0.9
    assert np.mean(np.abs(misses) < 0.25) < 0.7  # nor is it needlessly wide


def test_sizes_are_withheld_where_a_bent_drive_cannot_be_told_from_an_offset():
    """The picture's growth is not recorded here, and there is no checkerboard."""
    lens = {"focal_length_mm": 35, "pixel_pitch_um": 15}
    assert fitted(lens_mm(POSITIONS), **lens).fit.optics.image_distance_px
    bent = fitted(lens_mm(POSITIONS, bend=0.05), **lens)
    assert bent.fit.optics.image_distance_px is None
    assert "X and Y are in pixels" in bent.warnings[-1]
    told = fitted(lens_mm(POSITIONS, bend=0.05), lens_at_mm=0, **lens)
    assert told.curve.offset_mm == 0 and told.fit.optics.image_distance_px
    assert worst_error(told, lens_mm(BETWEEN, bend=0.05)) < 0.01
