"""A recipe follows its part, and refuses another."""

import cv2
import numpy as np
import pytest

from focusrange import InputError
from focusrange.api.measure import difference, inspect, save_recipe
from focusrange.processing.inspection.locating import Appearance, locate
from tests.processing.inspection.surfaces import (
    RECIPE,
    TRUTH,
    UM,
    coordinates,
    noise,
    part,
    result_of,
)

SIDE = 320


def placed(shift=(0, 0), turn=0.0, seed=0, shape=part, shade=0.0):
    """Each seed is another piece, with a grain and a tilt of its own."""
    x, y = (SIDE / 240 * (axis - 119.5) + 119.5 for axis in coordinates(shift, turn, SIDE))
    rng, height = np.random.default_rng(seed), shape(x, y)
    picture = (128 + 20 * noise(x.shape, 3, rng) + shade * height).clip(0, 255).astype("u1")
    return result_of(height + rng.uniform(-0.01, 0.01) * x, 0.2, seed, picture=picture)


def missed_by(motion, shift, turn):
    truth = cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, turn, 1)
    truth[:, 2] += shift
    return np.abs((motion - truth) @ [[60, 260], [60, 260], [1, 1]]).max()


@pytest.mark.parametrize(
    ("shift", "turn"), [((0, 0), 0), ((31, -18), 7), ((-9, 25), 133), ((40, 0), -88)]
)
def test_another_piece_is_found_by_its_shape(shift, turn):
    template, found = (Appearance.of_result(r) for r in (placed(), placed(shift, turn, 1)))
    assert missed_by(locate(template, found), shift, turn) < 0.5


def hub(teeth=0, keyway=False):
    def shape(x, y):
        radius, angle = np.hypot(x - 119.5, y - 119.5), np.arctan2(y - 119.5, x - 119.5)
        inside = radius < 62 + 8 * np.cos(teeth * angle)
        return 10.0 * (inside & ~(keyway & (x > 172) & (abs(y - 119.5) < 8)))

    return shape


@pytest.mark.parametrize(
    ("shape", "turn", "smallest"),
    [
        (hub(), 0, 0),
        (hub(), 70, 0),
        (hub(12), 101, 11),
        (hub(4), 2, 2),
        (hub(keyway=True), 140, 140),
    ],
    ids=["round", "round and turned", "a gear", "four lobes", "round with a keyway"],
)
def test_a_symmetric_part_takes_the_smallest_turn_that_fits(shape, turn, smallest):
    template = Appearance.of_result(placed(shape=shape))
    for seed in (1, 2, 3):
        found = Appearance.of_result(placed((14, -9), turn, seed, shape))
        assert missed_by(locate(template, found), (14, -9), smallest) < 1.5


def test_a_picture_alone_will_do():
    first, second = placed(shade=8), placed((20, 12), -40, 1, shade=8)
    template = Appearance.of(first.all_in_focus, None, first.geometry)
    assert missed_by(locate(template, Appearance.of_result(second)), (20, 12), -40) < 1.5
    with pytest.raises(InputError, match="not the recipe's part"):
        locate(template, Appearance.of_result(placed(seed=2)))


def test_a_box_keeps_a_fixture_out_of_the_match():
    def on_fixture(result):
        result.range_class[:, :30] -= 6 * (np.arange(SIDE) // 20 % 2)[:, None]
        return Appearance.of_result(result)

    motion = locate(on_fixture(placed()), on_fixture(placed((14, 20), 5, 1)), (65, 60, 200, 150))
    assert missed_by(motion, (14, 20), 5) < 0.5


def test_a_saved_recipe_follows_a_part_and_refuses_its_mirror_image(tmp_path):
    save_recipe(RECIPE, tmp_path / "plate.toml", template=result_of(part(*coordinates()), 0.1))
    inspection = inspect(placed((12, -9), 25, 1), tmp_path / "plate.toml")
    for name in ("pad", "hole", "cone", "ramp"):
        assert inspection[name].value == pytest.approx(TRUTH[name], rel=0.04)
    for other in (lambda x, y: part(239 - x, y), lambda x, y: 0 * x, lambda x, y: -part(x, y)):
        refused = inspect(placed(shape=other), tmp_path / "plate.toml")
        assert "not the recipe's part" in refused.refusal and refused.verdict == "unsure"
        assert all(np.isnan(one.value) for one in refused.readings)


def test_the_difference_of_two_parts_shows_what_changed():
    taller = placed((10, 5), 20, 1, lambda x, y: part(x, y, pad=14))
    change = difference(placed(), taller)
    assert np.median(change[90:110, 90:120]) == pytest.approx(-2 * UM, abs=0.2 * UM)
    assert abs(np.median(change[210:240, 100:220])) < 0.1 * UM and np.isnan(change[0, 0])
