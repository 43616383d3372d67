import itertools
import sys

import numpy as np
import pytest

from focusrange.errors import InputError
from focusrange.processing.imaging.cuts import grid_links, minimum_cut


@pytest.mark.parametrize("seed", range(5))
def test_no_set_of_sites_is_cheaper_than_the_cut(seed):
    rng = np.random.default_rng(seed)
    cost = rng.normal(size=(3, 3))
    weights = {step: 0.4 * rng.random((3, 3)) for step in [(0, 1), (1, 0), (1, 1), (1, -1)]}

    def total(chosen):
        return cost[chosen].sum() + sum(
            weight[row, column] * (chosen[row, column] != chosen[row + down, column + right])
            for (down, right), weight in weights.items()
            for row, column in np.ndindex(3, 3)
            if row + down < 3 and 0 <= column + right < 3
        )

    found = minimum_cut(cost, [grid_links(weight, *step) for step, weight in weights.items()])
    every_set = np.reshape(list(itertools.product([False, True], repeat=9)), (-1, 3, 3))
    assert total(found) == pytest.approx(min(map(total, every_set)))


def test_without_pymaxflow_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "maxflow", None)
    with pytest.raises(InputError, match="pip install PyMaxflow"):
        minimum_cut(np.zeros((2, 2)), [])
