"""Which depths were measured, and which filled in."""

import cv2
import numpy as np

from focusrange.processing.default.evidence import Evidence
from focusrange.processing.default.offsets import least_step, measure_offsets
from focusrange.processing.default.patches import CUT, Patches
from focusrange.processing.imaging.grids import enlarge, pick, square
from focusrange.processing.imaging.regions import across_steps
from focusrange.processing.intake.layers import Layers
from focusrange.processing.method import Surfaces, Trust

PEAKING = [(5.0, 0.3), (14.0, 0.16)]  # scales in pixels, each with what noise hardly ever reaches
RIM_PX = 3.0
MARGIN_PX, LEAST_MARGIN = 0.4, 0.25  # in blur and in steps: this far past the sweep is still in it


def assess(layers: Layers, evidence: Evidence, surfaces: Surfaces) -> Trust:
    site, step = evidence.site, least_step(layers)
    depth, segments = (
        image[::site, ::site].copy() for image in (surfaces.depth, surfaces.segments)
    )
    offsets, patches = measure_offsets(layers, evidence, depth), Patches(depth, segments, step)

    signal = np.max([patches.mean(offsets.peaking, px / site) / noise for px, noise in PEAKING], 0)
    signal = np.maximum(signal, 0) ** 3
    support = patches.spread(offsets.precision, 5 / site) + np.float32(1e-6)
    offset = patches.spread(offsets.pull, 5 / site) / support
    _, distance = across_steps(depth, segments, step, CUT * step)
    confidence = signal / (1 + signal) / (1 + (offset**2 + 1 / support) / (2 * step) ** 2)
    confidence *= 1 - 0.4 / (1 + (distance * site / RIM_PX) ** 2)

    sharpest = depth + np.clip(offset, -step, step)
    margin = max(MARGIN_PX / layers.blur_per_step, LEAST_MARGIN)
    beyond = (sharpest > layers.focus[-1] + margin).astype(np.int8) - (sharpest < -margin)
    beyond *= signal > 1
    confidence[beyond != 0] *= 0.25
    layer = layers.nearest_layer(depth)
    confidence[_glare(layers, evidence, layer) | ~layers.sees(layer, site)] *= 0.25

    confidence = enlarge(confidence, site, layers.shape, smooth=True)
    return Trust(confidence, offset, 1 / np.sqrt(support), beyond)


def _glare(layers: Layers, evidence: Evidence, layer: np.ndarray) -> np.ndarray:
    """Sites that are clipped even in their sharpest layer, with their rim."""
    clipped = pick(evidence.site_images, layer) >= layers.whites[layer]
    return cv2.dilate(clipped.view(np.uint8), square(1)).view(bool)
