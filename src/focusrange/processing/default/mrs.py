"""3-D multiresolution range segmentation: the outlines, and the depth where none was measured.

As in Yim and Bovik's equations 44 to 50, a sample takes the state of a segment nearby, which is a
label (outlines.py) and a depth. Pixels then take the state of a sample.
"""

import numpy as np

from focusrange.processing.default.backdrop import FLAT
from focusrange.processing.default.estimate import Estimate
from focusrange.processing.default.merging import BACKDROP, Merged, join
from focusrange.processing.default.outlines import redrawn
from focusrange.processing.default.parameters import DEFAULT, Parameters
from focusrange.processing.default.samples import Samples
from focusrange.processing.default.supports import fit_quadric, quadric_terms
from focusrange.processing.imaging.grids import blurred, enlarge
from focusrange.processing.labels import bounding_boxes
from focusrange.processing.method import Surfaces
from focusrange.processing.result import SegmentKind

F = np.float32
STRAY_VARIANCE = 0.3  # px², of a depth that does not fit its object


def refine(found: Estimate, merged: Merged, far: float, model: Parameters = DEFAULT) -> Surfaces:
    """`far` is the depth that a backdrop is given."""
    samples, first = merged.samples, merged.first_object
    segments = join(redrawn(merged, model), merged.parting, merged.standing, first, model)
    surface, share = _filling(samples, segments, merged, model)
    # Backdrop with detail lies beside an outline, and may yet be part of it: it keeps its depth.
    blank = (segments == BACKDROP) & (samples.looks[0] < 4 * FLAT)
    surface[blank], share[blank] = far, 1

    source = samples.likest(found, segments)
    doubted = np.flatnonzero((share > 0.02).take(source))
    depth, at = found.depth.copy(), source.take(doubted)
    filled = surface.take(at)
    if samples.stride > 1:
        filled = _smoothly_enlarged(surface, samples.stride, depth.shape, doubted, filled)
    pull = share.take(at)
    depth.put(doubted, depth.take(doubted) + pull * (filled - depth.take(doubted)))
    kinds: dict[int, SegmentKind] = {
        BACKDROP: "backdrop",
        **dict.fromkeys(range(1, first), "support"),
    }
    return Surfaces(depth, segments.take(source), {0: segments}, kinds)


def _smoothly_enlarged(
    surface: np.ndarray, stride: int, shape: tuple[int, ...], pixels: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """The surface between its samples, but for where that would mix two segments."""
    between = enlarge(surface, stride, shape, smooth=True).take(pixels)
    return np.where(np.abs(between - own) < 0.2, between, own)


def _filling(
    samples: Samples, segments: np.ndarray, merged: Merged, model: Parameters
) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's surface, and the share that it has in the depth where that is unmeasured.

    The better a quadric fits what was measured of a segment, the more it says of the rest.
    """
    surface, share = samples.depth.copy(), np.zeros_like(samples.depth)
    insists = blurred(samples.prominence, 1) * F(0.5 / (3 * model.least_prominence))
    insists *= np.clip(samples.looks[0] / F(2 * FLAT) - F(0.5), 0, 1)  # a halo has no detail
    for label, box in bounding_boxes(segments).items():
        if label == BACKDROP:
            continue
        own = segments[box] == label
        depth, error, confidence = samples.depth[box], samples.error[box], samples.confidence[box]
        pixels = np.flatnonzero(own)
        pixels = pixels[:: 1 + 2 * (len(pixels) // 6000)]
        terms, z = quadric_terms(own.shape, pixels), depth.take(pixels)
        base = (confidence.take(pixels) ** 3 + 1e-4) / (error.take(pixels) ** 2 + 0.01)
        weight = base
        for _ in range(4):
            quadric = fit_quadric(terms, z, weight)
            misses = np.abs(z - terms @ quadric.weights)
            misfit = float(np.quantile(misses, 0.8, weights=base, method="inverted_cdf")) + 0.02
            weight = base / (1 + (misses / misfit) ** 2) ** 2
        fitted = quadric.over(own.shape)
        if label < merged.first_object:
            fitted = merged.supports[label - 1].over(segments.shape, box)
        # A sample that came from another segment brings that one's depth, unless its own vote
        # insists. Any other keeps its depth as far as it was seen.
        came = merged.segments[box] != label
        stray = came | (np.abs(depth - fitted) > 5 * misfit + 3 * error)
        on_support = label < merged.first_object
        seen = np.where(
            stray if on_support else came,
            insists[box],
            np.maximum(insists[box], samples.belief[box]),
        )
        variance = np.where(stray, F(np.inf if on_support else STRAY_VARIANCE), 4 * error * error)
        np.copyto(surface[box], fitted, where=own)
        np.copyto(
            share[box], np.clip(F(1.5) - 3 * seen, 0, 1) / (1 + F(misfit**2) / variance), where=own
        )
    return surface, share
