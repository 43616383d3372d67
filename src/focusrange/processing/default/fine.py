"""The last touches for a sweep that is finer than the depth of field.

It resolves steep slopes, which classification takes for steps, and steps too shallow to
redraw, beyond which an outline's own detail has spread its depth.
"""

import cv2
import numpy as np

from focusrange.processing.default.evidence import Evidence
from focusrange.processing.default.offsets import least_step, measure_offsets
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import blurred, pick, square
from focusrange.processing.imaging.threads import in_bands
from focusrange.processing.intake.layers import Layers

ROUNDS = 5
SMOOTHING, POOLING, JUDGING = 1.0, 3.0, 4.0  # σ in pixels
RADIUS = 8  # pixels
QUANTILE = 0.7  # past the median, towards the far side
STANDS_OUT = 12.0  # an outline has this many times the texture's squared slope
ALIKE = 12.0  # times the texture's squared slope, within which two pixels look alike
BINS = 32


def ease_slopes(layers: Layers, evidence: Evidence, depth: np.ndarray) -> np.ndarray:
    """Let the depth follow the evidence across steps, wherever it then fits better."""
    limit = 3 * least_step(layers)

    def misfit(candidate: np.ndarray) -> np.ndarray:
        offsets = measure_offsets(layers, evidence, candidate)
        return blurred(offsets.offset(limit) ** 2 * np.sqrt(offsets.precision), JUDGING) + 1e-6

    eased = blurred(depth, 2 * SMOOTHING)
    for _ in range(ROUNDS):
        offsets = measure_offsets(layers, evidence, eased)
        weight = np.sqrt(offsets.precision) + np.float32(1e-6)
        eased += blurred(offsets.offset(limit) * weight, POOLING) / blurred(weight, POOLING)
        eased = blurred(eased, SMOOTHING)
    share = 1 / (1 + np.minimum(misfit(eased) / misfit(depth), 10) ** 4)
    return np.clip(depth + share * (eased - depth), -1, layers.focus[-1] + 1)


def snap_to_edges(
    layers: Layers, evidence: Evidence, depth: np.ndarray, segments: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Beside an edge that stands out, a pixel takes its depth from those that look like it."""
    layer = layers.nearest_layer(depth)
    colours = np.dstack([pick(v, layer) for v in (evidence.images, *evidence.site_tints)])
    dx, dy = (cv2.Sobel(colours[..., 0], -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    slope = dx * dx + dy * dy
    texture = np.exp(blurred(np.log(slope + 0.05 * layers.noise**2), 4))
    edge = blurred(cv2.dilate(blurred(slope, 1), square(5)), 2) / (STANDS_OUT * texture)
    share = 1 - 1 / (1 + np.minimum(edge, 100) ** 3)
    share *= cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, square(3)) > least_step(layers)

    unlike = ALIKE * texture + 4 * layers.noise**2
    span = cv2.erode(depth, square(RADIUS)), cv2.dilate(depth, square(RADIUS))
    snapped, owners = depth.copy(), segments.copy()
    in_bands(_vote, len(depth), depth, segments, colours, unlike, share, *span, snapped, owners)
    return snapped, owners


@kernel
def _vote(
    top: int,
    bottom: int,
    depth: np.ndarray,
    segments: np.ndarray,
    colours: np.ndarray,
    unlike: np.ndarray,
    share: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    snapped: np.ndarray,
    owners: np.ndarray,
) -> None:
    """A weighted quantile of every second pixel around, by a histogram of their depths."""
    rows, columns, channels = colours.shape
    weights, sums, voters = np.empty(BINS), np.empty(BINS), np.empty(BINS, np.int32)
    for y in range(top, bottom):
        for x in range(columns):
            if share[y, x] < 0.1:
                continue
            weights[:] = sums[:] = total = 0.0
            scale = (BINS - 1) / (highest[y, x] - lowest[y, x])
            for i in range(max(y - RADIUS, y % 2), min(y + RADIUS + 1, rows), 2):
                for j in range(max(x - RADIUS, x % 2), min(x + RADIUS + 1, columns), 2):
                    apart = 0.0
                    for channel in range(channels):
                        apart += (colours[i, j, channel] - colours[y, x, channel]) ** 2
                    away = (i - y) ** 2 + (j - x) ** 2
                    weight = 1 / ((1 + apart / unlike[y, x]) ** 2 * (1 + 4 * away / RADIUS**2))
                    slot = int((depth[i, j] - lowest[y, x]) * scale)
                    weights[slot] += weight
                    sums[slot] += weight * depth[i, j]
                    voters[slot] = segments[i, j]
                    total += weight
            slot, passed = 0, weights[0]
            while passed < QUANTILE * total:
                slot += 1
                passed += weights[slot]
            snapped[y, x] += share[y, x] * (sums[slot] / weights[slot] - depth[y, x])
            if share[y, x] > 0.5:
                owners[y, x] = voters[slot]
