"""Faults of a camera or its stand that would shift a depth by more than its ±."""

import cv2
import numpy as np
import pytest

import focusrange
from benchmarks import faults
from tests.processing.default.reliefs import COLUMNS, ROWS, exposed, grain, scanned, through_lens

NEAR, FAR = 3.6, 6.8
STEP = {"name": "step", "kind": "step", "top": [15, 30, 60, 100], "base": [125, 30, 60, 100]}
JUDGED = {"direction": "near-to-far", "recipe": {"measure": [STEP | {"limits": [-1, 1]}]}}


def terraces(blur_px, focus=range(11)):
    """Linear light, for each frame."""
    near, far = ([through_lens(grain(), blur_px * abs(z - k)) for k in focus] for z in (NEAR, FAR))
    return list(np.where(COLUMNS < 100, near, far))


def assert_holds(reading):
    assert reading.verdict == "pass"
    assert abs(reading.value - 0.01 * (FAR - NEAR)) < reading.plus_minus


@pytest.mark.parametrize("blur_px", [0.8, 2])
@pytest.mark.parametrize("smear", [np.ones((1, 5)), np.array([[1.0, 2, 2, 2, 1]]).T, np.eye(3)])
def test_a_smeared_frame_is_named_and_no_height_passes_until_it_is_left_out(blur_px, smear):
    lights = terraces(blur_px)
    lights[4] = cv2.filter2D(lights[4], -1, smear / smear.sum())
    frames = [exposed(light, k) for k, light in enumerate(lights)]
    result = scanned(frames, **JUDGED)
    assert result.inspection["step"].verdict == "unsure"
    assert any(warning.startswith("frame 4 is smeared") for warning in result.warnings)
    assert_holds(scanned(frames, exclude=[4], **JUDGED).inspection["step"])


@pytest.mark.parametrize("lit", [range(4, 11), [7]])
def test_no_height_passes_after_stray_light_has_changed(lit):
    frames = [exposed(light + 0.12 * (k in lit), k) for k, light in enumerate(terraces(1))]
    result = scanned(frames, **JUDGED)
    assert [doubt.kind for doubt in result.doubts] == ["stray_light"]
    assert result.inspection["step"].verdict == "unsure"


def test_a_change_of_exposure_is_no_stray_light():
    gains = np.random.default_rng(0).uniform(0.6, 1.5, 11)
    frames = [exposed(light * gains[k], k) for k, light in enumerate(terraces(1))]
    assert_holds(scanned(frames, **JUDGED).inspection["step"])


SLIPS = {  # where each frame is really focused, and the warning
    "stall": (np.r_[0:6, 5:10], "From frame 5 to frame 6 the focus moved less"),
    "stall at a focus": (np.r_[0:8, 7:10], "From frame 7 to frame 8 the focus moved less"),
    "lost frame": (np.r_[0:5, 6:12], "From frame 4 to frame 5 the focus moved more"),
    "lost at a focus": (np.r_[0:4, 5:12], "From frame 3 to frame 4 the focus moved more"),
    "on the move": (np.r_[0:4, 3.5, 5:11], "From frame 3 to frame 4 the focus moved less"),
    "stuck": (np.r_[0:5, 4, 4, 4, 5:10], "the focus moved less"),
    "by hand": (np.random.default_rng(0).uniform(0.3, 1.7, 12).cumsum() - 1, "the focus moved"),
    "backlash": (np.r_[3, 3, 3.4:12], "the focus moved less"),
    "end of travel": (np.r_[-1:8, 7, 7], "the focus moved less"),
}


@pytest.mark.parametrize("blur_px", [0.8, 2])
@pytest.mark.parametrize("slip", SLIPS)
def test_no_height_passes_after_the_drive_has_slipped(slip, blur_px):
    focus, told = SLIPS[slip]
    frames = [exposed(light, k) for k, light in enumerate(terraces(blur_px, focus))]
    result = scanned(frames, **JUDGED)
    assert any(told in warning for warning in result.warnings)
    assert result.inspection["step"].verdict == "unsure"


@pytest.mark.parametrize(
    ("fault", "seed"),
    [
        ("smeared", 66),
        ("smeared", 2051),
        ("shadow", 5002),
        ("slipped", 7182),
        *(("lost_frame", seed) for seed in (18, 20, 59)),
        *(("lost_frame", seed) for seed in (63, 4011, 4055)),  # at a focus, where it leaves no kink
    ],
)
def test_a_faint_grain_shows_a_fault_too(fault, seed):
    assert faults.outcome(seed, "sound") == "inside"
    assert faults.outcome(seed, fault) == "unsure"


