"""Gears whose turn only a small feature tells. Pixels are 1 µm."""

import numpy as np
import pytest

from focusrange.api.measure import inspect
from focusrange.processing.inspection.locating import Appearance, locate
from tests.processing.inspection.surfaces import SIDE, UM, coordinates, mark, result_of, write_mesh


def gear(x, y, teeth, dimple=8.0, bow=0.0, wide=3.5):
    radius, angle = np.hypot(x - 119.5, y - 119.5), np.arctan2(y - 119.5, x - 119.5)
    body = (radius > 25) & (radius < 88 + 9 * np.clip(2 * np.cos(teeth * angle), -1, 1))
    return 15.0 * body - dimple * (np.hypot(x - 165, y - 140) < wide) + bow * (radius / 100) ** 2


def scanned(turn, seed=0, **shape):
    picture = np.random.default_rng(seed).integers(60, 200, (SIDE, SIDE), "u1")
    return result_of(gear(*coordinates((4, -3), turn), **shape), 0.1, seed, picture=picture)


@pytest.mark.parametrize(
    ("shape", "verdict"),
    [
        ({"teeth": 41}, "pass"),
        ({"teeth": 53, "wide": 12, "dimple": 7.5, "bow": 1}, "pass"),
        ({"teeth": 2, "bow": 1.5}, "pass"),  # the bow hides the dimple in a sum of misfits
        ({"teeth": 41, "dimple": 0}, "fail"),
    ],
)
def test_a_gear_is_laid_on_its_nominal_by_its_dimple(tmp_path, shape, verdict):
    y, x = np.mgrid[-60:300, -60:300]
    stl = write_mesh(tmp_path / "gear.stl", gear(x, y, shape["teeth"], wide=shape.get("wide", 3.5)))
    one = mark("it", "deviation", box=[0, 0, SIDE, SIDE], nominal=stl, limits=[0, 5.5 * UM])
    assert inspect(scanned(153, **shape), {"measure": [one]}).verdict == verdict


@pytest.mark.parametrize(("teeth", "bow"), [(12, 0), (41, 2.5)])
def test_marks_follow_a_gear_by_its_dimple(teeth, bow):
    template, part = scanned(0, 1, teeth=teeth), scanned(153, teeth=teeth, bow=bow)
    (cos, _, _), (sin, _, _) = locate(*map(Appearance.of_result, (template, part)))
    assert -np.degrees(np.arctan2(sin, cos)) == pytest.approx(153, abs=0.5)


def test_a_deep_pore_does_not_turn_the_part_until_it_lies_in_a_pocket():
    def pockets(x, y):
        return -10.0 * (abs(abs(x - 119.5) - 60) < 22) * (abs(y - 119.5) < 22)

    x, y = coordinates()
    template, part = (
        Appearance.of_result(result_of(pockets(x, y) - pore * (np.hypot(x - 120, y - 60) < 4), 0.1))
        for pore in (0, 80)
    )
    assert locate(template, part) == pytest.approx(np.eye(2, 3), abs=0.5)
