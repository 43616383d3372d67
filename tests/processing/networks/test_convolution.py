"""A layer gives what its definition does, whatever the planes' size."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from focusrange.processing.networks.convolution import convolved


@pytest.mark.parametrize("side", [1, 2, 3])
@pytest.mark.parametrize("shape", [(5, 2, 2), (7, 38, 62), (3, 4, 1500), (6, 32, 30)])
@pytest.mark.parametrize("rectified", [True, False])
def test_a_layer_sums_each_window_with_its_weights(side, shape, rectified):
    rng = np.random.default_rng(0)
    planes, weights, biases = (
        rng.standard_normal(size, np.float32) for size in (shape, (8, shape[0], side, side), 8)
    )
    rim, stride = (side - 1) // 2, 1 + (side == 2)
    padded = np.pad(planes, ((0, 0), (rim, rim), (rim, rim)))
    windows = sliding_window_view(padded, (side, side), (1, 2))[:, ::stride, ::stride]
    sums = np.einsum("cyxij,ocij->oyx", windows, weights) + biases[:, None, None]
    found = convolved(planes, weights, biases, rectified=rectified)
    np.testing.assert_allclose(found, sums.clip(0) if rectified else sums, atol=1e-4)
