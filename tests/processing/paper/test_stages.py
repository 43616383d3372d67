"""The stages of the 1998 method, each on input whose answer is known."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from focusrange.processing.paper.interpolation import spline_peak


def test_the_interpolated_range_is_the_peak_of_the_whole_spline():
    curves = np.random.default_rng(0).random((8, 20, 20))
    tenths = np.arange(71) / 10
    expected = tenths[CubicSpline(range(8), curves, bc_type="natural")(tenths).argmax(0)]
    assert np.abs(expected - curves.argmax(0)).max() > 0.5
    assert spline_peak(curves) == pytest.approx(expected)
