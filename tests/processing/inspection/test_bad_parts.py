"""Ways to get a bad part past its limits. None may work, and its sound twin must pass."""

import re

import cv2
import numpy as np
import pytest

from focusrange import Hide, InputError, correct, inspect
from focusrange.processing.inspection.measuring.gaps import Gaps
from focusrange.processing.inspection.measuring.patch import Patch
from tests.processing.default.reliefs import COLUMNS, ROWS, grain, scanned, sweep, within
from tests.processing.inspection.surfaces import FLAT, HOLE, UM, coordinates, mark, part, result_of

BOX = [40, 30, 120, 100]
NO_FLAWS = {
    "measure": [
        mark("count", "defects", box=BOX, height_mm=0.02, limits=[0, 0]),
        mark("flatness", "flatness", box=BOX, limits=[0, 0.02]),
        mark("Sz", "roughness", parameter="Sz", box=BOX, limits=[0, 0.02]),
        mark("Pt", "profile", parameter="Pt", line=[40, 80, 160, 80], limits=[0, 0.02]),
    ]
}
SPOT, AT_THE_EDGE = within(80, 100, 14), within(80, 40, 14)
SCRATCH = (abs(ROWS - 0.4 * COLUMNS - 40) < 4) & (abs(COLUMNS - 100) < 40)
CRACK = SCRATCH & (abs(ROWS - 0.4 * COLUMNS - 40) < 1.5)
X, Y = coordinates()


def plate(flaw=SPOT, drop=0.0, shade=1.0, blank=False, level=4.0):
    """A plate whose flaw lies `drop` steps deeper. The rim blurs over it, as a real one does."""
    inner = shade * (np.full(ROWS.shape, 0.25, np.float32) if blank else grain(1))
    top, floor = (1 - flaw).astype(np.float32), flaw.astype(np.float32)
    if drop < 0:
        layers = (grain(), level), (inner * floor, level + drop), (floor / 2, level + drop)
    else:
        layers = (inner, level + drop), (grain() * top, level), (top / 2, level)
    back, front, cover = (np.array(sweep(z, light=light, noise=0)) for light, z in layers)
    light = (back / 255) ** 2 * (1 - 2 * (cover / 255) ** 2).clip(0) + (front / 255) ** 2
    noise = np.random.default_rng(0).normal(size=light.shape)
    return list((255 * np.sqrt(light) + noise).round().clip(0, 255).astype(np.uint8))


def verdicts(result, recipe=NO_FLAWS):
    return [one.verdict for one in inspect(result, recipe).readings]


@pytest.mark.parametrize("shade", [1, 0.4, 0.15])
def test_a_flat_stain_passes(shade):
    assert verdicts(scanned(plate(shade=shade))) == ["pass"] * 4


@pytest.mark.parametrize("flaw", [SPOT, SCRATCH], ids=["pore", "scratch"])
def test_a_floor_that_can_be_seen_is_found(flaw):
    found = inspect(scanned(plate(flaw, 6, 0.5)), NO_FLAWS)["count"]
    assert found.verdict == "fail" and found.defects[0].height == pytest.approx(-0.06, rel=0.15)


FLAWS = {
    "a black pore": {"drop": 6, "shade": 0.01},
    "a through hole": {"drop": 40, "shade": 0.02, "blank": True},
    "a hole with a blank floor as bright as the plate": {"drop": 5, "blank": True},
    "a floor beyond the sweep": {"drop": 14, "shade": 0.6},
    "a pin nearer than the sweep": {"drop": -12},
    "a blank pin": {"drop": -4, "shade": 0.5, "blank": True, "level": 8},
    "a glaring pin": {"drop": -4, "shade": 12, "level": 8},
    "a bright pore of 6 pixels": {"flaw": within(80, 100, 3.2), "drop": 6, "shade": 2},
    "a pore that is half in the box": {"flaw": AT_THE_EDGE, "drop": 6, "shade": 0.02},
    "a dark scratch": {"flaw": SCRATCH, "drop": 6, "shade": 0.03},
    "a black pore of 4 pixels": {"flaw": within(80, 100, 2.2), "drop": 6, "shade": 0.03},
    "a black crack": {"flaw": CRACK, "drop": 6, "shade": 0.01},
    "a pore in a plate at the sweep's far end": {"drop": 6, "shade": 0.5, "level": 10.5},
}


