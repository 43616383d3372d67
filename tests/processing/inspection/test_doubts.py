"""A doubt reaches every value that depends on what it affects, and no other."""

import dataclasses
import math

import numpy as np
import pytest

from focusrange import Doubt, inspect, load_result, save_result
from focusrange.io.reports.numbers import reading_text
from focusrange.processing.doubts import KINDS
from focusrange.processing.inspection.capability import batch_statistics
from tests.processing.inspection.surfaces import (
    FLAT,
    HOLE,
    LEVEL,
    RECIPE,
    UM,
    coordinates,
    mark,
    part,
    result_of,
)

X, Y = coordinates()
PART = part(X, Y)
ANY = [-math.inf, math.inf]
UNLIMITED = RECIPE | {"measure": [one | {"limits": ANY} for one in RECIPE["measure"]]}
SIZES = {"hole", "opening", "apart", "across"}


def unsure(result, recipe=UNLIMITED):
    return {one.name for one in inspect(result, recipe).readings if one.verdict != "pass"}


def reading(result, kind, **keys):
    return inspect(result, {"level": LEVEL, "measure": [mark("it", kind, **keys)]})["it"]


def test_without_a_doubt_all_pass():
    assert unsure(result_of(PART, 0.1)) == set()


def test_an_assumed_direction_reaches_just_the_values_that_a_flip_would_change():
    upright, flipped = (inspect(result_of(sign * PART), UNLIMITED).readings for sign in (1, -1))
    changed = {
        one.name
        for one, other in zip(upright, flipped, strict=True)
        if other.value != pytest.approx(one.value, rel=0.02, abs=1e-9)
    }
    assert len(changed) == 7
    assert unsure(result_of(PART, 0.1, doubts=(Doubt("direction_assumed"),))) == changed


def test_a_scale_in_doubt_reaches_everything_and_a_pixel_size_spares_the_heights():
    everything = {one["name"] for one in RECIPE["measure"]}
    assert unsure(result_of(PART, 0.1, doubts=(Doubt("units", {"found": ""}),))) == everything
    lateral = Doubt("stage_scale", {"by_stage_um": 2, "stated_um": 1})
    spared = everything - unsure(result_of(PART, 0.1, doubts=(lateral,)))
    assert spared == {"pad", "floor", "flat", "smooth", "pores", "rise"}


def test_an_unlevelled_tile_reaches_the_heights_that_cross_its_border():
    tile = Doubt("not_levelled", {"sources": "t"}, ((0, 0, 92, 110),))
    result, within = result_of(PART, 0.1, doubts=(tile,)), {"top": [48, 48, 34, 24], "limits": ANY}
    marks = [
        mark("within", "step", **within, base=[48, 85, 34, 10]),
        mark("across", "step", **within, base=FLAT),
        mark("outside", "flatness", box=FLAT, limits=ANY),
        mark("size", "diameter", box=[88, 34, 59, 53], limits=ANY),
    ]
    assert unsure(result, {"measure": marks}) == {"across"}
    assert unsure(result, {"level": LEVEL, "measure": marks}) == {"within", "across"}


@pytest.mark.parametrize("width", [4, 12, 40])
def test_a_gap_keeps_whatever_it_could_change_from_passing(width):
    result = result_of(0 * PART, 0.1)
    result.confidence[np.hypot(X - 120.5, Y - 120.5) < width / 2 + 0.3] = 0
    box = {"box": [60, 60, 120, 120], "limits": ANY}
    marks = [mark(name, "roughness", parameter=name, **box) for name in ("Sa", "Sz", "Sv")]
    marks += [mark("flat", "flatness", **box), mark("pores", "defects", height_mm=0.003, **box)]
    marks += [mark("Rz", "profile", line=[60, 120, 180, 120], parameter="Rz", limits=ANY)]
    assert unsure(result, {"measure": marks}) == {"Sz", "Sv", "flat", "pores", "Rz"}
    volume, pore = reading(result, "volume", **box), math.pi / 4 * width**2 * width * UM**3
    assert volume.verdict == "unsure" if width > 10 else volume.plus_minus > pore


def test_a_flatness_that_is_too_large_without_its_gap_still_fails():
    result = result_of(4 * ((X - 119.5) / 100) ** 2, 0.05)
    result.confidence[100:120, 100:120] = 0
    found = reading(result, "flatness", box=[20, 20, 200, 200], limits=[0, 2 * UM])
    assert found.verdict == "fail" and reading_text(found).endswith("or more")


def test_a_pad_that_is_mostly_unseen_does_not_pass_on_its_rim():
    result = result_of(PART, 0.1)
    result.confidence[52:68, 52:78] = 0
    assert "pad" in unsure(result)


