"""3-D multiresolution range segmentation (VI)."""

import numpy as np

from focusrange.processing.imaging.grids import enlarge
from focusrange.processing.imaging.regions import equal_regions
from focusrange.processing.intake.layers import Layers
from focusrange.processing.method import Surfaces
from focusrange.processing.paper.annealing import anneal_states
from focusrange.processing.paper.focus_measure import COARSEST, FINEST, FocusPyramid
from focusrange.processing.paper.interpolation import interpolate

GAMMA = 0.45  # the share of the context that goes to segment labels; under a half


def refine(
    layers: Layers, focus: FocusPyramid, classes: np.ndarray, segments: np.ndarray
) -> Surfaces:
    state = [classes.copy(), segments.copy(), interpolate(layers, focus, classes)]
    levels = {}
    for level in range(COARSEST, FINEST - 1, -1):
        alpha = focus.focus_weight(level)
        if level < COARSEST:
            rows, columns = np.indices(alpha.shape) // 2
            state = [part[rows, columns] for part in state]
        classes, segments, depth = state
        points = layers.xyz(depth, 2**level)
        anneal_states(classes, segments, depth, points, focus.focus_energy(level), alpha, GAMMA)
        levels[level] = segments
    return Surfaces(
        enlarge(depth.astype(np.float32), 2**FINEST, layers.shape),
        enlarge(equal_regions(segments), 2**FINEST, layers.shape),
        levels,
    )
