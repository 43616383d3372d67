"""Merging of regions whose 3-D points fit one Gauss-Markov random field (V-C, V-D)."""

import numpy as np

from focusrange.processing.imaging.grids import neighbour_pairs
from focusrange.processing.imaging.regions import equal_regions
from focusrange.processing.intake.layers import Layers
from focusrange.processing.paper.focus_measure import COARSEST, FocusPyramid
from focusrange.processing.paper.interpolation import interpolate

THRESHOLD = 15.0  # for h, of which the paper gives no value; chosen on ray-traced plates
ROUGHNESS_FLOOR = 0.1  # of a site's width and of a step in depth


def merge(layers: Layers, focus: FocusPyramid, classes: np.ndarray) -> np.ndarray:
    """Each coarsest site's segment, from its class. Both are (rows, columns)."""
    depth = interpolate(layers, focus, classes)
    points = layers.xyz(depth, 2**COARSEST)
    half = np.median(np.diff(layers.focus)) / 2
    step = layers.xyz(depth + half, 2**COARSEST) - layers.xyz(depth - half, 2**COARSEST)
    width = layers.geometry.pixel_size(points[..., 2]) * layers.factor * 2**COARSEST
    floors = (ROUGHNESS_FLOOR * np.stack([width, width, step[..., 2]], -1)) ** 2 + 1e-20

    initial = equal_regions(classes)
    adjacent = np.abs(np.subtract(*neighbour_pairs(classes))) == 1
    pairs = np.unique(np.sort(np.stack(neighbour_pairs(initial), 1)[adjacent]), axis=0)
    merged = np.arange(initial.max() + 1)
    for a, b in pairs:
        one, other = initial == a, initial == b
        floor = floors[one | other].mean(0)
        if merging_cost(points, one, other, floor) < THRESHOLD:
            merged[merged == merged[b]] = merged[a]
    return merged[initial]


def merging_cost(
    points: np.ndarray, one: np.ndarray, other: np.ndarray, floor: np.ndarray
) -> float:
    """h (29-33): how much less likely the points are under one field than under two."""

    def cost(region: np.ndarray) -> float:
        return region.sum() * np.log(gmrf_variances(points, region) + floor).sum() / 2

    return cost(one | other) - cost(one) - cost(other)


def gmrf_variances(points: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The diagonal of Σ (25-28): how far each point lies from the mean of its neighbours."""
    padded = np.pad(np.dstack([points, np.ones(region.shape)]) * region[..., None], 1)[..., 1:-1]
    sums = (padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:])[region]
    count = sums[:, 3:]
    residual = np.where(count > 0, points[region] - sums[:, :3] / np.maximum(count, 1), 0)
    return (residual**2).mean(0)
