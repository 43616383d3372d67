"""Frames with borders or a reticle, as other programs save them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import focusrange
from tests.processing.default.reliefs import COLUMNS, ROWS, SHAPE, exposed, grain, through_lens
from tests.processing.intake.test_camera_faults import FAR, JUDGED, NEAR, assert_holds, terraces

BLANK = 0, 255
SCALE = {"step_mm": 0.01, "pixel_size_um": 10}


def aligned(frame, k, turn=0.0, zoom=0.0, shift=0.0):
    rng = np.random.default_rng(k)
    warp = cv2.getRotationMatrix2D((100, 80), rng.normal(0, turn), 1 - zoom * k)
    warp[:, 2] += rng.normal(0, shift, 2)
    return np.uint8(frame * cv2.warpAffine(np.ones(SHAPE, np.float32), warp, SHAPE[::-1]))


def captioned(frame, k):
    frame = frame.copy()
    frame[138:] = 0
    return cv2.putText(frame, f"10x  2027-01-04  z {k}", (8, 154), 0, 0.45, 255, 1, cv2.LINE_AA)


def as_jpeg(frame):
    return cv2.imdecode(cv2.imencode(".jpg", frame)[1], cv2.IMREAD_COLOR)


BORDERS = {
    "breathing": lambda frame, k: aligned(frame, k, zoom=0.008),
    "shaken": lambda frame, k: aligned(frame, k, shift=3),
    "turned, as JPEG": lambda frame, k: as_jpeg(aligned(frame, k, turn=1.5, shift=2)),
    "16 bits": lambda frame, k: aligned(frame, k, shift=3) * np.uint16(16),
    "caption": captioned,
    "white": lambda frame, k: 255 - aligned(255 - frame, k, turn=1, shift=3),
}


@pytest.mark.parametrize("kind", BORDERS)
def test_what_all_frames_show_is_measured_and_the_border_is_not(kind):
    frames = [BORDERS[kind](exposed(light, k), k) for k, light in enumerate(terraces(1.3))]
    result = focusrange.process(frames, **SCALE, **JUDGED)
    black = np.any(
        [np.isin(np.atleast_3d(frame).max(2), BLANK[kind == "white"]) for frame in frames], 0
    )
    error = result.range_class - np.where(COLUMNS < 100, NEAR, FAR)
    assert np.abs(error[result.measured & (np.abs(COLUMNS - 100) > 4)]).max() < 0.5
    assert result.measured[16:-24, 16:-16].mean() > 0.93
    assert not result.measured[black].any()
    assert np.array_equal(result.all_in_focus[black], frames[result.reference_frame][black])
    kinds = {one.label: one.kind for one in result.objects}
    assert {kinds[label] for label in np.unique(result.segments[black])} == {"backdrop"}
    assert_holds(result.inspection["step"])


@pytest.mark.parametrize("fill", [(70, 70, 70), (200, 40, 180)])
def test_a_border_may_have_any_colour(fill):
    frames = [np.dstack([exposed(light, k)] * 3) for k, light in enumerate(terraces(1.3))]
    for k, frame in enumerate(frames):
        frame[:, : 2 + 7 * k % 11] = fill
    result = focusrange.process(frames, **SCALE, **JUDGED)
    assert not result.measured[:, :12].any()
    assert result.measured[:, 18:].mean() > 0.95
    assert_holds(result.inspection["step"])


@pytest.mark.parametrize("depth", [0, 5, 10])
def test_a_straight_edge_before_a_black_backdrop_is_no_border(depth):
    lights = (through_lens(grain() * (COLUMNS > 30), abs(k - depth)) for k in range(11))
    frames = [exposed(light, k, noise=0) for k, light in enumerate(lights)]
    assert not any("borders" in warning for warning in focusrange.process(frames).warnings)


@pytest.mark.parametrize(
    ("colour", "width"), [((255, 255, 255), 1), ((0, 0, 0), 2), ((255, 0, 0), 1)]
)
def test_a_burnt_in_grid_is_unmeasured_and_moves_no_depth_between_its_lines(colour, width):
    lines = (width > ROWS % 50) | (width > COLUMNS % 64)
    frames = [np.dstack([exposed(light**0.3 / 3, k)] * 3) for k, light in enumerate(terraces(1))]
    for frame in frames:
        frame[lines] = colour
    result = focusrange.process(frames, **SCALE, **JUDGED)
    error = result.range_class - np.where(COLUMNS < 100, NEAR, FAR)
    assert not result.measured[lines].any()
    assert result.measured.mean() > 0.65
    assert np.abs(error[result.measured & (np.abs(COLUMNS - 100) > 8)]).max() < 0.4
    assert (result.all_in_focus[lines] == colour).all()


def test_a_printed_grid_is_no_reticle():
    light = np.float32(0.1 + 0.6 * (COLUMNS % 40 < 2))
    frames = [exposed(through_lens(light, 0.4 * abs(k - 3)), k) for k in range(7)]
    assert not any("burnt-in" in warning for warning in focusrange.process(frames).warnings)


def test_frames_with_borders_are_not_decoded_twice():
    frames = [captioned(exposed(light, k), k) for k, light in enumerate(terraces(1.3))]
    stack, reads = focusrange.open_stack(frames), []
    counted = replace(stack, read=lambda index: reads.append(index) or frames[index])
    assert "blank borders" in str(focusrange.process(counted).warnings)
    assert len(reads) < 1.5 * len(frames)
