"""Measurements on results that are built from known planes."""

import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace

from focusrange import InputError
from focusrange.api import measure
from focusrange.processing.geometry import Geometry
from focusrange.processing.result import Result
from focusrange.processing.settings import Settings
from tests.processing.inspection.surfaces import UM, result_of

SHAPE = (150, 200)
LENS = replace(Geometry.from_distances(SHAPE, [400, 2000]), image_distance_px=300.0, offset_mm=50.0)
STAGE = replace(Geometry.from_step(SHAPE, 2, 1500), pixel_size_um=3000.0)
NORMAL = np.array([np.sin(0.3) * 0.6, np.sin(0.3) * 0.8, np.cos(0.3)])
FLOOR_MM, STEP_MM = 800, 60
BLOCK, ON_BLOCK, WHOLE = np.s_[40:110, 100:170], (110, 50, 50, 50), (0, 0, 200, 150)
ON_FLOOR = (5, 5, 60, 140)


def tilted_floor_with_a_block(geometry, noise=0.0):
    rows, columns = np.indices(SHAPE)
    right, up = columns - 99.5, 74.5 - rows
    reach, segments = np.full(SHAPE, float(FLOOR_MM)), np.full(SHAPE, 2, np.uint16)
    reach[BLOCK], segments[BLOCK] = FLOOR_MM - STEP_MM, 1
    sideways = NORMAL[0] * right + NORMAL[1] * up
    if geometry.perspective:
        axis = (sideways / 300 + NORMAL[2]) / reach
    else:
        axis = (reach - 3 * sideways) / NORMAL[2]
    classes = (axis - geometry.axis[0]) / (geometry.axis[1] - geometry.axis[0])
    classes += noise * np.random.default_rng(1).standard_normal(SHAPE)
    return Result(
        range_class=classes.astype("f4"),
        confidence=np.ones(SHAPE, "f4"),
        segments=segments,
        all_in_focus=np.zeros(SHAPE, "u1"),
        objects=[],
        geometry=geometry,
        settings=Settings(),
        reference_frame=0,
        source="",
        frame_names=["0", "1"],
        direction_origin="given",
        stages=[],
        focus_curves=np.arange(24, dtype="f4").reshape(2, 3, 4),
        warps=np.zeros((2, 2, 3)),
    )


@pytest.mark.parametrize("geometry", [LENS, STAGE], ids=["lens", "stage"])
@pytest.mark.parametrize("noise", [0, 0.002])
def test_levelling_ignores_the_block_and_steps_are_square_to_the_floor(geometry, noise):
    result = tilted_floor_with_a_block(geometry, noise)
    plane = measure.level(result, [WHOLE])
    assert plane.tilt_degrees == pytest.approx(np.degrees(0.3), abs=0.05)
    step = measure.measure_step(result, ON_FLOOR, ON_BLOCK, plane)
    assert step.height == pytest.approx(STEP_MM, abs=0.3)
    assert measure.object_heights(result, plane) == pytest.approx({1: STEP_MM, 2: 0}, abs=0.3)


def test_without_lens_data_a_plane_is_still_flat_and_heights_run_along_z():
    result = tilted_floor_with_a_block(replace(LENS, image_distance_px=None))
    plane = measure.level(result, [ON_FLOOR])
    step = measure.measure_step(result, ON_FLOOR, ON_BLOCK, plane)
    assert step.height == pytest.approx(STEP_MM / NORMAL[2], abs=0.05) and step.scatter < 0.01
    assert plane.tilt_degrees is None
    assert measure.measure_distance(result, (0, 0), (0, 9)).length is None


def test_distance_and_profile_on_a_stage():
    result = tilted_floor_with_a_block(STAGE)
    distance = measure.measure_distance(result, (10, 20), (10, 120))
    assert distance.length == pytest.approx(np.hypot(300, 300 * NORMAL[0] / NORMAL[2]), rel=1e-4)
    profile = measure.measure_profile(result, (75, 190), (75, 10), measure.level(result, [WHOLE]))
    assert profile.along[[0, -1]] == pytest.approx([0, 540])
    assert profile.height[[0, 50, 180]] == pytest.approx([0, STEP_MM, 0], abs=0.01)
    assert measure.measure_point(result, (149, 60)).focus_curve.tolist() == [9, 21]


