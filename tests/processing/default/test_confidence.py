"""Confidence must tell what was measured from what was filled in."""

import cv2
import numpy as np
import pytest

import focusrange
from tests.processing.default.reliefs import COLUMNS, ROWS, SHAPE, grain, scanned, sweep, within
from tests.processing.scenes import INSIDE, disc, shoot
from tests.rig.capture.rigs import wall


def measured(shot, result, label):
    return result.measured[shot.labels == label].mean()


def test_the_least_confident_pixels_hold_most_of_the_error(still_life, clean):
    error, confidence = still_life.error(clean)[INSIDE], clean.confidence[INSIDE]
    assert error[confidence > np.quantile(confidence, 0.2)].mean() < 0.5 * error.mean()
    assert clean.measured.mean() > 0.95


@pytest.mark.parametrize("brightness", [0.0, 1.0, 10.0])
def test_a_blank_backdrop_is_apart_from_the_object_and_unmeasured(brightness):
    shot = shoot([wall(1000, contrast=0, brightness=brightness), disc(450, colour="#d04030")])
    result = shot.process()
    assert measured(shot, result, 1) < 0.05 and measured(shot, result, 2) > 0.85
    assert len(result.objects) == 2 and min(shot.overlaps(result)) > 0.8
    assert result.objects[0].depth == pytest.approx(450, rel=0.01)


def test_glare_is_unmeasured():
    shot = shoot([wall(600), disc(598, size=0.2, brightness=30, contrast=0)])
    result = shot.process()
    assert measured(shot, result, 2) < 0.02 and measured(shot, result, 1) > 0.9


@pytest.mark.parametrize(
    ("objects", "missed", "advice"),
    [
        ([wall(600), disc(280)], 2, ("nearer", "past its last frame")),
        ([wall(2500), disc(450)], 1, ("farther", "before its first frame")),
    ],
)
def test_a_surface_beyond_the_sweep_says_which_way_to_extend(objects, missed, advice):
    shot = shoot(objects)
    result = shot.process()
    assert measured(shot, result, missed) < 0.1
    (warning,) = result.warnings
    assert all(words in warning for words in advice)


def test_a_surface_in_the_first_focal_plane_is_measured():
    result = shoot([wall(1250)]).process()
    assert result.measured.mean() > 0.9 and not result.warnings


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("kind", ["blank", "focus never moved", "constant"])
def test_no_focus_signal_gives_no_confident_depth(kind, method):
    frames = {
        "blank": lambda: shoot([wall(600, contrast=0)]).frames,
        "focus never moved": lambda: shoot(positions=np.full(8, 2.0)).frames,
        "constant": lambda: [np.zeros((60, 80), np.uint8)] * 5,
    }[kind]()
    result = focusrange.process(frames, method=method)
    assert result.measured.mean() < 0.01 and np.isfinite(result.range_class).all()
    assert "no depth was measured" in result.warnings[-1]


def test_a_regular_pattern_outside_the_sweep_is_unmeasured_and_named():
    pads = np.hypot(COLUMNS % 12 - 6, ROWS % 12 - 6) < 3.6
    lamp = np.float32(0.4) + COLUMNS / 400
    result = scanned(sweep(-5, blur_px=1.5, light=lamp * (0.05 + 0.6 * pads.astype(np.float32))))
    assert result.measured.mean() < 0.05
    assert any("regular pattern" in warning for warning in result.warnings)


def test_a_reflection_with_a_focus_of_its_own_is_unmeasured():
    surface, reflection = sweep(2, light=grain(1)), sweep(9, light=grain(2))
    mixed = [
        np.hypot(a, b, dtype="f4") * np.float32(0.7)
        for a, b in zip(surface, reflection, strict=True)
    ]
    assert scanned([frame.astype(np.uint8) for frame in mixed]).measured.mean() < 0.1


def test_a_ring_of_lamps_in_a_dark_mirror_is_no_hole():
    turn, away = np.arctan2(ROWS - 80, COLUMNS - 100), np.hypot(ROWS - 80, COLUMNS - 100)
    lamps = sweep(
        9, light=np.float32(1.5 * (abs(away - 16) < 2) * (np.cos(14 * turn) > 0)), noise=0
    )
    frames = np.hypot(sweep(2, light=0.15 * grain()), lamps, dtype="f4").clip(0, 255)
    result = scanned(list(frames.astype(np.uint8)), direction="near-to-far")
    assert not np.any(result.measured & (result.range_class > 5))
    assert result.measured[away > 40].mean() > 0.9


