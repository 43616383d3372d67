import cv2
import numpy as np
import pytest

from focusrange import defocus
from focusrange.processing.defocus.deblur import deblur
from focusrange.processing.defocus.estimate import defocus_map
from focusrange.processing.defocus.result import DefocusMap
from tests.processing.defocus.pictures import disc, gaussian, leaves, photograph, portrait, psnr


def even_blur(image, sigma, shape):
    size = image.shape[:2]
    return DefocusMap(np.full(size, sigma, np.float32), np.zeros(size, bool), shape)


@pytest.mark.parametrize("sigma", [1.0, 2.0, 3.5])
@pytest.mark.parametrize("noise", [1, 4])
def test_sigma_of_a_gaussian_blur(sigma, noise):
    found = defocus_map(photograph(gaussian(leaves(), sigma), noise))
    assert np.median(found.sigma) == pytest.approx(np.hypot(sigma, 0.5), rel=0.15)


@pytest.mark.parametrize("quality", [100, 85])
def test_sigma_of_a_lens_blur_in_a_jpeg(quality):
    encoded = cv2.imencode(".jpg", photograph(disc(leaves(), 4)), [1, quality])[1]
    found = defocus_map(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    assert found.shape == "disc"
    assert np.median(found.sigma) == pytest.approx(2.2, rel=0.12)


def test_a_wide_blur_in_a_large_picture():
    scene = cv2.resize(leaves(3, 400), (1600, 1600))
    found = defocus_map(photograph(disc(scene, 18.5)))
    assert np.median(found.sigma) == pytest.approx(10, rel=0.15)
    assert not found.in_focus.any()


def test_a_subject_is_cut_from_its_background():
    image, subject = portrait()
    sigma, in_focus, _ = defocus_map(image)
    assert (in_focus & subject).sum() / (in_focus | subject).sum() > 0.9
    assert np.median(sigma[subject]) < 0.6
    assert np.median(sigma[~subject]) == pytest.approx(2.7, rel=0.15)


def test_a_sharp_picture_is_wholly_in_focus_and_left_alone():
    scene = leaves().copy()
    scene[:90] = 180  # a blank sky
    image = photograph(scene)
    result = defocus(image)
    assert result.in_focus.all()
    assert np.array_equal(result.deblurred, image)


def test_a_slightly_soft_subject_in_focus_is_left_alone():
    image = photograph(gaussian(leaves(), 0.6))
    assert np.array_equal(defocus(image).deblurred, image)


def test_a_soft_shadow_does_not_split_a_sharp_picture():
    scene = leaves(side=320).copy()
    scene[200:] = 90 + 0.25 * leaves(4, 320)[200:]  # a floor with a faint grain
    scene[200:, 200:] = gaussian(leaves(5, 320), 4)[200:, 200:]
    assert defocus_map(photograph(scene, 2)).in_focus.all()


def test_a_large_picture_from_a_crisp_lens_is_judged_at_its_own_scale():
    scene = np.tile(leaves()[..., 0], (9, 12))
    scene[:, 1536:] = gaussian(scene[:, 1536:], 1.8)
    in_focus = defocus_map(photograph(scene)).in_focus
    assert in_focus[:, :1536].mean() > 0.95
    assert in_focus[:, 1536:].mean() < 0.05


def test_a_large_blurred_picture_has_nothing_in_focus():
    scene = np.tile(leaves()[..., 0], (12, 15))
    assert not defocus_map(photograph(gaussian(scene, 2))).in_focus.any()


@pytest.mark.parametrize("sigma", [1.5, 2.5])
def test_the_shape_of_the_blur_is_recognised_in_print(sigma):
    page = np.full((200, 400), 230, np.uint8)
    for line in range(1, 10):
        cv2.putText(
            page, "Pack my box with five dozen liquor jugs"[line:], (5, 20 * line), 0, 0.6, 30
        )
    page = page.astype(np.float32)
    assert defocus_map(photograph(gaussian(page, sigma))).shape == "gaussian"
    assert defocus_map(photograph(disc(page, sigma / 0.54))).shape == "disc"


def test_the_outline_of_a_cut_out_is_not_focus():
    image, shown = photograph(gaussian(leaves(), 3)), portrait()[1][..., None]
    result = defocus(np.dstack([image * shown, shown * np.uint8(255)]))
    assert not result.in_focus.any()
    assert result.score < 0.3 / 2


@pytest.mark.parametrize("sigma", [1.5, 4])
def test_a_blurred_picture_has_nothing_in_focus(sigma):
    assert not defocus_map(photograph(gaussian(leaves(), sigma))).in_focus.any()


@pytest.mark.parametrize("blurred", [lambda s: gaussian(s, 1.5), lambda s: disc(s, 3)])
def test_deblurring_wins_back_detail(blurred):
    image = photograph(blurred(leaves()))
    assert psnr(defocus(image).deblurred, leaves()) > psnr(image, leaves()) + 2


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


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image.astype(np.uint16) * 16 + 2000,
        lambda image: image.astype(np.int16) * 100 - 12000,
        lambda image: image.astype(np.int32)[..., 1],
        lambda image: image / 255,
        lambda image: image[..., :2],
        lambda image: image // 4,
    ],
)
def test_every_type_and_range_gives_the_same_answer(convert):
    image, subject = portrait(160)
    result = defocus(convert(image))
    assert (result.in_focus == subject).mean() > 0.92
    assert np.median(result.sigma[~subject]) == pytest.approx(2.7, rel=0.25)
    assert result.deblurred.dtype == convert(image).dtype


@pytest.mark.parametrize("shape", [(32, 32), (32, 256), (255, 33)])
@pytest.mark.parametrize("method", ["default", "paper"])
def test_small_and_narrow_pictures(shape, method):
    result = defocus(photograph(leaves())[: shape[0], : shape[1]], method=method)
    assert result.sigma.shape == shape
    assert np.median(result.sigma) < 0.8


def test_photographs_with_measured_blur(shared):
    folder = shared / "data/defocus/sigma"
    errors = []
    for path in (folder / "images").iterdir():
        truth = np.load(folder / "truth" / f"{path.stem}.npz")["gaussian_sigma"]
        errors.append(abs(defocus_map(cv2.imread(str(path))[..., ::-1]).sigma - truth).mean())
    assert np.mean(errors) < 0.15


def test_photographs_with_drawn_masks(shared):
    folder = shared / "data/defocus/masks"
    wrong = []
    for path in sorted((folder / "images").iterdir())[::2]:
        truth = cv2.imread(str(folder / "truth" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE) < 128
        wrong.append((defocus_map(cv2.imread(str(path))[..., ::-1]).in_focus != truth).mean())
    assert np.mean(wrong) < 0.11


def test_deblurring_spares_a_sharp_hair_that_the_map_missed():
    scene = disc(leaves()[..., 0], 4)
    scene[:, 100] = 250
    image = photograph(scene)
    sharp = deblur(image, even_blur(image, 2.2, "disc"))
    assert abs(sharp.astype(int) - image)[:, 97:104].mean() < 2
