"""Small operations on maps."""

import numpy as np
import pytest

from focusrange.processing.imaging.grids import median, quantile


@pytest.mark.parametrize("shape", [1, 2, 7, 100, (3, 8)])
def test_a_quantile_is_numpy_s(shape):
    values = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    for share in 0, 0.05, 0.5, 0.97, 1:
        assert quantile(values, share) == pytest.approx(np.quantile(values, share, -1), abs=1e-6)
    values.flat[0] = np.nan
    assert np.array_equal(np.isnan(median(values)), np.isnan(np.median(values, -1)))