def test_a_mirror_image_in_a_glossy_board_is_no_hole():
    board = sweep(2, 9, blur_px=2, light=0.23 * grain() ** 0.3)
    bars = cv2.GaussianBlur(np.float32(COLUMNS // 5 % 2 * within(80, 100, 16)), (0, 0), 1)
    mirrored = sweep(6, 9, blur_px=2, light=0.2 * bars, noise=0)
    frames = np.hypot(board, mirrored, dtype="f4").astype(np.uint8)
    result = scanned(list(frames), direction="near-to-far")
    assert np.abs(result.range_class - 2)[result.measured].max() < 1
    assert result.measured[~within(80, 100, 26)].mean() > 0.9


@pytest.mark.parametrize("half", [7, 9, 12])
def test_nor_is_a_small_one_that_is_no_sharper_than_the_board(half):
    board = sweep(2, 9, blur_px=2, light=0.23 * grain() ** 0.3)
    bars = cv2.GaussianBlur(np.float32(COLUMNS // 5 % 2 * within(80, 100, half)), (0, 0), 0.8)
    mirrored = sweep(4.5, 9, blur_px=2, light=0.25 * bars, noise=0)
    frames = np.hypot(board, mirrored, dtype="f4").astype(np.uint8)
    result = scanned(list(frames), direction="near-to-far")
    assert np.abs(result.range_class - 2)[result.measured].max() < 1


def test_a_long_blurred_tail_costs_a_faint_shell_little():
    shading = (1 - (np.hypot(ROWS - 80, COLUMNS - 100) / 70) ** 2).clip(0) ** 0.3
    light = np.float32(0.4 * shading * grain() ** 0.05 + 0.03 * grain(1))
    frames = sweep(3.3, 40, blur_px=2.5, light=light, noise=0.3)
    result, body = scanned(frames, direction="near-to-far"), within(80, 100, 55)
    assert result.measured[body].mean() > 0.85
    assert np.abs(result.range_class - 3.3)[result.measured & body].max() < 1


def test_a_reflection_is_still_noticed_far_along_a_long_sweep():
    one, other = (sweep(z, 32, blur_px=2.2, light=grain(z)) for z in (3, 24))
    assert scanned(list(np.uint8(0.7 * np.hypot(one, other, dtype="f4")))).measured.mean() < 0.1


def test_the_halo_of_a_faint_shell_is_no_disorder():
    light = (1 - (np.hypot(ROWS - 80, COLUMNS - 100) / 70) ** 2).clip(0) ** 0.3 * grain() ** 0.16
    frames = sweep(3.3, 8, 4, cv2.GaussianBlur(np.float32(0.4 * light + 0.01), (0, 0), 1), 0.3)
    jpeg = [
        cv2.imdecode(cv2.imencode(".jpg", one, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 0)
        for one in frames
    ]
    assert scanned(jpeg, direction="near-to-far").measured[within(80, 100, 55)].mean() > 0.8


def test_print_is_measured_though_registration_left_the_frames_warped():
    printed = np.where(cv2.GaussianBlur(grain(), (0, 0), 2) > 0.265, 0.7, 0.05)
    random, frames = np.random.default_rng(0), []
    for frame in sweep(3.3, 8, blur_px=2.5, light=np.float32(printed)):
        knots = random.normal(0, 0.7, (2, 8, 10)).astype(np.float32)
        across, down = (cv2.resize(k, SHAPE[::-1], interpolation=cv2.INTER_CUBIC) for k in knots)
        warped = cv2.remap(
            frame, COLUMNS + across, ROWS + down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        frames.append(cv2.bilateralFilter(warped, 5, 8, 2))
    result = scanned(frames, direction="near-to-far")
    assert result.measured[INSIDE].mean() > 0.95
    assert np.abs(result.range_class - 3.3)[INSIDE].max() < 0.5


def test_what_was_not_measured_is_unsure_by_much_of_the_sweep():
    result = scanned(sweep(5, light=np.where(COLUMNS < 60, grain(), np.float32(0.25))))
    assert np.median(result.uncertainty[:, 120:]) > 1 > 10 * np.median(result.uncertainty[:, :50])
