import cv2
import numpy as np
import pytest

from focusrange import defocus
from focusrange.processing.defocus.estimate import defocus_map
from tests.processing.defocus.pictures import disc, gaussian, leaves, photograph, portrait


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
    shadow = np.ones(scene.shape, np.float32)
    shadow[240:, 200:] = 0.5
    scene *= gaussian(shadow, 6)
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
    assert np.mean(errors) < 0.11


def test_photographs_with_drawn_masks(shared):
    folder = shared / "data/defocus/masks"
    wrong = []
    for path in sorted((folder / "images").iterdir()):
        truth = cv2.imread(str(folder / "truth" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE) < 128
        wrong.append((defocus_map(cv2.imread(str(path))[..., ::-1]).in_focus != truth).mean())
    assert np.mean(wrong) < 0.108


@pytest.mark.parametrize("radius", [2.2, 3.1, 4.7])
def test_a_disc_is_measured_by_its_rings_whatever_the_softness_of_the_subject(radius):
    found = defocus_map(photograph(disc(gaussian(leaves(), 0.6), radius)))
    assert found.shape == "disc"
    assert np.median(found.sigma) == pytest.approx(np.hypot(0.54 * radius, 0.3), rel=0.04)


def test_a_blank_part_of_a_subject_is_in_focus():
    image, subject = portrait()
    y, x = np.indices(subject.shape)
    blank = np.hypot(x - 102, y - 141) < 45
    image[blank] = 150
    assert defocus_map(image).in_focus[blank].mean() > 0.95


def test_a_floor_is_in_focus_only_near_the_plane_of_focus():
    radii = abs(np.arange(32) - 20) / 4
    floor = [disc(leaves(), radius + 0.3)[8 * n : 8 * n + 8] for n, radius in enumerate(radii)]
    share = defocus_map(photograph(np.vstack(floor))).in_focus.mean(axis=1)
    assert share[148:180].min() > 0.95
    assert max(share[:90].max(), share[240:].max()) < 0.05


@pytest.mark.parametrize("sigma", [0.65, 0.85])
def test_a_slightly_blurred_background_is_not_in_focus(sigma):
    subject = portrait()[1]
    scene = np.where(subject[..., None], leaves(1), gaussian(leaves(2), sigma))
    assert (defocus_map(photograph(scene)).in_focus == subject).mean() > 0.9
