"""Things that stand on something are things, with a height, a footprint and a volume."""

import math

import cv2
import numpy as np
import pytest

import focusrange
from tests.processing.default.reliefs import COLUMNS, PERFECT, ROWS, scanned, sweep, within
from tests.processing.scenes import disc, shoot
from tests.rig.capture.rigs import wall

BASE = 9 + COLUMNS / 200


def test_a_boss_on_a_tilted_base_has_its_height_footprint_and_volume():
    result = scanned(sweep(BASE - 5 * within(70, 120, 40)), allowances=PERFECT)
    boss, base = result.objects
    assert (boss.kind, base.kind, boss.support) == ("object", "support", base.label)
    area = math.pi * 0.4**2
    for found, error, true in (
        (boss.rise, boss.rise_plus_minus, 0.05),
        (boss.footprint, boss.footprint_plus_minus, area),
        (boss.volume, boss.volume_plus_minus, 0.05 * area),
    ):
        assert abs(found - true) < error < 0.15 * true
    assert (boss.x, boss.y) == pytest.approx((0.205, 0.095), abs=0.01)
    assert base.near < base.depth < base.far


def test_a_hole_has_a_negative_height():
    _, hole = scanned(sweep(BASE - 6 + 5 * within(80, 100, 30))).objects
    assert hole.rise == pytest.approx(-0.05, abs=0.005) and hole.volume < 0


def test_cones_that_touch_are_apart_from_each_other_and_from_their_base():
    """No step parts them: only concave creases do. The convex tips part nothing."""
    cones = [np.maximum(7 - 0.17 * np.hypot(ROWS - 80, COLUMNS - x), 0) for x in (68, 132)]
    result = scanned(sweep(BASE - np.maximum(*cones)))
    assert [found.kind for found in result.shown] == ["object", "object", "support"]
    assert len({result.segments[80, 68], result.segments[80, 132], result.segments[10, 10]}) == 3


def test_a_rough_surface_is_one_segment():
    relief = cv2.GaussianBlur(np.random.default_rng(1).normal(size=ROWS.shape), (0, 0), 7)
    assert len(scanned(sweep(5.5 + 1.2 * relief / relief.std())).objects) == 1


def test_solids_are_apart_from_the_floor_that_they_stand_on(tmp_path):
    with focusrange.open_rig("simulator-table") as rig:
        scan = focusrange.capture(rig, tmp_path / "scan")
        positions = scan.stack().positions
        distances = [rig.simulator.focus_distance_mm(position) for position in positions]
        result = focusrange.process(scan, distances=distances)
        truth = rig.simulator.truth(positions[result.reference_frame])
    kinds = {found.label: found.kind for found in result.objects}
    for label, name in enumerate(truth.names, 1):
        true = truth.labels == label
        main = np.bincount(result.segments[true]).argmax()
        found = result.segments == main
        assert (true & found).sum() / (true | found).sum() > 0.8, name
        assert kinds[main] == ("support" if name in ("floor", "wall") else "object"), name


@pytest.mark.parametrize("width_px", [3, 6])
def test_a_hair_keeps_its_depth_before_a_textured_wall(width_px):
    hair = {"distance_mm": 400, "size": 0.7, "aspect": width_px / 168, "turn_deg": 12}
    shot = shoot([wall(900), hair | {"colour": "#302010"}])
    assert np.median(shot.error(shot.process())[shot.labels == 2]) < 0.3


def test_a_blank_backdrop_has_no_plus_minus():
    subject, backdrop = shoot([wall(1000, contrast=0), disc(450)]).process().objects
    assert (subject.kind, backdrop.kind) == ("object", "backdrop")
    assert math.isnan(backdrop.plus_minus)


def test_optical_sections_part_two_levels():
    depth = np.where(COLUMNS < 90, 3, 11)
    light = np.stack([2000 * np.exp(-((k - depth) ** 2) / 4) for k in range(15)])
    result = scanned(np.random.default_rng(0).poisson(50 + light).astype(np.uint16))
    assert result.evidence == "optical sections"
    assert [found.depth for found in result.objects] == pytest.approx([0.03, 0.11], abs=0.001)
