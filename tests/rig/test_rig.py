from contextlib import closing
from threading import Event, Timer

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from focusrange import autofocus, open_rig
from focusrange.errors import InputError, PositionLost
from focusrange.rig.capture.frame_count import suggest_frames
from focusrange.rig.capture.sweep import plan_sweep, sweep, sweep_in_memory
from focusrange.rig.lens import Lens
from focusrange.rig.plan import frames_to_cover
from focusrange.rig.rig import Rig
from tests.rig.capture.rigs import moves, small_rig, wall


@settings(deadline=None, derandomize=True, database=None, max_examples=60)
@given(st.lists(st.floats(1.03, 4.97), max_size=6), st.sampled_from([0.001, 0.25, 1.0]))
def test_no_move_leaves_the_limits_even_by_rounding_or_for_a_run_up(targets, resolution):
    rig = Rig(small_rig(focus={"limits": [1.03, 4.97], "resolution": resolution, "backlash": 0.5}))
    for target in targets:
        assert 1.03 <= rig.move_to(target) <= 4.97
    assert all(1.03 <= position <= 4.97 for position in moves(rig.log.recent))


@pytest.mark.parametrize("position", [-0.001, 10.001, float("nan"), float("inf")])
def test_a_move_or_a_sweep_outside_the_limits_is_refused_before_anything_moves(position):
    rig = Rig(small_rig())
    with pytest.raises(InputError, match="limits"):
        rig.move_to(position)
    with pytest.raises(InputError, match="limits"):
        next(sweep(rig, [1, 2, position]))
    assert not moves(rig.log.recent)


def test_the_lens_lands_in_the_same_place_from_either_side():
    rig = Rig(small_rig(focus={"slack": 0.08}))
    for target in [5, 3, 3.01, 2.99, 8, 7.95, 1]:
        rig.move_to(target)
        assert rig.drive.lens_position() == pytest.approx(target)
    careless = Rig(small_rig(focus={"slack": 0.08, "backlash": 0}))
    careless.move_to(1)
    assert careless.drive.lens_position() == pytest.approx(1.08)


def test_a_sweep_rises_without_turning_back_and_then_returns():
    rig = Rig(small_rig())
    stack = sweep_in_memory(rig, plan_sweep(rig, start=3, stop=1, frames=5))
    assert stack.positions == [1, 1.5, 2, 2.5, 3]
    assert moves(rig.log.recent) == [0.9, 1, 1.5, 2, 2.5, 3, 1.9, 2]


def test_each_frame_shows_its_own_position_despite_ringing_and_a_late_read_out():
    camera = {"noise": 0, "latency_ms": 20}
    rig = Rig(small_rig(camera=camera, focus={"ringing_ms": 15, "settle_ms": 30}))
    for shot in list(sweep(rig, [1, 2, 3])):
        assert np.abs(shot.image - rig.simulator.render(shot.asked).astype(int)).mean() < 0.1


def test_the_next_move_runs_while_the_frame_is_read_out():
    rig = Rig(small_rig())
    moved, move_to, read_out = Event(), rig.drive.move_to, rig.camera.read_out
    rig.drive.move_to = lambda to, cancel: (move_to(to), to == 4 and moved.set())
    rig.camera.read_out = lambda: read_out() if moved.wait(5) else pytest.fail("no overlap")
    assert [shot.position for shot in sweep(rig, [3, 4])] == [3, 4]


def test_averaging_four_exposures_halves_the_noise():
    scene = {"objects": [wall(500, contrast=0)]}
    rig = Rig(small_rig(camera={"noise": 2, "colour": False}, simulator=scene))
    assert rig.grab(average=4).std() / rig.grab().std() == pytest.approx(0.5, abs=0.04)


def test_cancelling_stops_the_motor_in_the_middle_of_a_move():
    rig, cancel = Rig(small_rig(focus={"speed": 0.01})), Event()
    Timer(0.1, cancel.set).start()
    with closing(sweep(rig, [9], cancel=cancel)) as shots:
        assert not list(shots)
    assert "focus > stop" in rig.log.recent[-1]
    assert rig.position() < 3


def test_a_sweep_ends_at_the_frame_at_which_the_drive_loses_its_reference():
    rig, taken = Rig(small_rig()), []
    move_to = rig.drive.move_to

    def move_and_forget(position, cancel):
        move_to(position, cancel)
        rig.drive.referenced = position < 3  # as a Zaber stage does, without an error

    rig.drive.move_to = move_and_forget
    with pytest.raises(PositionLost):
        taken.extend(shot.position for shot in sweep(rig, [1, 2, 3, 4]))
    assert taken == [1, 2]


def test_more_frames_than_the_drive_has_steps_are_refused():
    with pytest.raises(InputError, match="only 3 positions"):
        plan_sweep(Rig(small_rig(focus={"resolution": 1.0})))


def test_nothing_homes_unless_the_rig_file_asks():
    with open_rig(small_rig(focus={"forgets": True})) as rig:
        assert not rig.referenced and not any("home" in line for line in rig.log.recent)
    with open_rig(small_rig(focus={"forgets": True, "home_on_connect": True})) as rig:
        assert rig.referenced


def test_a_plan_by_depth_of_field_keeps_every_distance_within_two_pixels_of_blur():
    frames = frames_to_cover(500, 4000, Lens(focal_length_mm=35, f_number=4, pixel_pitch_um=5))

    def worst_blur_px(count):
        return 35**2 / 4 * (1 / 500 - 1 / 4000) / (count - 1) / 2 / 0.005

    assert worst_blur_px(frames) <= 2 < worst_blur_px(frames - 1)
    assert frames_to_cover(500, 4000, Lens(focal_length_mm=35)) is None


@pytest.mark.parametrize(
    ("region", "distance_mm"), [(None, 420), ((0, 0, 40, 120), 730), ((136, 48, 24, 24), 220)]
)
def test_autofocus_finds_what_is_in_the_region_even_beyond_the_sweep(region, distance_mm):
    near = {"distance_mm": 220, "centre": [0.95, 0.5], "size": 0.9, "aspect": 0.6}
    scene = {"objects": [wall(730), {"distance_mm": 420, "size": 0.5}, near]}
    rig = Rig(small_rig(simulator=scene, focus={"slack": 0.05}))
    found = autofocus(rig, region)
    assert found == pytest.approx(1000 / distance_mm, abs=0.05)  # 0.16 pixels of blur
    assert rig.drive.lens_position() == pytest.approx(found)


def test_the_suggested_frames_follow_the_aperture():
    counts = []
    for f_number in 1.4, 5.6:
        lens = {"f_number": f_number, "pixel_pitch_um": 7.5}
        rig = Rig(small_rig(camera={"size": [192, 144]}, lens=lens))
        counts.append(suggest_frames(rig, 0.2, 9))
        assert rig.position() == 2
    assert counts[0] / counts[1] == pytest.approx(4, rel=0.35)


def test_autofocus_on_a_blank_region_says_so_and_goes_back():
    rig = Rig(small_rig(simulator={"objects": [wall(500, contrast=0)]}))
    with pytest.raises(InputError, match="texture"):
        autofocus(rig)
    assert rig.position() == 2
    with pytest.raises(InputError, match="160 × 120"):
        autofocus(rig, (150, 0, 40, 40))
