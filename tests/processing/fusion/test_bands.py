"""The compiled loops, against OpenCV's filters."""

import cv2
import numpy as np
import pytest

from focusrange.processing.fusion.bands import expanded, split
from focusrange.processing.fusion.composite import BLUR_STEPS, Composite
from focusrange.processing.fusion.energy import mixed_energy
from focusrange.processing.fusion.placing import Placing
from focusrange.processing.imaging.filters import LUMA
from focusrange.processing.intake.registration.link import Link

SHAPES = [(1, 1), (2, 3), (3, 2), (5, 8), (37, 64), (40, 71)]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_band_and_the_rest_add_up_to_the_plane(shape):
    plane = np.random.default_rng(0).random(shape, np.float32)
    band, rest = split(plane)
    np.testing.assert_allclose(band + expanded(rest, shape), plane, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_energy_is_the_smoothed_square_of_the_mix(shape):
    bands = np.random.default_rng(0).standard_normal((4, *shape), np.float32)
    grey = np.tensordot(LUMA, bands[:3], 1)
    expected = cv2.GaussianBlur(cv2.pyrDown(grey * grey), (3, 3), 0.5)
    np.testing.assert_allclose(mixed_energy(bands, LUMA), expected, atol=1e-4)


def test_a_box_is_placed_as_it_is_in_the_whole_frame():
    random = np.random.default_rng(0)
    plane = cv2.GaussianBlur(random.integers(0, 256, (150, 210), np.uint8), (0, 0), 1)
    warp = np.array([[1.05, 0.004, -9], [-0.004, 1.05, 6], [0, 0, 1]])
    flow = random.normal(0, 0.3, (4, 5, 2)).astype(np.float32)
    placing = Placing(plane, Link(warp, 1.1, flow).mesh(plane.shape), 1)
    whole = placing.piece().planes()[0]
    for box in np.s_[:9, :20], np.s_[47:81, 63:130], np.s_[140:, 200:]:
        np.testing.assert_allclose(placing.piece(box).planes()[0], whole[box], atol=0.2)


@pytest.mark.parametrize("shift", [-700, 700])
def test_a_box_that_the_frame_never_saw_repeats_its_edge(shift):
    plane = np.tile(np.float32([[10, 20]]).repeat(300, 1), (40, 1))
    warp = np.array([[1, 0, shift], [0, 1, 0], [0, 0, 1.0]])
    planes = Placing(plane, Link(warp, 1.0).mesh(plane.shape), 1).piece().planes()
    np.testing.assert_allclose(planes, 10 if shift < 0 else 20, atol=1e-3)


def test_the_cut_takes_each_pixel_from_the_frame_focused_nearest():
    depth = np.add.outer(np.arange(45), np.arange(100)).astype(np.float32) / 31
    depth[20, 70] = 0.1
    cut = Composite(depth, 1, {0: 0.0, 1: 2.01, 2: 4.02}, None)
    take = cut.block(np.s_[0:45, 0:100])
    for index in range(3):
        for box in np.s_[0:45, 0:41], np.s_[0:45, 41:100]:
            planes = np.full((1, *depth[box].shape), index, np.float32)
            take(index, np.array([0, 0, 99, 44]), planes, box, box)
    np.testing.assert_array_equal(cut.planes[0], np.rint(depth / 2.01))
    blur = np.minimum(np.abs(depth - 2.01 * cut.planes[0]), 1)
    np.testing.assert_array_equal(cut.seen - 1, np.rint(BLUR_STEPS * blur))
