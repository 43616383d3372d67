"""The accuracy of the default method, against the simulator's truth."""

import numpy as np
import pytest

import focusrange
from tests.processing.scenes import INSIDE, disc, shoot
from tests.rig.capture.rigs import wall


def test_depth_and_outlines_of_a_still_life(still_life, clean):
    error = still_life.error(clean)[INSIDE]
    assert error.mean() < 0.08 and np.mean(error > 0.5) < 0.02
    assert min(still_life.overlaps(clean)) > 0.9
    assert len(clean.objects) == 5  # the wall that shows through the ring is the wall
    assert not clean.warnings


def test_objects_come_nearest_first_with_their_true_distances():
    shot = shoot([wall(900), disc(400, centre=(0.27, 0.5)), disc(600, centre=(0.73, 0.5))])
    objects = shot.process(focal_length_mm=16, pixel_pitch_um=7.5).objects
    assert [found.depth for found in objects] == pytest.approx([400, 600, 900], rel=0.01)
    width = 120 * 0.0075 * (400 - 16) / 16
    assert objects[0].width == pytest.approx(width, rel=0.05)
    assert objects[0].x < 0 < objects[1].x


def test_the_same_input_gives_the_same_output(still_life, clean):
    again = still_life.process()
    for name in ("range_class", "confidence", "segments", "all_in_focus"):
        assert np.array_equal(getattr(again, name), getattr(clean, name))


@pytest.mark.parametrize(("frames", "f_number"), [(6, 1.2), (12, 2.0), (40, 4.0)])
def test_a_receding_floor_is_one_smooth_segment(frames, f_number):
    shot = shoot([wall(520, slant_mm=(0, 400))], np.linspace(0.8, 3.2, frames), f_number=f_number)
    result = shot.process()
    assert len(result.objects) == 1
    assert shot.error(result)[INSIDE].mean() < 0.015 * frames + 0.05


def test_uneven_steps():
    positions = np.array([0.8, 0.95, 1.1, 1.25, 1.7, 2.2, 2.35, 2.5, 2.65, 3.2])
    objects = shoot([wall(950), disc(410)], positions).process().objects
    assert [found.depth for found in objects] == pytest.approx([410, 950], rel=0.015)


def test_a_noisy_grey_stack():
    shot = shoot(size=(480, 360), colour=False, noise=5.0)
    assert shot.error(shot.process())[INSIDE].mean() < 0.2


def test_large_frames_give_maps_of_their_own_size():
    shot = shoot([wall(900), disc(420)], np.linspace(0.9, 2.6, 7), size=(1501, 1003), colour=False)
    result = shot.process()
    assert result.range_class.shape == result.all_in_focus.shape == (1003, 1501)
    assert sum(found.area_px for found in result.objects) == 1501 * 1003
    assert shot.error(result).mean() < 0.06
    assert (result.all_in_focus - shot.sharp.astype(float))[INSIDE].std() < 3


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("shape", [(16, 16), (17, 200), (61, 33)])
def test_small_and_odd_frames(shape, method):
    frames = [frame[: shape[0], : shape[1]] for frame in shoot([wall(500)]).frames[4:7]]
    result = focusrange.process(frames, method=method)
    assert result.range_class.shape == shape and np.isfinite(result.range_class).all()


def test_the_direction_is_found_from_occlusion(still_life):
    forward = focusrange.process(still_life.frames, reference=6)
    backward = focusrange.process(still_life.frames[::-1], reference=5)
    assert (forward.direction_origin, forward.geometry.runs_near_to_far) == ("found", False)
    assert (backward.direction_origin, backward.geometry.runs_near_to_far) == ("found", True)
    assert np.abs(11 - backward.range_class - forward.range_class).mean() < 0.01


def test_a_flat_wall_has_no_direction_to_find():
    assert focusrange.process(shoot([wall(500)]).frames).direction_origin == "assumed"


def test_breathing_is_measured(still_life, clean):
    image_distance = 1 / (1 / 16 - 1 / still_life.distances)
    assert clean.warps[:, 0, 0] == pytest.approx(image_distance / image_distance[6], abs=0.002)


def test_an_aligned_stack_stays_as_it_is():
    result = shoot(lens={"breathing": 0.0}).process()
    assert (result.warps == np.eye(3)[:2]).all()


def test_optical_sections_take_the_brightest_plane():
    planes, rows, columns = np.ogrid[:20, :90, :120]
    spots = [(6.3, 30, 30), (12.0, 60, 85)]
    light = sum(
        np.exp(-((planes - z) ** 2) / 8 - ((rows - y) ** 2 + (columns - x) ** 2) / 100)
        for z, y, x in spots
    )
    frames = np.random.default_rng(0).poisson(5 + 2000 * light).astype(np.uint16)
    result = focusrange.process(frames, step_mm=1.0)
    assert [result.depth[y, x] for _, y, x in spots] == pytest.approx([6.3, 12.0], abs=0.15)
    assert result.measured[30, 30] and not result.measured[80, 10]
    assert len(result.objects) == 3 and result.all_in_focus[60, 85] > 1800


def test_a_fine_sweep_follows_a_steep_slope():
    shot = shoot([wall(500, slant_mm=(250, 0))], np.linspace(1.2, 2.9, 36), size=(200, 150))
    result = shot.process()
    assert shot.error(result)[INSIDE].mean() < 0.15 and len(result.objects) == 1
