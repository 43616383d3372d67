"""Depth between the frames, smoothed as far as the noise demands and no further."""

import cv2
import numpy as np

from focusrange.processing.default.evidence import Evidence
from focusrange.processing.default.offsets import Offsets, least_step, measure_offsets
from focusrange.processing.default.patches import CUT, Patches
from focusrange.processing.default.polynomials import fit_polynomials, stiffness
from focusrange.processing.imaging.grids import nearest_inside, square
from focusrange.processing.imaging.threads import aside
from focusrange.processing.intake.layers import Layers

# By the size of a site: scales of relief, each with how far it must stand out of the noise.
RELIEF = {
    1: [(14, 5.0), (4.5, 5.0), (1.6, 0.3), (0.6, 0.9)],
    2: [(6, 5.0), (1.2, 3.5)],
}
SPECK = {1: 4, 2: 60}  # sites
GHOST_AREA, GHOST_PEAKING = 0.06, 0.45  # the most of each: a share of the picture, and a mean
RIM_WEIGHT = 0.35  # beside a step, both surfaces show


def without_specks(
    layers: Layers,
    evidence: Evidence,
    depth: np.ndarray,
    segments: np.ndarray,
    offsets: Offsets | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Patches too small to fit, and ghosts, take their nearest neighbour's depth and segment."""
    labels = Patches(depth, segments, least_step(layers)).labels
    area = np.bincount(labels.ravel())
    stays = area >= SPECK[evidence.site]
    if offsets:
        faint = np.bincount(labels.ravel(), offsets.peaking.ravel()) < GHOST_PEAKING * area
        suspect = stays & faint & (area < GHOST_AREA * labels.size)
        stays[suspect] = ~_sharper_elsewhere(layers, evidence, depth, labels, suspect)
    if stays.all() or not stays.any():
        return depth, segments
    source, _ = nearest_inside(stays.take(labels))
    return depth.take(source), segments.take(source)


def _sharper_elsewhere(
    layers: Layers, evidence: Evidence, depth: np.ndarray, labels: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """The rim of a bright thing's blur makes a ghost, in a layer with little detail there."""
    sites, detail = np.flatnonzero(chosen.take(labels)), evidence.bands[0].detail
    patch, values = labels.take(sites), detail.reshape(len(detail), -1)[:, sites]
    own = np.minimum(layers.nearest_layer(depth.take(sites)), len(detail) - 1)
    sums = [np.bincount(patch, v, len(chosen)) for v in (values[own, range(len(sites))], *values)]
    return (np.max(sums, 0) > 2 * sums[0])[chosen]


def fit_surfaces(
    layers: Layers, evidence: Evidence, depth: np.ndarray, segments: np.ndarray, rounds: int = 1
) -> np.ndarray:
    """A quadric for each patch, and on it whatever relief the evidence can tell from noise."""
    step = least_step(layers)
    patches = Patches(depth, segments, step)
    on_rim = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, square(2)) > CUT * step
    trust = np.where(on_rim, np.float32(RIM_WEIGHT), np.float32(1))
    resistance = stiffness(layers.blur_per_step) * [0, 1, 1, 1, 1, 1]
    for _ in range(rounds):
        offsets = measure_offsets(layers, evidence, depth)
        target = depth + offsets.offset(3 * step)
        precision = offsets.precision * trust / _roughness(target, offsets.precision) + 0.01
        depth = fit_polynomials(patches.labels, target, precision, resistance)
        for scale, doubt in RELIEF[evidence.site]:
            depth += _relief(patches, target - depth, precision, scale, doubt)
        depth = np.clip(depth, -1, layers.focus[-1] + 1)
    return depth


def _roughness(target: np.ndarray, precision: np.ndarray) -> float:
    """How many times the noise in `target` exceeds what `precision` claims."""
    left, right = precision[::3, :-2], precision[::3, 2:]
    weight = left * right / (left + right + 1e-9)
    misfit = weight * (2 * target[::3, 1:-1] - target[::3, :-2] - target[::3, 2:]) ** 2
    return float(np.median(misfit[weight >= np.median(weight)])) + 1e-4


def _relief(
    patches: Patches, residual: np.ndarray, precision: np.ndarray, scale: float, doubt: float
) -> np.ndarray:
    """The residual's local mean, where those around it are too large to be noise."""
    wide = 2 * scale + 5
    support = aside(patches.spread, precision, scale)
    wide_support = aside(patches.spread, precision, wide)
    pull = patches.spread(precision * residual, scale)
    mean = pull / support.result()
    surprise = patches.spread(precision * mean * pull, wide) + np.float32(1e-20)
    return mean * np.maximum(1 - doubt * wide_support.result() / surprise, 0)
