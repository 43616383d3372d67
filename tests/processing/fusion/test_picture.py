"""The all-in-focus picture, on the scenes that focus stackers get wrong."""

import cv2
import numpy as np
import pytest

from tests.processing.scenes import INSIDE, disc, shoot
from tests.rig.capture.rigs import wall


def excess(shot):
    return (shot.process().all_in_focus - shot.sharp.astype(float)).mean(2)


def distance_from(mask):
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5)


def test_the_picture_is_close_to_the_pinhole_one(still_life, clean):
    assert (clean.all_in_focus - still_life.sharp.astype(float))[INSIDE].std() < 3.5


@pytest.mark.parametrize(
    "behind",
    [wall(1000, brightness=0), wall(1000, brightness=0.15), wall(5000, brightness=0.1)],
    ids=["black", "dark", "never sharp"],
)
def test_a_bright_object_has_no_halo(behind):
    shot = shoot([behind, disc(360, colour="#e0e0e0", contrast=0.5)])
    error, distance = excess(shot), distance_from(shot.labels == 2)
    near, far = (distance > 2) & (distance < 12), distance > 30
    halo_in_the_far_frame = (shot.frames[1] - shot.sharp.astype(float))[near].mean()
    assert halo_in_the_far_frame > 30
    assert abs(error[near].mean() - error[far].mean()) < 2


def test_rear_detail_does_not_show_through_a_plain_object():
    behind = wall(1000, texture="pebbles", contrast=2)
    shot = shoot([behind, disc(350, contrast=0.15, colour="#707070")])
    inside = distance_from(shot.labels == 1)
    rim = (inside > 2) & (inside < 12)
    assert (shot.frames[1] - shot.sharp.astype(float))[rim].std() > 10
    assert excess(shot)[rim].std() < 2


def test_blown_highlights_keep_their_size_and_stay_white():
    spots = [
        disc(598, size=size, centre=(x, 0.5), brightness=30, contrast=0)
        for x, size in ((0.2, 0.02), (0.5, 0.06), (0.8, 0.2))
    ]
    shot = shoot([wall(600), *spots])
    picture, white = shot.process().all_in_focus.min(2), shot.sharp.min(2) >= 250
    assert (picture >= 250).sum() == pytest.approx(white.sum(), rel=0.12)
    assert picture[distance_from(~white) > 2].min() >= 253


def test_equally_sharp_frames_average_their_noise_away():
    shot = shoot([wall(500, contrast=0.3)], np.linspace(1.4, 2.6, 25), f_number=4, noise=3.0)
    one_frame = (shot.frames[12] - shot.sharp.astype(float))[INSIDE].mean(2).std()
    assert excess(shot)[INSIDE].std() < 0.4 * one_frame


@pytest.mark.parametrize("width_px", [1.5, 3, 6])
def test_a_hair_before_a_textured_wall_is_kept(width_px):
    hair = {"distance_mm": 400, "size": 0.7, "aspect": width_px / 168, "turn_deg": 12}
    shot = shoot([wall(900), hair | {"colour": "#302010"}])
    result, on_hair = shot.process(), shot.labels == 2
    assert abs(result.all_in_focus[on_hair].mean() - shot.sharp[on_hair].mean()) < 12
