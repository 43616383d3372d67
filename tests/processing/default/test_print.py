"""A hole in a printed surface must not be taken for more print."""

import cv2
import numpy as np
import pytest

import focusrange
from benchmarks import printed
from tests.processing.default.reliefs import (
    COLUMNS,
    ROWS,
    SHAPE,
    exposed,
    grain,
    scanned,
    through_lens,
    within,
)

RIM, FLOOR = 1.5, 8.0
PRINTS = {
    "checks": (ROWS // 12 + COLUMNS // 12) % 2,
    "bars": COLUMNS // 7 % 2,
    "dots": np.hypot(ROWS % 20 - 10, COLUMNS % 20 - 10) < 5,
}
NO_PITS = {"name": "pits", "kind": "defects", "box": [40, 30, 120, 100], "height_mm": 0.015}


def drilled(pattern, radius, floor, blur_px=1.0):
    face = cv2.GaussianBlur(np.float32(0.15 + 0.5 * PRINTS[pattern]), (0, 0), 0.5)
    solid, frames = np.float32(~within(80, 100, radius)), []
    for k in range(11):
        near, far = (blur_px * abs(depth - k) for depth in (RIM, FLOOR))
        behind = (1 - through_lens(solid, near)) * through_lens(floor, far)
        frames.append(exposed(through_lens(face * solid, near) + behind, k))
    recipe = {"measure": [NO_PITS | {"limits": [0, 0]}]}
    return scanned(frames, direction="near-to-far", recipe=recipe)


def verdicts(seed, *marks):
    scale = {"step_mm": 0.01, "pixel_size_um": 10, "direction": "near-to-far"}
    result = focusrange.process(printed.part(seed)[0], recipe={"measure": marks}, **scale)
    return {reading.verdict for reading in result.inspection.readings}


@pytest.mark.parametrize("pattern", PRINTS)
@pytest.mark.parametrize("light", [0.03, 0.3])
def test_a_blank_floor_is_unmeasured_and_does_not_pass(pattern, light):
    result = drilled(pattern, 20, np.full(SHAPE, light, np.float32))
    assert not result.measured[within(80, 100, 10)].any()
    assert result.measured[~within(80, 100, 24)].mean() > 0.9
    assert result.inspection["pits"].verdict == "unsure"


def test_a_veiled_floor_is_not_given_the_depth_of_its_rim():
    result = drilled("bars", 26, 0.4 * grain(5), blur_px=3)
    middle = result.measured & within(80, 100, 12)
    assert np.all(np.abs(result.range_class[middle] - FLOOR) < 1)
    assert result.inspection["pits"].verdict != "pass"


@pytest.mark.parametrize("pattern", PRINTS)
def test_a_count_on_print_vouches_for_no_small_pit(pattern):
    reading = drilled(pattern, 0, grain()).inspection["pits"]
    assert reading.verdict != "fail" and float(reading.note.split()[-3]) >= 0.3


@pytest.mark.parametrize("seed", [269, 272])
def test_print_along_a_part_of_a_rim_widens_the_diameters_interval(seed):
    reading, truth = printed.readings(seed)["diameter"]
    assert abs(reading.value - truth) < 2 * reading.plus_minus < 0.2 * truth


@pytest.mark.parametrize(
    ("seed", "kind"),
    [
        pytest.param(385, "step", id="a boss in its ground's tone"),
        pytest.param(562, "step", id="a blank hole among checks"),
        pytest.param(1600, "step", id="overexposed"),
        pytest.param(320, "diameter", id="dots that lie on a circle"),
        pytest.param(802, "diameter", id="a stroke on a blank boss"),
        pytest.param(1275, "diameter", id="a white disc that blooms"),
        pytest.param(1521, "diameter", id="one blank of many"),
        pytest.param(1805, "diameter", id="strong rings around a faint top"),
        pytest.param(5763, "diameter", id="one cell of a floor's mesh"),
        pytest.param(15703, "diameter", id="a blank dot on a boss too low to be seen"),
        pytest.param(15869, "diameter", id="a blank cell beside a hole too shallow to be seen"),
        pytest.param(15671, "profile", id="a false spike on a boss's wall"),
        pytest.param(37, "profile", id="a wall that a mesh hides"),
        pytest.param(251, "profile", id="one bar of a floor"),
        pytest.param(1, "area", id="a hole hardly deeper than the noise"),
        pytest.param(134, "area", id="a rim's focus over a dark floor"),
        pytest.param(1654, "area", id="blanks that join up"),
    ],
)
def test_a_reading_on_print_is_near_its_truth_or_does_not_pass(seed, kind):
    reading, truth = printed.readings(seed)[kind]
    assert reading.verdict == "unsure" or abs(reading.value - truth) < 2 * reading.plus_minus


@pytest.mark.parametrize(
    ("seed", "kind", "most"),
    [
        pytest.param(2193, "diameter", 1.8, id="a false zoom between ground and top"),
        pytest.param(11486, "area", 1.8, id="print only outside the box"),
        pytest.param(9981, "diameter", 1.8, id="a ring of print beside the wall"),
        pytest.param(10361, "profile", 1.8, id="a faint edge far from the step"),
        *(
            pytest.param(seed, kind, 1.5, id=f"a low step in the blank beside it, {seed}")
            for seed, kind in [(300, "area"), (2095, "area"), (7239, "profile")]
        ),
        *(
            pytest.param(seed, "area", 1.9, id=f"a faint boss that veils a texture, {seed}")
            for seed in (6370, 3495)
        ),
    ],
)
def test_an_outline_that_print_may_have_moved_says_so_in_its_plus_minus(seed, kind, most):
    reading, truth = printed.readings(seed)[kind]
    assert abs(reading.value - truth) < most * reading.plus_minus


def test_a_cursor_on_a_blank_among_print_gives_no_verdict():
    mark = {"name": "depth", "kind": "profile", "line": [15, 80, 100, 80], "limits": [-0.01, 0.01]}
    assert verdicts(562, mark) == {"unsure"}


def test_a_volume_on_print_states_the_least_width_that_it_would_see():
    found = printed.readings(599)
    assert float(found["volume"][0].note.split()[-3]) > found["diameter"][1]


@pytest.mark.parametrize(
    "seed", [75, 354, 1062, 1504, 2351, 879], ids=[*["JPEG"] * 5, "overexposed"]
)
def test_a_blank_on_a_flat_print_is_no_pit(seed):
    assert verdicts(seed, NO_PITS | {"box": [3, 6, 36, 148], "limits": [0, 0]}) != {"fail"}


@pytest.mark.parametrize(
    ("seed", "box"),
    [
        (843, [3, 6, 36, 148]),
        (2108, [3, 6, 36, 148]),
        (2506, [71, 51, 58, 58]),
        (4548, [81, 61, 38, 38]),
        (1112, [89, 69, 22, 22]),
    ],
)
def test_a_level_that_spills_into_a_flat_box_does_not_fail_it(seed, box):
    flatness = {"name": "flat", "kind": "flatness", "box": box, "limits": [0, 0.015]}
    assert "fail" not in verdicts(seed, flatness, NO_PITS | {"box": box, "limits": [0, 0]})


def test_a_strong_floor_that_shows_through_a_faint_rim_is_not_measured_there():
    frames, height, radius = printed.part(843)
    result = scanned(frames, direction="near-to-far")
    floor = np.median(result.range_class[within(80, 100, radius / 2)])
    on_rim = result.measured & ~within(80, 100, radius + 3)
    assert np.mean(np.abs(result.range_class[on_rim] - floor - height) > 1) < 0.01


@pytest.mark.parametrize(("period", "blur_px"), [(5, 0.8), (6, 1.5), (9, 2)])
def test_a_fine_grating_is_measured_although_a_reduced_picture_shows_only_its_moire(
    period, blur_px
):
    rows, columns = np.indices((300, 400))
    light = np.float32(0.2 + 0.3 * ((2 * rows // period + 2 * columns // period) % 2))
    result = scanned([exposed(through_lens(light, blur_px * abs(k - 2.3)), k) for k in range(8)])
    assert result.measured.mean() > 0.95
    assert np.median(result.range_class) == pytest.approx(2.3, abs=0.08)


@pytest.mark.parametrize(("seed", "name"), [(4756, "step"), (5697, "profile")])
def test_a_small_printed_part_keeps_its_rate_of_blur_and_so_its_size(seed, name):
    reading, truth = printed.readings(seed)[name]
    assert reading.verdict != "pass" or abs(reading.value - truth) < reading.plus_minus


@pytest.mark.parametrize("seed", [6922, 8066])
def test_a_round_spot_of_print_does_not_pass_for_the_boss_that_it_lies_on(seed):
    assert printed.readings(seed)["diameter"][0].verdict == "unsure"
