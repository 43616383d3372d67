from dataclasses import replace

import msgspec
import numpy as np
import pytest

from focusrange import InputError
from focusrange.processing.stitching.matching import Matcher
from focusrange.processing.stitching.mosaic import stitch_tiles
from tests.processing.stitching.sample import (
    FRAMES,
    PIXEL_UM,
    STEP_MM,
    Sample,
    grain,
    grid,
    tiles_of,
)

SIZE = (360, 460)
CORNERS = grid(3, 3)
MIRRORED_STAGE = CORNERS @ [[0, 1], [1, 0]] * PIXEL_UM / 1000 + (30, -7)


def origin(whole, corners=CORNERS):
    """The whole's first pixel on the sample, by each tile. They should agree."""
    return np.array([corners[int(t.source[1:])] - (t.row, t.column) for t in whole.tiles])


def depth_errors(whole, sample):
    row, column = np.indices(whole.range_class.shape) + origin(whole).mean(0)[:, None, None]
    errors = whole.depth / STEP_MM - sample.surface(row, column)[0]
    return (errors - np.median(errors))[whole.measured]


def test_place_depth_and_light_are_found_from_the_overlaps_in_any_order():
    sample, rng = Sample(grain(SIZE), shading=0.35, curvature=0.5), np.random.default_rng(1)
    offsets = rng.uniform(-2, 2, 9)
    tiles = tiles_of(map(sample.result, CORNERS, offsets, rng.uniform(0.97, 1.03, 9)))
    whole = stitch_tiles(tiles)

    assert np.ptp(origin(whole), axis=0).max() < 0.1
    assert np.abs(depth_errors(whole, sample)).max() < 0.16
    assert depth_errors(whole, sample).std() < 0.03
    assert (len(whole.objects), whole.warnings) == (1, [])
    assert whole.uncertainty[whole.measured] == pytest.approx(0.03, abs=0.002)
    assert min(whole.geometry.axis) == 0 and len(whole.frame_names) > FRAMES
    assert whole.measured.mean() > 0.95 and not whole.measured.all()
    light = whole.all_in_focus[10:290, 10:410].reshape(7, 40, 10, 40).mean((1, 3))
    assert np.ptp(light) < 0.1 * light.mean()  # in a tile it is 0.3
    order = [int(tile.source[1:]) for tile in whole.tiles]
    assert np.ptp([t.depth_offset for t in whole.tiles] + offsets[order] * STEP_MM) < 0.0005

    shuffled = stitch_tiles([tiles[index] for index in rng.permutation(9)])
    assert shuffled.range_class == pytest.approx(whole.range_class, abs=0.02)


def test_the_picture_keeps_its_detail_in_its_place():
    sample = Sample(grain(SIZE))
    whole = stitch_tiles(tiles_of(map(sample.result, CORNERS)))
    truth = replace(sample, shape=whole.geometry.shape).result(origin(whole).mean(0)).all_in_focus
    assert np.std((whole.all_in_focus - truth.astype(float))[8:-8, 8:-8]) < 2.4  # noise gives 2.1


def test_objects_are_joined_across_tiles_even_where_one_tile_misses_an_outline():
    sample = Sample(grain(SIZE), blocks=[(115, 145, 260, 330), (20, 340, 50, 400)])
    results = [*map(sample.result, CORNERS)]
    results[0] = replace(results[0], segments=np.ones_like(results[0].segments), objects=[])
    whole = stitch_tiles(tiles_of(results))
    small, large, plate = whole.objects
    assert small.area_px == pytest.approx(30 * 60, rel=0.03)
    assert (large.width, large.height) == pytest.approx((0.37, 0.29), abs=0.005)
    assert (plate.kind, large.kind, large.support) == ("support", "object", plate.label)
    assert large.volume == pytest.approx(0.37 * 0.29 * 3 * STEP_MM, rel=0.03)
    assert plate.depth - large.depth == pytest.approx(3 * STEP_MM, abs=0.002)


@pytest.mark.parametrize("stage_mm", [None, MIRRORED_STAGE], ids=["by overlaps", "on a stage"])
def test_a_tile_from_elsewhere_is_named_and_its_place_stays_unmeasured(stage_mm):
    results = [*map(Sample(grain(SIZE)).result, CORNERS)]
    results[4] = Sample(grain(SIZE, seed=5)).result(CORNERS[4])
    whole = stitch_tiles(tiles_of(results, stage_mm))
    assert [warning.split(": ")[1] for warning in whole.warnings] == ["t4."]
    hole = whole.objects[whole.segments[156, 208] - 1]
    assert (hole.name, hole.confidence, len(whole.tiles)) == ("Not scanned", 0, 8)


def test_a_stage_places_a_blank_tile_whatever_its_axes():
    picture = grain(SIZE)
    picture[100:235, 132:305] = 120
    results = [*map(Sample(picture).result, CORNERS)]
    results[4].confidence[:] = 0
    whole = stitch_tiles(tiles_of(results, MIRRORED_STAGE))
    assert np.ptp(origin(whole), axis=0).max() < 0.2
    assert [tile.source for tile in whole.tiles if not tile.matched] == ["t4"]
    assert "stage" in whole.warnings[0] and "t4" in whole.warnings[0]


