"""The stage holds unless the pictures clearly contradict it, and a place is never a guess."""

import cv2
import numpy as np
import pytest

from focusrange import InputError
from focusrange.processing.stitching.mosaic import stitch_tiles
from tests.processing.stitching.sample import PIXEL_UM, Sample, grain, tiles_of

SHAPE, SIZE = (160, 200), (480, 600)
SENT = 20 + np.indices((3, 3)).reshape(2, -1).T * (136.0, 172.0)
CORNERS = SENT + np.random.default_rng(0).uniform(-2, 2, SENT.shape)
STAGE = SENT[:, ::-1] * (1, -1) * PIXEL_UM / 1000  # X to the right, and Y up


def cells(count, seed, radii=(5, 10)):
    rng, inside = np.random.default_rng(seed), np.zeros(SIZE, np.float32)
    for centre in rng.integers(0, SIZE[::-1], (count, 2)).tolist():
        axes = rng.integers(*radii, 2).tolist()
        cv2.ellipse(inside, centre, axes, rng.uniform(0, 180), 0, 360, rng.uniform(0.4, 1), -1)
    return 20 + cv2.GaussianBlur(inside, (0, 0), 0.7) * grain(SIZE, seed)


def array(period):
    pads = (np.indices(SIZE) % period < 0.4 * period).all(0)
    return cv2.GaussianBlur(np.float32(60 + 120 * pads), (0, 0), 0.8)


def dies(period):
    return np.tile(grain((period, period)), (6, 6))


def stitched(picture, stage, textured=True):
    """The whole, and each tile's distance from its true place."""
    confidence = np.full(SHAPE, 0.9 * textured, np.float32)
    results = [Sample(picture, SHAPE).result(corner, confidence=confidence) for corner in CORNERS]
    whole = stitch_tiles(tiles_of(results, stage))
    errors = np.array([CORNERS[int(t.source[1:])] - (t.row, t.column) for t in whole.tiles])
    return whole, np.abs(errors - np.median(errors, 0)).max(1)


def turned(stage, degrees):
    return stage @ cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]


@pytest.mark.parametrize(
    ("count", "seed", "radii", "stage"),
    [
        (15, 0, (5, 10), STAGE),
        (50, 1, (5, 10), STAGE),
        (20, 2, (18, 22), STAGE),
        (90, 3, (5, 10), STAGE * (-1, 1)),
        (90, 4, (5, 10), turned(STAGE, 30)),
    ],
)
def test_cells_that_look_alike_do_not_move_a_tile_from_the_stage(count, seed, radii, stage):
    whole, errors = stitched(cells(count, seed, radii), stage, textured=False)
    matched = [tile.matched for tile in whole.tiles]
    assert len(errors) == 9 and errors.max() < 6
    assert all(matched) or whole.warnings[0].startswith("Placed only")


def test_without_a_stage_cells_that_look_alike_join_no_tiles():
    whole, errors = stitched(cells(50, 1), None, textured=False)
    assert errors.max() < 0.5 and whole.warnings[0].startswith("Left out")


@pytest.mark.parametrize(
    ("picture", "stage"),
    [
        (array(12), STAGE),
        (array(37), STAGE * (1, -1)),
        (np.full(SIZE, 120, np.float32), STAGE),
    ],
    ids=["a fine array", "an array that tells the stage's sign", "blank"],
)
def test_a_stage_alone_places_what_fits_anywhere_and_says_so(picture, stage):
    whole, errors = stitched(picture, stage, textured=np.ptp(picture) > 0)
    assert len(errors) == 9 and errors.max() < 5
    assert not any(tile.matched for tile in whole.tiles)
    assert "which way its axes run" in whole.warnings[0]


def test_dies_are_not_folded_onto_each_other():
    whole, errors = stitched(dies(250), STAGE)
    assert len(errors) == 9 and errors.max() < 0.2 and whole.warnings == []


@pytest.mark.parametrize(
    ("picture", "stage"),
    [(dies(250), None), (array(37), None), (array(37), STAGE / 1000)],
    ids=["dies", "an array", "a stage in the wrong unit"],
)
def test_a_sample_that_repeats_is_refused_without_true_positions(picture, stage):
    with pytest.raises(InputError, match="needs the stage's true positions"):
        stitched(picture, stage)


@pytest.mark.parametrize("slipped", [[4], [6, 7, 8]])
def test_tiles_where_the_stage_slipped_follow_the_pictures_and_are_named(slipped):
    stage = STAGE.copy()
    stage[slipped, 0] += 25 * PIXEL_UM / 1000
    whole, errors = stitched(grain(SIZE), stage)
    assert len(errors) == 9 and errors.max() < 0.2
    (warning,) = whole.warnings
    assert "contradict the stage's" in warning
    assert warning.endswith(": " + ", ".join(f"t{index}" for index in slipped) + ".")


def test_positions_that_repeat_from_well_to_well_pile_up_no_tiles():
    with pytest.raises(InputError, match="Cannot place"):
        stitched(np.full(SIZE, 120, np.float32), np.tile(STAGE[:3], (3, 1)), textured=False)


def test_long_strips_are_stitched():
    sample = Sample(grain((40, 9100)), (24, 6000))
    whole = stitch_tiles(tiles_of(map(sample.result, np.array([[5.0, 9.0], [7.0, 3009.0]]))))
    assert (whole.tiles[1].row, whole.tiles[1].column) == pytest.approx((2, 3000), abs=0.1)