@pytest.mark.parametrize("name", FLAWS)
def test_a_flaw_that_is_hard_to_see_never_passes(name):
    assert "pass" not in verdicts(scanned(plate(**FLAWS[name])))


@pytest.mark.parametrize(
    "options", [{"exclude": [8, 9, 10, 11]}, {"method": "paper"}, {"direction": "far-to-near"}]
)
def test_no_option_hides_a_pore(options):
    assert "pass" not in verdicts(scanned(plate(drop=6, shade=0.5), **options))


def test_a_stated_width_lets_a_black_speck_pass():
    count = mark("count", "defects", box=BOX, height_mm=0.02, width_mm=0.12, limits=[0, 0])
    assert verdicts(scanned(plate(within(80, 100, 2.2), 0, 0.03)), {"measure": [count]}) == ["pass"]


def counted(result, **keys):
    count = mark("it", "defects", **{"box": BOX, "height_mm": 0.02, "limits": [0, 0]} | keys)
    return inspect(result, {"measure": [count]})["it"]


def stated_width(reading):
    return float(re.search(r"(?:from|under) ([\d.]+) mm wide", reading.note)[1])


def test_a_pit_that_looks_like_its_surround_passes_only_under_the_stated_width():
    unseen = scanned(plate(within(80, 100, 1.2), 6))  # 0.024 mm wide
    least = stated_width(counted(unseen))
    assert 0.024 < least < 0.12 and counted(unseen, width_mm=least).verdict == "pass"
    asked = counted(unseen, width_mm=0.02)
    assert asked.verdict == "unsure" and stated_width(asked) == least
    just_wider = scanned(plate(within(80, 100, 0.55 * least / 0.01), 3))
    assert counted(just_wider).verdict != "pass"
    assert counted(just_wider, width_mm=least).verdict != "pass"


@pytest.mark.parametrize(
    ("keys", "width_um"),
    [
        ({"kind": "roughness", "parameter": "Sv", "box": FLAT}, 10),
        ({"kind": "profile", "parameter": "Pz", "line": [20, 180, 220, 180]}, 10),
        ({"kind": "area", "height_mm": -3 * UM, "box": FLAT}, 10),
        ({"kind": "flatness", "s_filter_mm": 25 * UM, "box": FLAT}, 25),
    ],
)
def test_any_limit_that_one_pit_can_break_states_its_least_width(keys, width_um):
    recipe = {"measure": [{"name": "it", "limits": [0, 3 * UM], **keys}]}
    found = inspect(result_of(0 * X, 0.1), recipe)["it"]
    assert stated_width(found) == pytest.approx(width_um * UM, rel=0.1)


def test_a_count_that_asks_for_too_narrow_a_width_can_still_fail():
    found = counted(result_of(part(X, Y, pore=8), 0.1), box=FLAT, height_mm=3 * UM, width_mm=UM)
    assert found.verdict == "fail" and found.lower_bound


def test_the_stated_width_grows_on_a_coarse_grain_and_for_a_height_near_the_noise():
    fine, coarse = grain(0, X.shape), cv2.GaussianBlur(grain(0, X.shape), (0, 0), 3)
    result = result_of(0 * X, 0.1, picture=np.where(X < 120, fine, coarse))
    on_fine, on_coarse, low = (
        stated_width(counted(result, box=[left, 60, 80, 80], height_mm=height * UM))
        for left, height in ((20, 3), (140, 3), (20, 0.6))
    )
    assert on_coarse > 2 * on_fine and low > 2 * on_fine
    assert counted(result, box=[150, 60, 20, 20], height_mm=3 * UM).verdict == "unsure"