def test_a_stage_that_contradicts_the_overlaps_is_overruled():
    results = [*map(Sample(grain(SIZE)).result, CORNERS)]
    whole = stitch_tiles(tiles_of(results, MIRRORED_STAGE[[3, 0, 8, 1, 5, 2, 7, 6, 4]]))
    assert len(whole.tiles) == 9 and np.ptp(origin(whole), axis=0).max() < 0.1
    assert "contradict the stage's positions" in whole.warnings[0]


def test_a_wrong_pixel_size_shows_against_the_stage():
    results = map(Sample(grain(SIZE)).result, CORNERS[:2])
    assert "a pixel is 4 µm" in stitch_tiles(tiles_of(results, 2 * MIRRORED_STAGE)).warnings[0]


def test_the_grain_under_a_pattern_that_repeats_decides():
    pads = 80 * (np.indices(SIZE) % 16 < 8).all(0)
    picture = np.float32(pads + 0.3 * grain(SIZE) + 40)
    whole = stitch_tiles(tiles_of(map(Sample(picture).result, CORNERS)))
    assert len(whole.tiles) == 9 and np.ptp(origin(whole), axis=0).max() < 0.2


@pytest.mark.parametrize(
    "picture",
    [
        np.full(SIZE, 120),
        60 + 80 * (np.indices(SIZE) % 16 < 8).all(0),
        np.tile(grain((1, SIZE[1])), (SIZE[0], 1)),
    ],
    ids=["blank", "a perfect grid", "stripes"],
)
def test_a_place_is_never_guessed(picture):
    with pytest.raises(InputError, match="Cannot place t0, t1"):
        stitch_tiles(tiles_of(map(Sample(np.float32(picture)).result, CORNERS[:6])))


def test_a_tile_that_had_to_assume_its_direction_follows_the_others():
    sample = Sample(grain(SIZE), blocks=[(60, 100, 260, 330)])
    results = []
    for index, result in enumerate(map(sample.result, CORNERS)):
        results.append(
            replace(
                result,
                range_class=FRAMES - 1 - result.range_class,
                geometry=result.geometry.running(index > 1),
                direction_origin="assumed" if index > 1 else "found",
            )
        )
    whole = stitch_tiles(tiles_of(results))
    assert (whole.direction, whole.direction_origin) == ("far-to-near", "found")
    assert np.percentile(np.abs(depth_errors(whole, sample)), 99) < 0.1


def test_tiles_that_share_a_warning_give_it_once():
    results = [
        Sample(grain(SIZE)).result(corner, remarks=["Dim.", *[f"{n}% is clipped."] * (n > 6)])
        for n, corner in enumerate(CORNERS)
    ]
    expected = ["Dim.", "Tile t7: 7% is clipped.", "Tile t8: 8% is clipped."]
    assert stitch_tiles(tiles_of(results)).warnings == expected


def test_a_measured_depth_beats_a_filled_in_one_and_a_disputed_one_is_unmeasured():
    sample, corners = Sample(grain(SIZE)), np.array([[10.0, 10.0], [10.0, 110.0]])
    left, right = map(sample.result, corners)
    left.range_class[20:30, 100:], left.confidence[20:30, 100:] = 1, 0.2
    left.range_class[80:90, 125:135] = 1
    whole = stitch_tiles(tiles_of([left, right]))
    assert whole.measured[20:30].all() and not whole.measured[80:90, 125:135].any()
    assert np.abs(depth_errors(whole, sample)).max() < 0.2


def test_a_tile_that_fits_one_neighbour_and_contradicts_the_rest_is_left_out():
    look_alike = grain(SIZE, seed=5)
    look_alike[:, :175] = grain(SIZE)[:, :175]
    results = [*map(Sample(grain(SIZE)).result, CORNERS), Sample(look_alike).result(CORNERS[4])]
    whole = stitch_tiles(tiles_of(results))
    assert len(whole.tiles) == 9 and whole.warnings[0].endswith(": t9.")


def test_without_a_stage_only_a_few_partners_of_each_tile_are_searched(monkeypatch):
    searched, search = [], Matcher.search
    monkeypatch.setattr(Matcher, "search", lambda m, pair: searched.append(pair) or search(m, pair))
    corners = grid(5, 5)
    results = [*map(Sample(grain((570, 740))).result, corners)]
    whole = stitch_tiles(tiles_of(results))
    assert len(whole.tiles) == 25 and np.ptp(origin(whole, corners), axis=0).max() < 0.2
    assert len(searched) <= 4 * 25  # of 300 pairs


def test_what_tiles_still_differ_by_and_the_calibrations_error_stay_in_the_plus_minus():
    sample, corners = Sample(grain(SIZE)), CORNERS[[0, 1, 3, 4]]
    results = [sample.result(corner) for corner in corners]
    geometry = msgspec.structs.replace(results[0].geometry, axis_error=(0.001, 0.001))
    results[0].range_class[:] += np.linspace(-0.5, 0.5, 160) * np.linspace(-1, 1, 120)[:, None]
    whole = stitch_tiles(tiles_of(replace(result, geometry=geometry) for result in results))
    assert np.median(whole.uncertainty[whole.measured]) > 0.04  # the tiles state 0.03
    assert whole.geometry.uncertainty(5, 0) == pytest.approx(0.001)
