"""Merging: regions become one segment where their surfaces meet without a step."""

import numpy as np

from focusrange.processing.default.evidence import Evidence
from focusrange.processing.default.offsets import Offsets, least_step, measure_offsets
from focusrange.processing.default.polynomials import PLANE, fit_polynomials, stiffness
from focusrange.processing.imaging.regions import borders, equal_regions
from focusrange.processing.intake.layers import Layers

FEWEST_SITES, FEWEST_FAINT_SITES = 60, 260
FAINT = 0.45  # a region's mean peaking, at which it is half believed
THINNEST = 2.0  # sites
DOUBT = 2.0  # standard errors, by which a faint region's step must exceed the least


def merge(layers: Layers, evidence: Evidence, classes: np.ndarray) -> np.ndarray:
    """Each region of one class is given a plane, so that the terraces of a slope meet."""
    regions, depth, step = equal_regions(classes), layers.focus[classes], least_step(layers)
    offsets = measure_offsets(layers, evidence, depth)
    resistance = stiffness(layers.blur_per_step)[:PLANE]
    depth += fit_polynomials(regions, offsets.offset(2 * step), offsets.precision, resistance)
    return join(regions, depth, step, offsets)


def join(
    regions: np.ndarray, depth: np.ndarray, step: float, offsets: Offsets | None = None
) -> np.ndarray:
    """Let regions join larger neighbours until only steps part them, and label them from 0.

    With `offsets`, a region with little evidence needs a higher step and a larger area to stand.
    """
    here, there = borders(regions)
    here, there = np.concatenate([here, there]), np.concatenate([there, here])
    a, b = regions.take(here).astype(np.int64), regions.take(there)
    rise = np.minimum(np.abs(depth.take(here) - depth.take(there)), 3 * step)
    area = np.bincount(regions.ravel())
    count = len(area)
    precision = peaking = np.full(count, 1e20)
    if offsets:
        precision, peaking = (np.bincount(regions.ravel(), part.ravel()) for part in offsets[1:])
    owner = np.arange(count)
    while len(a):
        pairs, pair = np.unique(a * count + b, return_inverse=True)
        one, other = np.divmod(pairs, count)
        length = np.bincount(pair)
        mean_rise = np.bincount(pair, rise) / length
        size = np.bincount(owner, area, count) + np.arange(count) / count  # no two are equal
        clarity = np.bincount(owner, peaking, count).clip(0) / size.clip(1) / FAINT
        faint = 1 / (1 + clarity**4)
        doubt = step * faint + DOUBT / np.sqrt(np.bincount(owner, precision, count) + 1e-9)
        fewest = np.interp(faint, [0, 1], [FEWEST_SITES, FEWEST_FAINT_SITES])
        slight = size < np.maximum(fewest, THINNEST * np.bincount(one, length, count) / 2)
        joins = (size[one] < size[other]) & ((mean_rise < step + doubt[one]) | slight[one])
        if not joins.any():
            break
        best_last = np.argsort(-((mean_rise + step) / np.sqrt(length))[joins], kind="stable")
        into = np.arange(count)
        into[one[joins][best_last]] = other[joins][best_last]
        while (into[into] != into).any():
            into = into[into]
        owner, a, b = into[owner], into[a], into[b]
        a, b, rise = a[a != b], b[a != b], rise[a != b]
    return np.unique(owner, return_inverse=True)[1].astype(np.int32).take(regions)
