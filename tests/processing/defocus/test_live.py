import numpy as np
import pytest

from focusrange.processing.defocus.live import blurred_by_shake, focus_peaking, sharpness
from tests.processing.defocus.pictures import disc, gaussian, leaves, photograph, portrait, shaken

FLAT = np.full((240, 320), 100.0)
BLANKS = {
    "black": np.zeros((240, 320), np.uint8),
    "flat floats": FLAT / 7,
    "noise": photograph(FLAT, 6),
    "16-bit noise": photograph(FLAT, 6).astype(np.uint16) * 40,
    "uneven light": photograph(FLAT + np.linspace(0, 90, 320)),
    "hot pixels": photograph(FLAT + 150 * (np.random.default_rng(0).random(FLAT.shape) < 2e-4)),
}


def test_sharpness_falls_at_every_step_away_from_focus():
    frames = [leaves(), *(disc(leaves(), radius) for radius in (0.8, 1, 1.5, 2, 3, 4, 6, 8, 11))]
    assert np.all(np.diff([sharpness(photograph(frame, 2)) for frame in frames]) < 0)


def test_sharpness_follows_small_turns_of_the_focus():
    readings = [sharpness(photograph(gaussian(leaves(), s))) for s in 0.6 * 1.05 ** np.arange(30)]
    steps = -np.diff(np.log(readings))
    assert steps.min() > 0.005
    assert steps.max() < 0.1


def test_sharpness_compares_across_scenes_exposures_and_types():
    frames = [
        photograph(gaussian(leaves(0), 2)),
        photograph(gaussian(leaves(1), 2) / 3, noise=2),
        photograph(gaussian(leaves(2), 2)).astype(np.uint16)[..., 0] * 16,
    ]
    assert [sharpness(frame) for frame in frames] == pytest.approx([0.3 / 2] * 3, rel=0.35)


def test_a_small_subject_is_found_in_a_large_frame():
    frame = photograph(gaussian(leaves()[..., 0], 5))
    frame = np.pad(frame, ((0, 1500), (0, 2000)), "reflect")
    frame[-256:, -256:] = photograph(leaves()[..., 0])
    assert sharpness(frame) > 0.6
    assert focus_peaking(frame).shape == frame.shape


def test_a_small_subject_is_not_drowned_by_its_background():
    scene = disc(leaves(2, 400), 8)
    scene[100:156, 100:156] = leaves()[:56, :56]
    assert sharpness(photograph(scene)) > 0.6


def test_ranking_holds_across_scenes_under_a_wide_lens_blur():
    radii = (2, 3, 4.5, 7, 10)
    scores = np.array(
        [[sharpness(photograph(disc(leaves(s), r))) for s in range(3)] for r in radii]
    )
    assert np.all(scores.min(axis=1)[:-1] > scores.max(axis=1)[1:])


def test_a_target_of_random_dots_is_not_taken_for_noise():
    dots = np.random.default_rng(0).uniform(0, 255, (200, 200))
    assert sharpness(photograph(dots)) > 1.3 * sharpness(photograph(gaussian(dots, 1.5)))


@pytest.mark.parametrize("name", BLANKS)
def test_a_blank_frame_has_no_reading(name):
    assert sharpness(BLANKS[name]) is None
    assert focus_peaking(BLANKS[name]).mean() < 0.003
    assert not blurred_by_shake(BLANKS[name])


def test_peaking_marks_the_subject_alone():
    image, subject = portrait()
    peaks = focus_peaking(image)
    assert peaks[subject].mean() > 0.1
    assert peaks[~subject].mean() < 0.01


@pytest.mark.parametrize("degrees", [0, 20, 45, 90, 120])
@pytest.mark.parametrize("length", [5, 20])
def test_shake_is_noticed(length, degrees):
    assert blurred_by_shake(photograph(shaken(leaves(), length, degrees), 2))


def test_defocus_and_stripes_are_not_shake():
    stripes = np.tile(leaves()[:1], (256, 1, 1))
    frames = [leaves(), disc(leaves(), 3), disc(leaves(), 9), stripes, 0.8 * stripes + leaves() / 5]
    assert not any(blurred_by_shake(photograph(frame, 2)) for frame in frames)