@pytest.mark.parametrize(
    ("fault", "seed"), [("lost_frame", 120), ("lost_frame", 5040), ("slipped", 7226)]
)
def test_a_slip_that_hardly_shows_widens_the_plus_minus(fault, seed):
    assert faults.outcome(seed, fault) == "inside"


@pytest.mark.parametrize(
    ("fault", "seed"), [("specks", 2), ("shadow", 42), ("shadow", 50), ("field_stop", 5062)]
)
def test_what_single_frames_or_all_of_them_show_leaves_the_rate_of_blur(fault, seed):
    rates = [
        faults.scanned(faults.part(seed, one)[0]).geometry.blur_rate for one in (fault, "sound")
    ]
    assert rates[0] == pytest.approx(rates[1], rel=0.2)


def test_a_frame_with_lost_rows_is_named_and_left_out():
    result = faults.scanned(faults.part(2026, "lost_packets")[0])
    assert [warning[-32:] for warning in result.warnings] == ["has blank rows and was left out."]
    assert result.inspection.verdict == "pass"


def test_a_frame_that_ends_in_the_last_one_is_named_and_left_out():
    result = faults.scanned(faults.part(28, "torn")[0])
    assert ["ends in rows of the frame before" in warning for warning in result.warnings] == [True]
    assert faults.outcome(28, "torn") == "inside"


def test_a_flat_without_noise_is_not_torn_where_two_frames_are_alike():
    frames = [exposed(through_lens(grain(), abs(k - 4.5)), k, noise=0) for k in range(11)]
    for k, frame in enumerate(frames):
        frame[:80] = exposed(through_lens(grain(), abs(k - 7)), k, noise=0)[:80]
    assert not scanned(frames, direction="near-to-far").warnings


@pytest.mark.parametrize("seed", [3009, 3046, 3049])
def test_no_verdict_rests_on_frames_full_of_floating_specks(seed):
    result = faults.scanned(faults.part(seed, "specks")[0])
    assert "specks" in [doubt.kind for doubt in result.doubts]
    assert {result.inspection[name].verdict for name in ("step", "pits")} == {"unsure"}


def test_a_speck_is_no_pit_though_a_wall_nearby_has_deeper_notches():
    assert faults.outcome(2011, "specks") != "accused"


def test_uneven_steps_that_the_scale_states_are_no_slip():
    focus = np.r_[0, 2, 3, 3.5, 4, 6, 7, 7.5, 8, 10]
    frames = [exposed(light, k) for k, light in enumerate(terraces(1, focus))]
    result = focusrange.process(
        frames, distances=list(500 + 0.01 * focus), pixel_size_um=10, **JUDGED
    )
    assert_holds(result.inspection["step"])


@pytest.mark.parametrize("blur_px", [2, 3])
def test_a_depth_beside_a_frame_that_was_left_out_is_less_sure(blur_px):
    frames = [exposed(light, k) for k, light in enumerate(terraces(blur_px))]
    assert_holds(scanned(frames, exclude=[8], **JUDGED).inspection["step"])
    assert_holds(scanned(frames, exclude=[6], **JUDGED).inspection["step"])


def test_a_flat_midway_between_two_frames_is_no_stall():
    frames = [exposed(through_lens(grain(), abs(k - 4.5)), k) for k in range(11)]
    assert not scanned(frames, direction="near-to-far").warnings


@pytest.mark.parametrize(("apart", "rates"), [(1.4, (0.5, 0.5)), (0, (1.1, 0.3)), (0, (1.5, 0.1))])
def test_astigmatism_is_no_smear_and_nor_is_metal_that_scatters_in_a_fan(apart, rates):
    def frame(k):
        across, down = np.hypot(0.7, np.multiply(rates, [k - 5, k - 5 + apart]))
        return exposed(cv2.GaussianBlur(grain(), (0, 0), sigmaX=across, sigmaY=down), k)

    assert not scanned([frame(k) for k in range(11)], direction="near-to-far").warnings


@pytest.mark.parametrize("as_rgb", [False, True])
def test_a_colour_sensors_raw_mosaic_is_measured(as_rgb):
    filters = np.array([[1.3, 1], [1, 0.6]])[np.int32(ROWS) % 2, np.int32(COLUMNS) % 2]
    frames = [exposed(light * filters, k) for k, light in enumerate(terraces(0.8))]
    result = scanned([np.dstack([one] * 3) if as_rgb else one for one in frames], **JUDGED)
    error = result.range_class - np.where(COLUMNS < 100, NEAR, FAR)
    away = np.abs(COLUMNS - 100) > 8
    assert result.measured[away].mean() > 0.95
    assert np.abs(error[away & result.measured]).max() < 1
    assert_holds(result.inspection["step"])
