"""Hairs, wires and crumbs: too slight to fit a surface to, but too sharp to be anything else."""

import cv2
import numpy as np

from focusrange.processing.default.evidence import Evidence
from focusrange.processing.default.offsets import least_step, measure_offsets
from focusrange.processing.imaging.grids import blurred, enlarge, square
from focusrange.processing.intake.layers import Layers

NEARER = 2.0  # least steps, before whatever is within RIM
RIM = 2  # sites, over which a larger object's outline spreads its detail
SHARPER = 2.5  # times the detail in the layer of the surface behind
ABOVE_NOISE = 20.0
FEWEST_SITES = 8


def with_slivers(
    layers: Layers, evidence: Evidence, classes: np.ndarray, depth: np.ndarray, segments: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Put back what classification saw before the surfaces, and refinement has smoothed away."""
    site, own = evidence.site, layers.focus[classes]
    slivers = _find(layers, evidence, classes, depth[::site, ::site].copy())
    if not slivers.any():
        return depth, segments
    offsets = measure_offsets(layers, evidence, own)
    weight = offsets.precision * (slivers > 0)
    offset = blurred(offsets.offset(2 * least_step(layers)) * weight, 1.5)
    own += offset / (blurred(weight, 1.5) + 1e-6)
    slivers, own = (enlarge(image, site, layers.shape) for image in (slivers, own))
    return np.where(slivers, own, depth), np.where(slivers, -slivers, segments)


def _find(layers: Layers, evidence: Evidence, classes: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Labels from 1."""
    step, own, band = least_step(layers), layers.focus[classes], evidence.bands[0]
    at = np.nonzero(own < cv2.erode(depth, square(RIM)) - NEARER * step)

    def detail(layer: np.ndarray) -> np.ndarray:
        """The greater of the two pairs that hold a layer."""
        pairs = np.clip([layer - 1, layer], 0, len(band.detail) - 1)
        return band.detail[pairs, *at].max(0)

    here, behind = np.zeros((2, *depth.shape), np.float32)
    here[at] = detail(classes[at].astype(np.intp))
    behind[at] = SHARPER * detail(layers.nearest_layer(depth[at])) + ABOVE_NOISE * band.detail_noise
    sharp = cv2.morphologyEx(
        (blurred(here - behind, 0.7) > 0).view(np.uint8), cv2.MORPH_CLOSE, square(2)
    )
    _, labels, facts, _ = cv2.connectedComponentsWithStats(sharp & (here > 0))
    return labels * (facts[:, cv2.CC_STAT_AREA] >= FEWEST_SITES).take(labels)
