"""3-D multiresolution range segmentation (VI).

From coarse sites to fine ones, each site starts in its parent's state and may take a neighbour's:

    U = α U_focus + γ (1 − α) U_segment + (1 − γ)(1 − α) U_3D        (44)
"""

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
    """Depth and segments at the layers' size, from the coarsest sites' classes and segments."""
    state = [classes.copy(), segments.copy(), interpolate(layers, focus, classes)]
    levels = {}
    for level in range(COARSEST, FINEST - 1, -1):
        alpha = focus.focus_weight(level)
        if level < COARSEST:
            rows, columns = np.indices(alpha.shape) // 2
            state = [part[rows, columns] for part in state]
        classes, segments, depth = state
        z = layers.xyz(depth, 2**level)[..., 2].astype(float)
        lines = sight_lines(layers, alpha.shape, 2**level)
        anneal_states(classes, segments, depth, z, lines, focus.focus_energy(level), alpha, GAMMA)
        levels[level] = segments
    return Surfaces(
        enlarge(depth.astype(np.float32), 2**FINEST, layers.shape),
        enlarge(equal_regions(segments), 2**FINEST, layers.shape),
        levels,
    )


def sight_lines(layers: Layers, shape: tuple[int, ...], site: int) -> np.ndarray:
    """(rows, columns, 2, 2): each site's X and Y at Z = 0, and their slopes with Z (23, 24)."""
    near, far = (layers.xyz(np.full(shape, focus), site) for focus in layers.focus[[0, -1]])
    slopes = (far - near)[..., :2] / (far - near)[..., 2:]
    return np.stack([near[..., :2] - slopes * near[..., 2:], slopes], -2).astype(float)