@pytest.mark.parametrize("box", [(-20, 5, 80, 140), (-10, 10, 60, 150, 15)])
def test_a_levelling_box_that_is_partly_out_of_view_uses_the_rest(box):
    plane = measure.level(tilted_floor_with_a_block(STAGE), [box])
    assert plane.tilt_degrees == pytest.approx(np.degrees(0.3), abs=0.01)


def test_what_was_filled_in_is_flagged_and_never_fitted():
    result = tilted_floor_with_a_block(LENS)
    result.confidence[:, 70:] = 0.1
    result.range_class[:, 70:] = 0.5
    assert measure.level(result, [WHOLE]).tilt_degrees == pytest.approx(np.degrees(0.3), abs=0.05)
    assert not measure.measure_distance(result, (5, 5), (5, 150)).measured
    with pytest.raises(InputError, match="Too little was measured"):
        measure.measure_step(result, ON_FLOOR, ON_BLOCK)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda result: measure.measure_point(result, (-1, 5)), "outside the picture"),
        (lambda result: measure.level(result, [(180, 0, 51, 10)]), "outside the picture"),
        (lambda result: measure.level(result, [(0, 7, 100, 1)]), "one line"),
        (lambda result: measure.level(result, []), "needs a box"),
        (lambda result: measure.measure_profile(result, (3, 3), (3, 3)), "two different ends"),
    ],
)
def test_bad_requests(call, cause):
    with pytest.raises(InputError, match=cause):
        call(tilted_floor_with_a_block(LENS))


@pytest.mark.parametrize("share", [0.25, 0.5, 0.7])
@pytest.mark.parametrize("tilt", [0, 0.1])
def test_a_step_refuses_a_box_that_lies_on_two_levels(share, tilt):
    columns = np.indices((120, 200))[1]
    result = result_of(3.0 * (columns >= 120) + tilt * columns, 0.2)
    with pytest.raises(InputError, match="two levels"):
        measure.measure_step(result, (5, 5, 40, 40), (round(80 + 40 * share), 40, 40, 40))


def test_a_step_leaves_out_a_sliver_of_another_level():
    result = result_of(10.0 * (np.indices((120, 200))[1] >= 120), 0.2)
    step = measure.measure_step(result, (5, 5, 40, 40), (116, 40, 40, 40))
    assert abs(step.height - 10 * UM) < step.plus_minus < 0.2 * UM


def test_levelling_on_two_small_boxes_in_a_line_shows_in_the_plus_minus():
    in_line = [(5, 5, 8, 8), (185, 5, 8, 8)]
    base, top, covered = (80, 0, 40, 30), (80, 120, 40, 30), 0
    for seed in range(40):
        result = result_of(np.zeros(SHAPE), 0.2, seed)
        weak = measure.measure_step(result, base, top, measure.level(result, in_line))
        covered += abs(weak.height) <= weak.plus_minus
    sound = measure.level(result, [*in_line, (95, 140, 8, 8)])
    assert covered >= 35
    assert weak.plus_minus > 4 * measure.measure_step(result, base, top, sound).plus_minus


def test_a_calibration_errs_alike_at_like_depths():
    """Its error of 1 µm counts in full in a depth, and hardly at all in a low step."""
    columns = np.indices((60, 150))[1]
    result = result_of(0.5 * (columns >= 50) + 40 * (columns >= 100))
    geometry = replace(result.geometry, axis_error=(UM, UM))
    result = dataclasses.replace(result, geometry=geometry)
    low, tall = (measure.measure_step(result, (5, 5, 40, 40), (x, 5, 40, 40)) for x in (55, 105))
    assert measure.measure_point(result, (9, 9)).plus_minus == pytest.approx(1.96 * UM)
    assert low.plus_minus < 0.05 * UM and UM < tall.plus_minus < 4 * UM
