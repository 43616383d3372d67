"""Measurements on results that are built from known planes. None needs Qt."""

import numpy as np
import pytest
from msgspec.structs import replace

from focusrange import InputError, open_rig
from focusrange.api import measure
from focusrange.processing.geometry import Geometry
from focusrange.processing.result import Result
from focusrange.processing.settings import Settings
from focusrange.rig.capture.frame_count import suggest_frames
from focusrange.rig.rig_file import load_rig_file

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
        (lambda result: measure.level(result, [(150, 0, 51, 10)]), "outside the picture"),
        (lambda result: measure.level(result, [(0, 7, 100, 1)]), "one line"),
        (lambda result: measure.level(result, []), "needs a box"),
        (lambda result: measure.measure_profile(result, (3, 3), (3, 3)), "two different ends"),
    ],
)
def test_bad_requests(call, cause):
    with pytest.raises(InputError, match=cause):
        call(tilted_floor_with_a_block(LENS))


def test_the_suggested_frames_follow_the_aperture():
    shipped, counts = load_rig_file("simulator"), []
    for f_number in (1.4, 5.6):
        camera, lens = (
            replace(shipped.camera, size=(192, 144)),
            replace(shipped.lens, f_number=f_number),
        )
        with open_rig(replace(shipped, camera=camera, lens=lens)) as rig:
            origin = rig.position()
            counts.append(suggest_frames(rig, 0.2, 9))
            assert rig.position() == origin
    assert counts[0] / counts[1] == pytest.approx(4, rel=0.35)
