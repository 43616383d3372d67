"""A part against its nominal. Pixels are 1 µm, and a frame step is 2.5 µm."""

import dataclasses

import numpy as np
import pytest
import trimesh
from msgspec.structs import replace

from focusrange import Doubt, save_result
from focusrange.api.measure import inspect
from focusrange.processing.allowances import ORDINARY
from focusrange.processing.inspection.nominal.distances import distances
from focusrange.processing.inspection.nominal.shape import Nominal, Raster
from tests.processing.inspection.surfaces import UM, coordinates, mark, result_of, write_mesh

SIDE, WHOLE, LIMIT = 240, [0, 0, 240, 240], 5 * UM
X, Y = coordinates()


def plate(x, y, pad=12.0, pad_at=80, bore=18, bore_at=160, pin=20.0):
    """A pad, two bores and a thin pin."""
    height = pad * ((abs(x - pad_at) < 25) & (abs(y - 85) < 20))
    height = height - 10.0 * (np.hypot(x - bore_at, y - 90) < bore)
    height = height - 10.0 * (np.hypot(x - 85, y - 160) < 14)
    return height + pin * (np.hypot(x - 160, y - 160) < 3.5)


@pytest.fixture(scope="module")
def stl(tmp_path_factory):
    y, x = np.mgrid[-70:310, -70:310]
    return write_mesh(tmp_path_factory.mktemp("nominal") / "plate.stl", plate(x, y))


def laid(shape, turn=0.0, tilt=(0.0, 0.0), shift=(0, 0), seed=0):
    return result_of(
        shape(*coordinates(shift, turn)) + tilt[0] * (X - 120) + tilt[1] * (Y - 120), 0.1, seed
    )


def judged(result, nominal, *datums, box=WHOLE, **keys):
    names = {"datums": [one["name"] for one in datums]}
    one = mark("it", "deviation", box=box, nominal=str(nominal), limits=[0, LIMIT], **names, **keys)
    return inspect(result, {"measure": [*datums, one]})["it"]


def test_distances_are_square_to_a_slope_and_sideways_to_a_wall():
    columns = np.arange(60, dtype="f4") * np.ones((60, 1), "f4")
    at = np.array([30.0, 36.5]), np.full(2, 30.0)
    above, _ = distances(2 * columns, *at, np.array([70.0, 63.0]), 2.0)  # a slope of 45°
    assert above == pytest.approx([10 / 2**0.5, -10 / 2**0.5], rel=0.001)
    inside, sideways = distances(100 * (columns > 30).astype("f4"), *at, np.full(2, 50.0), 2.0)
    assert (inside[1], sideways[1]) == pytest.approx((-12, 12), rel=0.01)


@pytest.mark.parametrize("turn", [0, 37, -160])
def test_a_good_part_passes_however_it_lies(stl, turn):
    found = judged(laid(plate, turn, (0.04, -0.03), (6, -9)), stl)
    assert (found.verdict, found.value <= found.plus_minus) == ("pass", True)


