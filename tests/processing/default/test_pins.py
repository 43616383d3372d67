"""Pins and pits of 5 × 5 pixels and 3 steps, in wave optics. Lengths are in µm."""

from itertools import product

import numpy as np

from benchmarks.yardstick.gauges import finish
from benchmarks.yardstick.microscope import Layer, Scope, inside, render
from focusrange import process

SIDE = 160
PINS, PITS = ([*product((-54, -18, 18, 54), rows)] for rows in ((-54, -18), (18,)))


def test_a_narrow_pin_is_measured_and_most_narrow_pits_are_doubted(tmp_path):
    rng = np.random.default_rng(3)
    floor, base, top = (finish("matt", rng) for _ in range(3))

    def squares(x, y, places):
        return sum(inside(np.maximum(abs(x - a), abs(y - b)) - 2.5) for a, b in places)

    def part(x, y):
        return [
            Layer(0 * x - 9, floor(x, y)),
            Layer(0 * x, base(x, y), 1 - squares(x, y, PITS)),
            Layer(0 * x + 9, top(x, y), squares(x, y, PINS)),
        ]

    result = process(render(part, Scope(size=SIDE, frames=15, top=21.0), tmp_path))
    y, x = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    steps = np.where(result.measured, 7 - result.range_class, np.nan)
    for place in PINS:
        assert np.sum(np.abs(steps[squares(x, y, [place]) > 0.4] - 3) < 0.7) >= 9
    assert np.mean(np.abs(steps[squares(x, y, PITS) > 0.9]) < 1) < 0.4
    beside = np.min([np.hypot(x - a, y - b) for a, b in PINS + PITS], 0) > 9
    assert np.mean(np.abs(steps[beside]) < 0.5) > 0.995
