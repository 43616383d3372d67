"""The stages of the 1998 method, each on input whose answer is known."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from focusrange.processing.geometry import Geometry
from focusrange.processing.paper.annealing import anneal_states
from focusrange.processing.paper.focus_measure import COARSEST, FocusPyramid
from focusrange.processing.paper.interpolation import spline_peak
from focusrange.processing.paper.merging import merge
from focusrange.processing.paper.mrs import GAMMA, sight_lines


class Sweep:
    """What the stages ask of the layers: a lens that focuses from 700 to 2000 mm in 8 frames."""

    focus, factor = np.arange(8.0), 1
    geometry = Geometry(
        shape=(384, 384),
        classes=(0.0, 7.0),
        axis=(1 / 700, 1 / 2000),
        perspective=True,
        offset_mm=30.0,
        image_distance_px=900.0,
    )

    def __len__(self):
        return 8

    def xyz(self, depth, site):
        return self.geometry.xyz(depth, *((np.indices(depth.shape) + 0.5) * site - 0.5))


def test_the_interpolated_range_is_the_peak_of_the_whole_spline():
    curves = np.random.default_rng(0).random((8, 20, 20))
    tenths = np.arange(71) / 10
    expected = tenths[CubicSpline(range(8), curves, bc_type="natural")(tenths).argmax(0)]
    assert np.abs(expected - curves.argmax(0)).max() > 0.5
    assert spline_peak(curves) == pytest.approx(expected)


def test_x_and_y_follow_z_along_each_line_of_sight():
    points = Sweep().xyz(np.random.default_rng(0).uniform(0, 7, (12, 12)), 32)
    lines = sight_lines(Sweep(), (12, 12), 32)
    assert lines[..., 0, :] + lines[..., 1, :] * points[..., 2:] == pytest.approx(points[..., :2])


@pytest.mark.parametrize("turns", range(4))
def test_a_blank_site_joins_the_surface_that_lies_nearest_to_all_its_neighbours(turns):
    """Its four neighbours are four segments, so only the 3-D term can choose between them."""
    z = 1000 + np.rot90([[0, -300, 0], [0, 900, 10], [0, 400, 0]], turns).astype(float, order="C")
    segments, classes = np.arange(9).reshape(3, 3), np.arange(9).reshape(3, 3)
    alpha = np.ones((3, 3), np.float32)
    alpha[1, 1] = 0
    own_class_is_sharp = (np.arange(9)[:, None, None] != classes).astype(np.float32)
    lines = np.zeros((3, 3, 2, 2))
    anneal_states(classes, segments, z.copy(), z, lines, own_class_is_sharp, alpha, GAMMA)
    assert z[1, 1] - 1000 in (0, 10)


def merged(depth):
    curves = np.exp(-((np.arange(8)[:, None, None] - depth) ** 2) / 2).astype(np.float32)
    return merge(Sweep(), FocusPyramid({COARSEST: curves}, 1e-9), curves.argmax(0))


def test_a_slope_across_several_classes_is_merged():
    assert len(np.unique(merged(np.tile(np.linspace(1.8, 4.2, 12), (12, 1))))) == 1


def test_a_step_between_neighbouring_classes_is_not_merged():
    depth = np.tile(np.repeat([2.6, 4.4], 6), (12, 1))
    segments = merged(depth)
    assert np.array_equal(segments == segments[0, 0], depth < 3)