@pytest.mark.parametrize(("column", "unmeasured"), [(150, 5), (60, 0)], ids=["rim", "box's edge"])
def test_a_pit_that_shows_part_of_its_width_does_not_pass_as_a_narrow_one(column, unmeasured):
    away, keys = np.hypot(X - column, Y - 183), {"box": FLAT, "height_mm": 3 * UM}
    result = result_of(-8.0 * (away < 11 - unmeasured), 0.1)
    result.confidence[(away < 11) & (away >= 11 - unmeasured)] = 0
    result.range_class[result.confidence == 0] = result.range_class[0, 0]
    assert counted(result, width_mm=21 * UM, **keys).verdict == "unsure"


def test_hiding_its_segment_does_not_hide_a_pore():
    result = scanned(plate(drop=6))
    assert "pass" not in verdicts(correct(result, [Hide(int(result.segments[80, 100]))]))


def one(result, kind, **keys):
    return inspect(result, {"measure": [mark("it", kind, **keys)]})["it"].verdict


@pytest.mark.parametrize(("width_px", "keys"), [(2, {}), (5, {"width_mm": 12 * UM})])
def test_a_long_crack_that_is_narrower_than_a_pore_never_passes(width_px, keys):
    result, count = result_of(0 * X, 0.1), {"box": FLAT, "height_mm": 3 * UM, "limits": [0, 0]}
    assert one(result, "defects", **count, **keys) == "pass"
    result.confidence[180 : 180 + width_px, 80:160] = 0
    assert one(result, "defects", **count, **keys) == "unsure"


@pytest.mark.parametrize(("side", "width_px"), [(200, 2), (900, 4)])
def test_a_pit_of_a_few_samples_never_passes(side, width_px):
    height, count = np.zeros((side, side)), {"height_mm": 3 * UM, "limits": [0, 0]}
    assert one(result_of(height, 0.1), "defects", box=[0, 0, side, side], **count) == "pass"
    height[100 : 100 + width_px, 100 : 100 + width_px] = -10
    assert one(result_of(height, 0.1), "defects", box=[0, 0, side, side], **count) != "pass"


def test_an_unmeasured_spot_does_not_pass_as_a_boss():
    result, size = result_of(0 * X, 0.1), {"box": HOLE, "limits": [30 * UM, 50 * UM]}
    result.confidence[np.hypot(X - 120, Y - 60) < 20] = 0
    assert one(result, "diameter", feature="boss", **size) == "unsure"


@pytest.mark.parametrize(
    ("parameter", "line", "limits"),
    [("angle", [108, 125, 142, 125], [10, 30]), ("radius", [158, 65, 202, 65], [0.02, 0.09])],
)
def test_a_profile_that_is_a_third_unseen_does_not_pass(parameter, line, limits):
    result, keys = result_of(part(X, Y), 0.05), {"line": line, "limits": limits}
    assert one(result, "profile", parameter=parameter, **keys) == "pass"
    result.confidence[:, line[0] + 10 : line[0] + 25] = 0
    assert one(result, "profile", parameter=parameter, **keys) == "unsure"


@pytest.mark.parametrize("limits", [[np.nan, np.nan], [0, np.nan], [1, 0]])
def test_limits_that_no_value_can_be_held_against_are_refused(limits):
    with pytest.raises(InputError):
        one(result_of(0 * X, 0.1), "flatness", box=FLAT, limits=limits)


def test_a_large_box_with_a_gap_is_judged_on_a_coarse_grid():
    result = result_of(np.zeros((1200, 1200)), 0.1, resolution_px=3)
    result.confidence[500:530, 500:530] = 0
    patch = Patch.of_box(result, (0, 0, 1200, 1200))
    assert patch.stride > 6 and Gaps.of(patch).count == 1
