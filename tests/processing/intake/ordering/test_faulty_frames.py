"""What real cameras do to a stack must not change its result."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import focusrange
from tests.processing.scenes import INSIDE


def assert_alike(result, clean, classes=0.03, grey_levels=1.0):
    assert np.abs(result.range_class - clean.range_class)[INSIDE].mean() < classes
    change = result.all_in_focus.astype(float) - clean.all_in_focus
    assert np.abs(change[INSIDE]).mean() < grey_levels


def changed(shot, index, frame):
    return replace(shot, frames=[frame if k == index else f for k, f in enumerate(shot.frames)])


def test_hot_pixels_leave_no_trace(still_life, clean):
    hot = np.random.default_rng(0).random(clean.segments.shape) < 0.001
    frames = [np.where(hot[..., None], np.uint8(255), frame) for frame in still_life.frames]
    result = replace(still_life, frames=frames).process()
    assert_alike(result, clean)
    specks = np.abs(result.all_in_focus.astype(float) - clean.all_in_focus).max(2) > 50
    assert specks.sum() < hot.sum() / 3


def test_sensor_dust_is_no_object(still_life, clean):
    shade = np.zeros(clean.segments.shape, np.float32)
    for x, y in np.random.default_rng(0).integers(20, 340, (25, 2)).tolist():
        cv2.circle(shade, (x, y), 4, 0.4, -1)
    light = 1 - cv2.GaussianBlur(shade, (0, 0), 1.5)[..., None]
    frames = [np.rint(frame * light).astype(np.uint8) for frame in still_life.frames]
    result = replace(still_life, frames=frames).process()
    assert np.abs(result.range_class - clean.range_class)[INSIDE].mean() < 0.04
    assert len(result.objects) <= len(clean.objects)


@pytest.mark.parametrize("gain", [0.6, 1.15])
def test_a_frame_at_another_exposure(still_life, clean, gain):
    frame = cv2.convertScaleAbs(still_life.frames[8], alpha=gain)
    assert_alike(changed(still_life, 8, frame).process(), clean)


def test_a_repeated_frame_is_named_and_left_out(still_life, clean):
    result = changed(still_life, 3, still_life.frames[2]).process()
    assert result.warnings == ["frame 3 repeats frame 2 and was left out."]
    assert still_life.error(result)[INSIDE].mean() < 0.15


@pytest.mark.parametrize("index", [0, 4, 6, 11])
def test_a_stray_frame_is_named_and_the_others_keep_their_indices(still_life, clean, index):
    result = changed(still_life, index, still_life.frames[index][::-1, ::-1]).process()
    assert len(result.warnings) == 1 and f"frame {index} does not register" in result.warnings[0]
    assert np.median(still_life.error(result)) < 0.1


def test_a_stray_frame_cannot_be_the_reference(still_life):
    with pytest.raises(focusrange.InputError, match="frame 4"):
        changed(still_life, 4, still_life.frames[4][::-1, ::-1]).process(reference=4)


def test_hand_shake_is_removed(still_life):
    rng, frames = np.random.default_rng(0), []
    for index, frame in enumerate(still_life.frames):
        turn, *shift = rng.uniform(-1, 1, 3) * [0.4, 5, 5] * (index != 6)
        warp = cv2.getRotationMatrix2D((240, 180), turn, 1)
        warp[:, 2] += shift
        frames.append(cv2.warpAffine(frame, warp, (480, 360), None, cv2.INTER_LANCZOS4, 2))
    result = replace(still_life, frames=frames).process()
    assert still_life.error(result)[INSIDE].mean() < 0.1
    assert (result.all_in_focus.astype(float) - still_life.sharp)[INSIDE].std() < 4.5


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.astype(np.uint16),
        lambda frame: frame * np.uint16(257),
        lambda frame: frame / np.float32(255),
        lambda frame: frame * 1e-6,
        lambda frame: frame.astype(np.int16) - 128,
        lambda frame: frame + np.uint16(30000),
        lambda frame: np.dstack([frame, np.full(frame.shape[:2], 255, np.uint8)]),
    ],
    ids=["8 in 16 bits", "16 bits", "float", "tiny doubles", "signed", "pedestal", "alpha"],
)
def test_the_pixel_type_does_not_matter(still_life, clean, convert):
    frames = [convert(frame) for frame in still_life.frames]
    result = replace(still_life, frames=frames).process()
    assert np.abs(result.range_class - clean.range_class)[INSIDE].mean() < 0.02
    expected = convert(clean.all_in_focus)
    assert result.all_in_focus.shape == expected.shape
    assert np.abs(result.all_in_focus - expected.astype(float)).mean() < 0.006 * np.ptp(expected)