FLAWS = {
    "burr": (lambda x, y: plate(x, y) + 7.5 * (np.hypot(x - 120, y - 125) < 2.5), 7.5),
    "burr on an edge": (
        lambda x, y: plate(x, y) + 7.5 * (abs(x - 102) < 2.5) * (abs(y - 85) < 9),
        7.5,
    ),
    "low pad": (lambda x, y: plate(x, y, pad=5), 7),
    "wide bore": (lambda x, y: plate(x, y, bore=29), 10),
    "no pin": (lambda x, y: plate(x, y, pin=0), 20),
    "mirrored": (lambda x, y: plate(239 - x, y), None),
    "inside out": (lambda x, y: -plate(x, y), None),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_fails_on_a_part_that_lies_turned_and_tilted(stl, flaw):
    shape, truth = FLAWS[flaw]
    found = judged(laid(shape, 71, (-0.03, 0.02), (4, 5)), stl)
    assert found.verdict == "fail" if truth else found.verdict != "pass"
    assert truth is None or found.value == pytest.approx(truth * UM, abs=min(found.plus_minus, UM))


def test_the_map_shows_the_flaw_where_it_is(stl):
    found = judged(laid(FLAWS["low pad"][0]), stl, box=[20, 30, 200, 190])
    assert found.deviations[[85, 125], [80, 120]] == pytest.approx([-7 * UM, 0], abs=0.5 * UM)
    assert np.isnan(found.deviations[:30]).all() and np.isfinite(found.deviations[30, 20])


def test_a_blank_does_not_pass_on_an_empty_part_of_the_nominal(stl):
    assert judged(laid(lambda x, y: 0 * x), stl, box=[70, 70, 100, 100]).verdict != "pass"


def test_a_part_does_not_pass_by_turning_what_it_lacks_out_of_the_box(stl):
    bore_alone = laid(lambda x, y: plate(x, y, pad=0))
    assert judged(bore_alone, stl, box=[60, 62, 135, 56]).verdict != "pass"


@pytest.mark.parametrize(
    ("gap", "keys", "verdict"),
    [
        (np.s_[120:126, 120:126], {}, "unsure"),
        (np.s_[120:122, 120:126], {}, "unsure"),  # all that a thin pin may leave
        (np.s_[66:104, 104:106], {}, "pass"),  # the wall itself
        (np.s_[80:90, 101:107], {}, "unsure"),  # a burr on that wall
        (np.s_[80:90, 101:107], {"edge_mm": 6 * UM}, "pass"),
    ],
)
def test_a_gap_that_could_hide_a_flaw_keeps_a_part_from_passing(stl, gap, keys, verdict):
    result = laid(plate)
    result.confidence[gap] = 0
    assert judged(result, stl, **keys).verdict == verdict


def test_a_burr_whose_pixels_are_all_in_doubt_fails_where_they_agree(stl):
    ridge, rng = (abs(X - 125.5) < 2.6) & (abs(Y - 130) < 15), np.random.default_rng(0)
    for heights, verdict in ((7.5, "fail"), (rng.uniform(-15, 15, X.shape), "unsure")):
        result = result_of(plate(X, Y) + 1.3 * heights * ridge, 0.1)
        result.confidence[ridge] = 0
        assert judged(result, stl).verdict == verdict


def test_on_datums_the_error_of_a_datum_is_not_shared_out(stl):
    face = mark("A", "flatness", box=[62, 72, 36, 26])
    low_pad = judged(laid(FLAWS["low pad"][0]), stl, face)
    assert low_pad.deviations[[85, 125], [80, 120]] == pytest.approx([0, 7 * UM], abs=0.6 * UM)
    edges = [
        mark("B", "straightness", line=[59, 105, 101, 105]),
        mark("C", "diameter", box=[132, 62, 64, 56]),
    ]
    shifted = laid(lambda x, y: plate(x, y, bore_at=166))
    best, held = (judged(shifted, stl, *datums).deviations for datums in ([], edges))
    beside_bore, beside_pad = (90, 181), (85, 57)
    assert best[beside_bore] < -2 * UM
    assert abs(held[beside_bore]) < UM and held[beside_pad] > 2 * UM


def test_a_datum_that_is_far_off_does_not_leave_the_part_at_its_best_fit(stl):
    bore = mark("B", "diameter", box=[20, 160, 60, 60])
    stray = laid(lambda x, y: plate(x, y) - 3.0 * (np.hypot(x - 50, y - 190) < 12))
    assert judged(stray, stl).verdict == "pass"
    assert "does not lie on a wall" in judged(stray, stl, bore).note


def test_a_dark_corner_is_not_taken_for_the_end_of_a_plate(tmp_path):
    solid = np.pad(np.full((130, 130), 20.0), 1)
    result = laid(lambda x, y: 0 * x)
    result.confidence[:, 180:] = 0
    assert judged(result, write_mesh(tmp_path / "plate.stl", solid, 3)).verdict == "unsure"


def test_what_lies_under_a_washer_is_no_part_of_it(tmp_path):
    radius = np.hypot(X - 119.5, Y - 119.5)
    ring = (radius > 30) & (radius < 90)
    solid = np.where(ring, 15.0, np.where((radius > 28) & (radius < 92), 0, np.nan))
    washer = write_mesh(tmp_path / "washer.stl", solid)
    on_table, in_air = result_of(np.where(ring, 15, -25), 0.1), result_of(15.0 * ring, 0.1)
    in_air.confidence[~ring] = 0
    plugged = result_of(np.where(radius < 90, 15, -25), 0.1)
    verdicts = [judged(one, washer).verdict for one in (on_table, in_air, plugged)]
    assert verdicts == ["pass", "pass", "fail"]


def test_the_ground_that_shows_under_a_tilted_block_is_no_missing_material(tmp_path):
    block = trimesh.creation.box((150 * UM, 110 * UM, 30 * UM))
    block.export(tmp_path / "block.stl")
    block.apply_transform(trimesh.transformations.euler_matrix(0.14, -0.1, 0.5))
    view = Raster(-120 * UM * (1 + 1j), UM, X.shape)
    height = Nominal.of_mesh(block.vertices, block.faces).seen_from_above(view)[::-1] / UM
    result = result_of(np.nan_to_num(height, nan=-48), 0.1)
    assert judged(result, tmp_path / "block.stl").verdict == "pass"


def test_a_good_part_serves_as_the_nominal_with_its_gaps_and_doubts(tmp_path):
    good, box = laid(plate, 10, (0.02, 0), seed=1), [45, 45, 150, 150]
    holed = dataclasses.replace(good, confidence=(np.hypot(X - 120, Y - 125) > 5).astype("f4"))
    doubted = dataclasses.replace(good, doubts=(Doubt("direction_assumed"),))
    for name, result in (("good", good), ("holed", holed), ("doubted", doubted)):
        save_result(result, tmp_path / name)
    part, flawed = laid(plate, -15, (0, 0.03)), laid(FLAWS["burr"][0], -15)
    verdicts = [
        judged(part, tmp_path / name, box=box).verdict for name in ("good", "holed", "doubted")
    ]
    assert verdicts == ["pass", "unsure", "unsure"]
    assert judged(flawed, tmp_path / "good", box=box).verdict == "fail"
    assert judged(part, tmp_path / "good").verdict == "unsure"  # it shows what the good one did not


def test_an_instrument_that_reads_too_small_does_not_pass_a_part_that_is_too_large(stl):
    result = laid(lambda x, y: plate(x, y, pad=12 + 4.9))
    ordinary = dataclasses.replace(result, geometry=replace(result.geometry, allowances=ORDINARY))
    found = judged(ordinary, stl, edge_mm=6 * UM)
    assert found.verdict == "unsure" and {"step", "field"} <= set(found.budget)


def test_a_nominal_in_another_unit_is_refused(tmp_path):
    inches = write_mesh(tmp_path / "inches.stl", plate(X, Y)[::8, ::8] / 25.4, 8 / 25.4)
    found = judged(laid(plate), inches)
    assert found.verdict == "unsure" and "Is it in mm?" in found.note


def test_the_shadow_at_the_foot_of_a_wall_is_bounded_by_its_width(stl):
    result = laid(plate)
    result.confidence[75:95, 105:111] = 0
    found, past_the_blur = (
        judged(dataclasses.replace(result, geometry=lens), stl)
        for lens in (replace(result.geometry, depth_of_field=one * UM) for one in (4, 40))
    )
    assert not found.doubts and 6 * UM < found.value + found.plus_minus < 8.5 * UM
    assert found.verdict == "unsure"
    assert past_the_blur.doubts


def test_a_stated_width_lets_narrower_gaps_pass_but_no_measured_flaw(stl):
    good, burred = laid(plate), laid(FLAWS["burr"][0])
    good.confidence[120:126, 120:126] = 0
    wide, narrow = (judged(good, stl, width_mm=width * UM) for width in (12, 5))
    assert (wide.verdict, narrow.verdict) == ("pass", "unsure")
    assert "from 0.012 mm wide" in wide.note
    assert judged(burred, stl, width_mm=12 * UM).verdict == "fail"
    assert "too wide for that box" in judged(good, stl, width_mm=12).note


def test_a_part_with_only_thin_pins_is_laid_on_them(tmp_path):
    def pins(x, y):
        return 9.0 * sum(np.hypot(x - a, y - b) < 2 for a, b in ((80, 90), (150, 100), (110, 170)))

    y, x = np.mgrid[-70:310, -70:310]
    stl = write_mesh(tmp_path / "pins.stl", pins(x, y))
    assert [judged(laid(pins, turn, (0.01, 0)), stl).verdict for turn in (37, -122)] == ["pass"] * 2


def test_a_deviation_is_taken_again_only_when_its_maps_change(stl):
    result = laid(plate)
    first = judged(result, stl)
    assert judged(dataclasses.replace(result), stl).deviations is first.deviations
    result.range_class[120:130, 120:130] -= 3
    assert (first.verdict, judged(result, stl).verdict) == ("pass", "fail")
