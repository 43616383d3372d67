"""Each ± against instruments whose faults are as large as their allowances."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from focusrange import Allowances, Geometry, InputError, inspect
from focusrange.io.allowances import read_allowances
from focusrange.processing.allowances import NONE, ORDINARY
from focusrange.processing.inspection.capability import batch_statistics
from focusrange.processing.objects.table import describe_segments
from tests.processing.inspection.surfaces import (
    FLAT,
    FRAMES,
    HOLE,
    RECIPE,
    SIDE,
    UM,
    coordinates,
    mark,
    noise,
    part,
    result_of,
)

X, Y = coordinates()
CENTRE, DEPTH_OF_FIELD_UM = (SIDE - 1) / 2, 10
OUTWARD = ((X - CENTRE) ** 2 + (Y - CENTRE) ** 2) / (SIDE**2 / 2)
WHOLE = [5, 5, 230, 230]


def through(height_um, allowances, picture=None, **changes):
    plain = result_of(height_um).geometry
    geometry = replace(
        plain, allowances=allowances, depth_of_field=DEPTH_OF_FIELD_UM * UM, **changes
    )
    return result_of(height_um, geometry=geometry, picture=picture)


def alone(**allowed):
    return replace(NONE, **allowed)


def step(result, top, base):
    return inspect(result, {"measure": [mark("it", "step", top=top, base=base)]})["it"]


@pytest.mark.parametrize(
    ("term", "allowed", "height", "pixel_um"),
    [
        ("step", {"step_percent": 2}, 1.02 * part(X, Y), 1),
        ("pixel size", {"pixel_size_percent": 1}, part(X, Y), 1.01),
        ("field", {"field_curvature": 0.02}, part(X, Y) + 0.2 * OUTWARD, 1),
    ],
)
def test_a_term_is_the_change_that_its_fault_makes(term, allowed, height, pixel_um):
    true = inspect(through(part(X, Y), NONE), RECIPE)
    faulty = inspect(through(height, alone(**allowed), pixel_size_um=pixel_um), RECIPE)
    reached = 0
    for one in faulty.readings:
        change = abs(one.value - true[one.name].value)
        if change > 1e-3 * abs(one.value) and one.name not in ("tip", "opening"):  # counted pixels
            reached += 1
            assert one.budget[term] == pytest.approx(change, rel=0.3), one.name
    assert reached >= 5


def test_distortion_stretches_a_length_by_where_it_lies():
    result = through(0 * X, alone(distortion_percent=2.5))
    lines = {
        "middle": [110, 120, 130, 120],
        "corner": [205, 205, 235, 235],
        "long": [5, 5, 234, 234],
    }
    found = inspect(result, {"measure": [mark(n, "distance", line=at) for n, at in lines.items()]})
    for name, line in lines.items():
        ends = np.reshape(line, (2, 2)) - CENTRE
        moved = ends * (1 + 0.025 * np.square(ends).sum(1, keepdims=True) / (SIDE**2 / 2))
        change = (math.dist(*moved) - math.dist(*ends)) * UM
        assert found[name].budget["distortion"] == pytest.approx(change, rel=0.02)


def test_a_rail_that_magnifies_from_frame_to_frame_adds_that():
    result = through(part(X, Y), NONE)
    result.warps[:, :, :2] *= 1.03
    assert inspect(result, RECIPE)["hole"].budget["perspective"] > 0.03 * 40 * UM


@pytest.mark.parametrize(("kind", "power"), [("diameter", 1), ("area", 2), ("volume", 2)])
def test_a_tall_boss_has_the_magnification_of_its_top_and_not_of_its_ground(kind, power):
    result = through(15.0 * (np.hypot(X - 120, Y - 120) < 20), NONE)
    result.warps[: FRAMES // 2 - 1, :, :2] *= 1.03
    reading = inspect(result, {"measure": [mark("boss", kind, box=[70, 70, 100, 100])]})["boss"]
    assert reading.budget["perspective"] > 0.03 * power * reading.value


def test_so_has_its_footprint_in_the_table_of_objects():
    boss = np.hypot(X - 120, Y - 120) < 90
    result = through(15.0 * boss, NONE)
    result.warps[: FRAMES // 2 - 1, :, :2] *= 1.05
    maps = 1 + boss.astype("u2"), result.range_class, result.confidence, result.uncertainty
    row = describe_segments(*maps, result.geometry, 3.0, {1: "support"}, warps=result.warps)[1]
    assert 0.1 < row.footprint_plus_minus / row.footprint < 0.15


def test_under_a_lens_a_length_is_as_unsure_as_its_distance():
    lens = replace(
        Geometry.from_distances(X.shape, [400, 2000]), image_distance_px=500.0, allowances=NONE
    )
    lens = replace(lens, axis_error=(1e-5, 1e-5))  # 0.6% of 1 / 600 mm
    depth = np.where(np.hypot(X - 120, Y - 120) < 40, 600, 610)
    classes = ((1 / 400 - 1 / depth) / (1 / 400 - 1 / 2000)).astype("f4")
    recipe = {"measure": [mark("it", "diameter", box=[70, 70, 100, 100])]}
    found = inspect(result_of(0 * X, range_class=classes, geometry=lens), recipe)["it"]
    assert found.budget["calibration"] == pytest.approx(1.96 * 0.006 * 96, rel=0.05)


def grain(seed, stretch=1):
    rng = np.random.default_rng(seed)
    return np.repeat(noise((SIDE, SIDE // stretch), 2, rng), stretch, 1)


def test_a_small_step_between_neighbours_of_one_finish_stays_tight_and_a_flatness_does_not():
    result = through(2.0 * (X > 120), ORDINARY, (128 + 20 * grain(0)).astype("u1"))
    assert step(result, [125, 90, 40, 60], [75, 90, 40, 60]).plus_minus < 0.3 * UM
    flat = through(0 * X, ORDINARY, result.all_in_focus)
    found = inspect(flat, {"measure": [mark("it", "flatness", box=WHOLE)]})["it"]
    assert found.budget["field"] == pytest.approx(0.22 * DEPTH_OF_FIELD_UM * UM * 0.92, rel=0.1)


@pytest.mark.parametrize(
    ("term", "other", "least_um"),
    [
        ("colour", np.multiply.outer(100 + 15 * grain(1), [2.0, 0.2, 0.2]), 0.6),
        ("finish", np.multiply.outer(100 + 15 * grain(1, 24), [1, 1, 1]), 0.8),
        ("finish", np.multiply.outer(20 + 3 * grain(1), [1, 1, 1]), 0.8),
    ],
)
def test_a_step_between_two_finishes_holds_their_shift_of_focus(term, other, least_um):
    base = np.multiply.outer(100 + 15 * grain(0), [1, 1, 1])
    picture = np.where(X[..., None] > 120, other, base).clip(0, 255).astype("u1")
    found = step(through(2.0 * (X > 120), ORDINARY, picture), [140, 90, 60, 60], [40, 90, 60, 60])
    assert least_um * UM < found.budget[term] < 3 * UM


def test_the_terms_add_up_to_the_plus_minus_with_the_largest_first():
    result = result_of(part(X, Y), 0.1)
    result = result_of(part(X, Y), 0.1, geometry=replace(result.geometry, allowances=ORDINARY))
    for one in inspect(result, RECIPE).readings:
        sizes = list(one.budget.values())
        assert math.hypot(*sizes) == pytest.approx(one.plus_minus) and sizes == sorted(sizes)[::-1]


def test_cpk_is_the_way_to_the_nearer_limit_over_three_spreads():
    recipe = {"measure": [mark("it", "step", top=HOLE, base=FLAT, limits=[0.005, 0.02])]}
    batch = [inspect(result_of(pad * (Y < 100)), recipe) for pad in (10.0, 11.0, 12.0)]
    assert batch_statistics(batch)[0].cpk == pytest.approx((11 - 5) / 3, rel=1e-4)


def test_a_user_states_some_allowances_and_the_others_stay(tmp_path):
    (tmp_path / "own.toml").write_text("Step_percent = 0.1\nfield_curvature = 0")
    (tmp_path / "rig.toml").write_text(
        "[lens]\n[allowances]\nstep_percent = 0.1\nfield_curvature = 0"
    )
    stated = {"step_percent": 0.1, "field_curvature": 0}
    for source in (tmp_path / "own.toml", tmp_path / "rig.toml", stated):
        assert read_allowances(source, ORDINARY) == Allowances(**stated)
    with pytest.raises(InputError, match="Did you mean 'step_percent'"):
        read_allowances({"step_percnt": 0.1}, ORDINARY)
