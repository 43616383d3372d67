"""3-D multiresolution range segmentation: surfaces and outlines in turn, down to the pixel."""

import numpy as np

from focusrange.processing.default.backdrop import find_backdrop
from focusrange.processing.default.evidence import Evidence
from focusrange.processing.default.fine import ease_slopes, snap_to_edges
from focusrange.processing.default.merging import join
from focusrange.processing.default.offsets import least_step, measure_offsets
from focusrange.processing.default.outlines import redraw
from focusrange.processing.default.slivers import with_slivers
from focusrange.processing.default.surfaces import fit_surfaces, without_specks
from focusrange.processing.imaging.grids import enlarge, enlarge_depth
from focusrange.processing.imaging.regions import equal_regions
from focusrange.processing.imaging.threads import aside
from focusrange.processing.intake.layers import Layers
from focusrange.processing.method import Surfaces

TURNS = 2

Maps = tuple[np.ndarray, np.ndarray]
"""Depth and segments."""


def refine(
    layers: Layers, evidence: Evidence, classes: np.ndarray, segments: np.ndarray
) -> Surfaces:
    step, site, levels = least_step(layers), evidence.site, {}
    depth, segments = _take_turns(layers, evidence, layers.focus[classes], segments)
    if site == 1:
        depth = ease_slopes(layers, evidence, depth)
        depth, segments = snap_to_edges(layers, evidence, depth, segments)
    depth, segments = _with_backdrop(layers, evidence, depth, segments)
    if site > 1:
        enlarging = aside(enlarge_depth, depth, site, layers.shape, step)
        levels[1] = join(equal_regions(segments), depth, step)
        segments = enlarge(levels[1], site, layers.shape)
        depth, segments = redraw(layers, evidence, enlarging.result(), segments, 1)
    depth, segments = with_slivers(layers, evidence, classes, depth, segments)
    levels[0] = join(equal_regions(segments), depth, step)
    return Surfaces(depth, levels[0], levels)


def _take_turns(
    layers: Layers, evidence: Evidence, depth: np.ndarray, segments: np.ndarray
) -> Maps:
    """Better surfaces give better outlines, and better outlines better surfaces."""
    depth, segments = without_specks(layers, evidence, depth, segments)
    depth = fit_surfaces(layers, evidence, depth, segments)
    for turn in range(TURNS):
        depth, segments = redraw(layers, evidence, depth, segments, evidence.site)
        pieces = aside(equal_regions, segments)
        offsets = measure_offsets(layers, evidence, depth)
        segments = join(pieces.result(), depth, least_step(layers), offsets)
        depth, segments = without_specks(layers, evidence, depth, segments, offsets)
        depth = fit_surfaces(layers, evidence, depth, segments, rounds=1 + turn)
    return depth, segments


def _with_backdrop(
    layers: Layers, evidence: Evidence, depth: np.ndarray, segments: np.ndarray
) -> Maps:
    """A blank backdrop becomes a segment of its own, a clear step behind all else."""
    backdrop = find_backdrop(layers, evidence, depth)
    if not backdrop.any():
        return depth, segments
    depth[backdrop] = layers.focus[-1] + 1 + 3 * least_step(layers)
    segments[backdrop] = segments.max() + 1
    depth, segments = without_specks(layers, evidence, depth, segments)
    return redraw(layers, evidence, depth, segments, evidence.site)