def test_no_levelled_mark_is_judged_when_levelling_fails():
    result = result_of(PART, 0.1)
    result.confidence[20:36] = result.confidence[200:] = 0
    assert unsure(result) >= {"pad", "floor", "hollow", "opening", "apart", "rise"}


def test_a_mark_without_limits_has_no_say_in_the_parts_verdict():
    marks = [mark("hole", "diameter", box=HOLE, limits=ANY), mark("none", "diameter", box=FLAT)]
    inspection = inspect(result_of(PART, 0.1), {"measure": marks})
    assert (inspection["none"].verdict, inspection.verdict) == ("unsure", "pass")


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("flatness", {"s_filter_mm": 25, "limits": [0, 0.001]}),
        ("roughness", {"s_filter_mm": 25, "limits": [0, 0.001]}),
        ("roughness", {"l_filter_mm": 250, "limits": ANY}),
        ("defects", {"height_mm": 3, "limits": [0, 0]}),
        ("defects", {"height_mm": 0.003, "width_mm": 10, "limits": [0, 0]}),
        ("area", {"height_mm": 3, "limits": [0, 1e-6]}),
        ("flatness", {"limits": [0, 2]}),
    ],
)
def test_micrometres_that_were_typed_for_mm_pass_nothing(kind, keys):
    found = reading(result_of(PART, 0.1), kind, box=[30, 30, 70, 60], **keys)
    assert found.verdict == "unsure" and "µm" in found.note


def test_defects_under_the_noise_cannot_be_counted():
    smooth = result_of(0 * PART, uncertainty=np.full(PART.shape, 0.4, "f4"))
    assert reading(smooth, "defects", box=FLAT, height_mm=UM, limits=[0, 0]).verdict == "unsure"


def test_a_distance_needs_its_height():
    result = result_of(PART, 0.1)
    flat = dataclasses.replace(
        result, geometry=type(result.geometry)(shape=PART.shape, classes=(0, 39), pixel_size_um=1)
    )
    assert "depth in mm" in reading(flat, "distance", line=[65, 60, 65, 90], limits=ANY).note


def test_a_distance_between_unmeasured_corners_runs_along_the_top():
    result = result_of(PART, 0.1)
    result.confidence[(abs(np.maximum(abs(X - 65) - 25, abs(Y - 60) - 20)) < 2.5)] = 0
    found = reading(result, "distance", line=[40, 40, 90, 80])
    assert found.value == pytest.approx(math.hypot(50, 40) * UM, abs=0.02 * UM)


def test_a_diameter_is_of_what_fills_the_box_or_of_what_is_named():
    away, box = np.hypot(X - 120, Y - 120), [40, 40, 160, 160]
    hub = result_of(3.0 * (away < 60) - 25.0 * (away < 15) - 8.0 * (abs(away - 65) < 5), 0.1)
    whole, bore = (reading(hub, "diameter", box=box, feature=named) for named in (None, "hole"))
    assert whole.value == pytest.approx(120 * UM, rel=0.015) and "hole inside" in whole.note
    assert np.hypot(*(whole.fitted[0] - 120).T) == pytest.approx(60, abs=1)
    assert bore.value == pytest.approx(30 * UM, rel=0.02)
    shaft = result_of(4.0 * (away < 60) + 20.0 * (away < 20), 0.1)
    assert reading(shaft, "diameter", box=box).value == pytest.approx(120 * UM, rel=0.015)
    assert reading(shaft, "diameter", box=box, feature="hole", limits=ANY).verdict == "unsure"


def test_a_relief_that_is_lost_in_the_noise_is_a_bound_and_has_no_cpk():
    recipe = {"measure": [mark("it", "roughness", box=FLAT, limits=[0, 0.001])]}
    batch = [inspect(result_of(0 * PART, 0.1, seed), recipe) for seed in range(3)]
    assert reading_text(batch[0]["it"]).startswith("< 0.1")
    assert math.isnan(batch_statistics(batch)[0].cpk)


def test_a_stored_result_keeps_its_doubts(tmp_path):
    doubts = Doubt("direction_assumed"), Doubt("not_levelled", {"sources": "t"}, ((0, 0, 9, 9),))
    save_result(result_of(PART, 0.1, doubts=doubts, remarks=["Dim."]), tmp_path)
    loaded = load_result(tmp_path)
    assert loaded.doubts == doubts and loaded.warnings == ["Dim.", *map(str, doubts)]


def test_every_kind_has_its_sentence():
    from typing import get_args

    assert set(get_args(Doubt.__annotations__["kind"])) == set(KINDS)
