"""Each stage by itself, against an answer that is known in another way."""

import itertools

import numpy as np
import pytest

import focusrange
from focusrange.processing.default.depth.bands import measure_bands
from focusrange.processing.default.depth.chunks import cut_chunk
from focusrange.processing.default.depth.classification import classify, votes
from focusrange.processing.default.depth.offsets import measure_offsets
from focusrange.processing.default.depth.smoothing import smoothed
from focusrange.processing.default.message_passing import cheapest_classes
from focusrange.processing.default.segments.supports import find_supports
from focusrange.processing.intake.layers import layers_of
from focusrange.processing.intake.noise import block_noise, fit_noise
from tests.processing.default.reliefs import COLUMNS, INSIDE, ROWS, SHAPE, sweep, within


def tile_of(depth, **options):
    layers = layers_of(focusrange.open_stack(sweep(depth, **options)))
    bands = measure_bands(layers)
    whole = np.s_[0 : SHAPE[0], 0 : SHAPE[1]]
    return layers, bands, cut_chunk(layers, whole, [band.sigma for band in bands])


@pytest.mark.parametrize("blur_px", [0.5, 1.0, 3.0])
def test_the_blur_of_a_step_is_measured(blur_px):
    assert tile_of(5.3, blur_px=blur_px)[0].step == pytest.approx(blur_px, rel=0.2)


def test_shot_noise_is_made_even():
    random = np.random.default_rng(0)
    light = np.tile(np.linspace(200, 5000, 256), (256, 1))
    pair = [random.poisson(light).astype(np.float32) for _ in range(2)]
    noise = fit_noise(block_noise(*pair)[None], 0.1)
    even = noise.stabilised(pair[0]) - noise.stabilised(light)
    assert even[:, -64:].std() == pytest.approx(even[:, 32:96].std(), rel=0.2)


@pytest.mark.parametrize("miss", [-0.5, 0.3])
def test_the_offsets_lead_to_the_true_depth(miss):
    layers, bands, tile = tile_of(5.3)
    supposed = np.full(SHAPE, (5.3 + miss) * layers.step, np.float32)
    offset, precision, _ = measure_offsets(tile, bands, supposed)
    assert np.average(offset, weights=precision) / layers.step == pytest.approx(-miss, abs=0.1)


def test_classification_finds_the_layers_of_a_step():
    depth = np.where(within(80, 100, 45), 2, 8)
    layers, bands, tile = tile_of(depth, blur_px=1.5)
    classes = classify(tile, votes(tile, bands), 1.0)
    assert (
        np.mean((layers.range_class(classes.focus[classes.layer]).round() == depth)[INSIDE]) > 0.95
    )


@pytest.mark.parametrize("pit", [0, 9, 19])
def test_a_small_place_far_from_the_rest_of_its_chunk_keeps_its_class(pit):
    layers, bands, tile = tile_of(np.where(within(80, 100, 8), pit, 14), frames=20, blur_px=0.8)
    classes = classify(tile, votes(tile, bands), 1.0)
    found = layers.range_class(classes.focus[classes.layer])
    assert np.median(found[within(80, 100, 4)]) == pytest.approx(pit, abs=1)
    assert np.median(found) == pytest.approx(14, abs=1)


@pytest.mark.parametrize("seed", range(5))
def test_messages_find_the_least_energy_along_one_column(seed):
    random = np.random.default_rng(seed)
    cost, jump = random.integers(0, 900, (2, 6, 4, 1), np.int16)
    jump = np.repeat(jump[:, :1], 4, 1)  # or a slide to another class could make a jump cheaper
    slope = random.integers(50, 400, 3, np.int16)

    def energy(classes):
        links = [sorted(pair) for pair in itertools.pairwise(classes)]
        paid = [min(slope[a:b].sum(), jump[n, a, 0]) for n, (a, b) in enumerate(links)]
        return cost[range(6), classes, 0].sum() + sum(paid)

    found = cheapest_classes(cost, slope, jump, jump, 0.0)[:, 0]
    assert energy(found) == min(map(energy, itertools.product(range(4), repeat=6)))


def test_smoothing_solves_its_least_squares_along_a_line():
    random = np.random.default_rng(0)
    measured, precision, variance, slope = random.uniform(0.1, 2, (4, 30)).astype(np.float32)
    rise = np.diff(np.eye(30), axis=0)
    stiff = rise.T / variance[:-1]
    exact = np.linalg.solve(
        np.diag(precision) + stiff @ rise, precision * measured + stiff @ slope[:-1]
    )
    even, zero = np.full((30, 1), 1e6, np.float32), np.zeros((30, 1), np.float32)
    found, _ = smoothed(
        measured[:, None],
        precision[:, None],
        even,
        [variance[:, None], even],
        [slope[:, None], zero],
    )
    assert found[:, 0] == pytest.approx(exact, abs=1e-3)


def test_a_floor_and_a_wall_are_supports_and_a_plate_before_them_is_none():
    floor, wall = 20 - ROWS / 10, np.full(SHAPE, 15.0)
    depth = np.where(within(60, 100, 50), 3, np.minimum(floor, wall)).astype(np.float32)
    supports = find_supports(depth, np.full(SHAPE, 0.3), COLUMNS >= 0)
    assert len(supports) == 2
    for support, true in zip(supports, (floor, wall), strict=True):
        assert np.abs(support.over(SHAPE) - true).max() < 0.3


def test_things_that_line_up_on_a_floor_are_no_wall():
    floor = 20 - ROWS / 10
    in_line = COLUMNS >= 35  # the floor runs on behind them, on the left
    depth = np.where(in_line, np.minimum(floor, 15), floor).astype(np.float32)
    supports = find_supports(depth, np.full(SHAPE, 0.3), COLUMNS >= 0)
    assert len(supports) == 1
