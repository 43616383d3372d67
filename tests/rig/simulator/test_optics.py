import cv2
import numpy as np
import pytest
import tifffile
from scipy import ndimage

from focusrange.errors import InputError
from focusrange.rig.rig import Rig
from focusrange.rig.simulator.blur import Blurrable
from tests.rig.capture.rigs import small_rig, wall

LINEAR = {"gamma": 1.0, "noise": 0.0, "bit_depth": 16, "colour": False}


def simulator(*objects, camera=None, lens=None, **scene):
    tables = {"camera": LINEAR | (camera or {}), "lens": lens or {}}
    return Rig(small_rig(simulator={"objects": objects, **scene}, **tables)).simulator


def spread(image):
    """The variance of a spot along its rows."""
    profile, x = image.sum(axis=0, dtype=float), np.arange(image.shape[1])
    return np.average((x - np.average(x, weights=profile)) ** 2, weights=profile)


def sharpest(camera, positions, window=np.s_[:, :]):
    frames = [camera.render(position)[window].astype(float) for position in positions]
    return positions[np.argmax([ndimage.gaussian_laplace(frame, 1).var() for frame in frames])]


@pytest.mark.parametrize("radius", [0.2, 0.7, 2.0, 3.4, 3.6, 9.0, 25.0])
def test_blur_keeps_the_light_and_has_the_variance_of_a_disc(radius):
    spot = np.zeros((160, 160), np.float32)
    spot[72:88, 72:88] = 1
    spot = cv2.GaussianBlur(spot, None, 4)
    blurred = Blurrable(spot).blurred(radius)
    assert blurred.sum() == pytest.approx(spot.sum(), rel=1e-3)
    assert spread(blurred) - spread(spot) == pytest.approx(radius**2 / 4, rel=0.04)


@pytest.mark.parametrize("focus_mm", [250, 1000])
def test_a_spot_blurs_as_a_thin_lens_does(focus_mm):
    spot = {"shape": "disc", "distance_mm": 400, "size": 0.1, "contrast": 0}
    camera = simulator(spot, breathing=0)
    radius_px = 16 / 2 / 2 * 16 * abs(1 / 400 - 1 / focus_mm) / 0.020
    gained = spread(camera.render(1000 / focus_mm)) - spread(camera.render(2.5))
    assert gained == pytest.approx(radius_px**2 / 4, rel=0.05)


def test_the_picture_breathes_with_the_image_distance():
    camera = simulator({"shape": "disc", "distance_mm": 400, "size": 0.8})
    far, near = ((camera.truth(position).labels == 1).sum() for position in (1, 6))
    image_distance = [1 / (1 / 16 - 1 / focus_mm) for focus_mm in (1000, 1000 / 6)]
    assert np.sqrt(near / far) == pytest.approx(image_distance[1] / image_distance[0], abs=0.003)


def test_a_sharp_object_hides_the_blur_behind_it_and_a_blurred_one_lets_it_through():
    black = {"distance_mm": 250, "size": 0.5, "brightness": 0}
    camera = simulator(wall(1000), black, breathing=0)
    rim = np.s_[45:75, 53:55]  # just inside its left edge, which is at column 50
    assert camera.render(4)[rim].max() < 100
    assert camera.render(1)[rim].mean() > 0.2 * camera.render(1)[:, :30].mean()


def test_a_slanted_surface_is_sharp_where_its_truth_says():
    camera = simulator(wall(500, slant_mm=[300, 0]), breathing=0)
    depth = camera.truth(2).depth
    assert depth[60, 0] < 400 and depth[60, -1] > 600
    for column in (25, 135):
        found = sharpest(camera, np.linspace(1, 3, 41), np.s_[:, column - 8 : column + 8])
        assert found == pytest.approx(1000 / depth[60, column], abs=0.08)


def test_a_target_is_sharp_at_its_distance_on_the_tape_through_a_crooked_drive():
    camera = simulator(nonlinearity=0.3, tape_offset_mm=40)
    camera.place_target(540)
    found = sharpest(camera, np.linspace(1, 2.5, 61))
    assert abs(found - 2) > 0.3
    assert camera.focus_distance_mm(found) == pytest.approx(540, abs=8)
    assert np.allclose(camera.truth(found).depth, 540)


def test_a_curved_field_focuses_nearer_at_the_corners():
    camera = simulator(wall(500), field_curvature=0.6)
    positions = np.linspace(1, 3, 41)
    assert sharpest(camera, positions, np.s_[50:70, 70:90]) == pytest.approx(2, abs=0.06)
    assert sharpest(camera, positions, np.s_[:20, :20]) == pytest.approx(1.55, abs=0.1)


def test_a_stage_keeps_its_scale_and_a_checkerboard_has_its_size():
    camera = simulator(stage_pixel_um=10, positions=[0, 10], distances_mm=[30, 20])
    camera.place_target(27, "checkerboard", square_mm=0.2)
    assert sharpest(camera, np.linspace(2.9, 3.1, 11)) == pytest.approx(3)
    for position in (3, 3.1):
        row = camera.render(position)[50].astype(float)
        assert np.all(np.diff(np.flatnonzero(np.diff(row > row.mean()))) == 20)


def test_shot_noise_grows_with_the_root_of_the_light():
    dim, bright = (
        simulator(wall(500, contrast=0, brightness=level), camera={"noise": 1.0}).render(2).std()
        for level in (0.5, 2)
    )
    assert bright / dim == pytest.approx(2, rel=0.05)


def test_the_seed_fixes_the_frames():
    first, same, other = (simulator(camera={"noise": 1}, seed=n).render(2) for n in (1, 1, 2))
    assert np.array_equal(first, same) and not np.array_equal(first, other)


def test_a_picture_with_a_depth_map_is_sharp_half_by_half(tmp_path):
    image = np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8)
    tifffile.imwrite(tmp_path / "image.tif", image)
    tifffile.imwrite(tmp_path / "depth.tif", np.tile(np.repeat(np.uint8([0, 255]), 80), (120, 1)))
    files = {"image": str(tmp_path / "image.tif"), "depth": str(tmp_path / "depth.tif")}
    camera = simulator(picture=files | {"depth_range_mm": [400, 800]})
    positions = np.linspace(1, 3, 9)
    assert sharpest(camera, positions, np.s_[:, :60]) == 2.5
    assert sharpest(camera, positions, np.s_[:, 100:]) == 1.25
    seam = camera.render(1.9).mean(axis=0)
    assert seam[70:90].mean() == pytest.approx(seam.mean(), rel=0.05)
    with pytest.raises(InputError, match="depth_range_mm"):
        simulator(picture=files).render(2)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({"distance_mm": 10}, "focal length"),
        ({"distance_mm": 500, "centre": [9, 9]}, "out of view"),
    ],
)
def test_an_impossible_scene_is_refused(item, cause):
    with pytest.raises(InputError, match=cause):
        simulator(item).render(2)
