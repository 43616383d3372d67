import cv2
import numpy as np
import pytest

from focusrange import defocus
from focusrange.processing.defocus.deblur import deblur
from focusrange.processing.defocus.result import DefocusMap
from tests.processing.defocus.pictures import disc, gaussian, leaves, photograph, portrait, psnr


def even_blur(image, sigma, shape):
    size = image.shape[:2]
    return DefocusMap(np.full(size, sigma, np.float32), np.zeros(size, bool), shape)


@pytest.mark.parametrize("blurred", [lambda s: gaussian(s, 1.5), lambda s: disc(s, 3)])
def test_deblurring_wins_back_detail(blurred):
    image = photograph(blurred(leaves()))
    assert psnr(defocus(image).deblurred, leaves()) > psnr(image, leaves()) + 3


def test_deblurring_leaves_a_sharp_subject_alone():
    image, subject = portrait()
    change = defocus(image).deblurred.astype(int) - image
    assert abs(change[subject]).mean() < 0.1
    assert abs(change[~subject]).mean() > 1


@pytest.mark.parametrize("blurred", [lambda s: gaussian(s, 2), lambda s: disc(s, 4)])
def test_a_deblurred_edge_is_steep_and_does_not_ring(blurred):
    step = np.tile(np.where(np.arange(300) < 200, 60, 190).astype(np.float32), (128, 1))
    image = photograph(blurred(step))
    profile = defocus(image).deblurred.mean(axis=0)
    assert np.diff(profile).max() > 1.8 * np.diff(image.mean(axis=0)).max()
    assert abs(profile - 125).max() < 65 + 0.05 * 130


def test_an_edge_through_a_tone_curve_and_jpeg_keeps_its_ripple_small():
    light = np.tile(np.where(np.arange(300) < 203, 0.01, 0.6).astype(np.float32), (128, 1))
    encoded = cv2.imencode(".jpg", photograph(255 * disc(light, 4.5) ** (1 / 2.2)), [1, 80])[1]
    profile = defocus(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)).deblurred.mean(axis=0)
    assert (np.maximum.accumulate(profile) - profile).max() < 0.06 * np.ptp(profile)


def test_deblurring_keeps_channels_apart_and_alpha_as_it_is():
    image = photograph(gaussian(leaves(), 1.5)).astype(np.uint16) * 257
    image[..., 1] = 0
    image = np.dstack([image, image[..., 0]])
    sharp = deblur(image, even_blur(image, 1.5, "gaussian"))
    assert (sharp.dtype, sharp.shape) == (image.dtype, image.shape)
    assert np.array_equal(sharp[..., [1, 3]], image[..., [1, 3]])
    assert not np.array_equal(sharp[..., 0], image[..., 0])


def test_deblurring_spares_a_sharp_hair_that_the_map_missed():
    scene = disc(leaves()[..., 0], 4)
    scene[:, 100] = 250
    image = photograph(scene)
    sharp = deblur(image, even_blur(image, 2.2, "disc"))
    assert abs(sharp.astype(int) - image)[:, 97:104].mean() < 2


def test_each_colour_is_restored():
    sharp = deblur(image := photograph(disc(leaves(), 3)), even_blur(image, 1.65, "disc"))
    for channel in range(3):
        before, after = (psnr(one[..., channel], leaves()[..., channel]) for one in (image, sharp))
        assert after > before + 4


def test_channels_that_show_other_things_do_not_leak_into_each_other():
    scene = np.dstack([leaves(seed)[..., 0] for seed in range(3)])
    image = photograph(disc(scene, 3))
    blur = even_blur(image, 1.65, "disc")
    assert np.array_equal(deblur(image, blur)[..., 1], deblur(image[..., 1].copy(), blur))


def test_the_seam_between_two_tiles_is_as_good_as_the_middle_of_one():
    scene = leaves(0, 320)[..., 0]
    image = photograph(disc(scene, 4))
    whole, cropped = (deblur(one, even_blur(one, 2.2, "disc")) for one in (image, image[:, 60:]))
    at_seam, in_middle = whole[:, 210:222], cropped[:, 150:162]
    assert psnr(at_seam, scene[:, 210:222]) > psnr(in_middle, scene[:, 210:222]) - 0.3
