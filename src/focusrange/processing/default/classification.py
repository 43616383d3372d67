"""Range classification that knows how a nearer surface hides a farther one."""

import cv2
import numpy as np

from focusrange.processing.compiled import kernel
from focusrange.processing.default.evidence import Evidence
from focusrange.processing.default.messages import cheapest_classes
from focusrange.processing.diffusion import Band
from focusrange.processing.grids import blurred
from focusrange.processing.layers import Layers
from focusrange.processing.parallel import in_bands, threaded

WEIGHT0, WEIGHT1 = 1.0, 3.0
NOISE0, NOISE1 = 50.0, 14.0
GATE0, GATE1 = 8.0, 2.0
REACH0x, REACH1x = 1.3, 2.5
SELF, WIDE, BETA, SEE = 0.48, 0.08, 0.8, 0.13
JUMP, FLOOR, EDGE_NOISE, EDGE_CLUTTER = 3.7, 0.06, 0.05, 0.15
SLOPE = 0.73
TINT = 0.5
POST = 0.55


def classify(layers: Layers, evidence: Evidence) -> np.ndarray:
    cost = np.zeros_like(evidence.site_images)
    for band, *trust in zip(evidence.bands, (WEIGHT0, WEIGHT1), (NOISE0, NOISE1), (GATE0, GATE1), (REACH0x, REACH1x)):
        _add_cost(band, layers, *trust, cost)
    slope = SLOPE * layers.blur_per_step * np.diff(layers.focus)
    jumps = np.stack(list(threaded(lambda k: _jump_costs(layers, evidence, k), range(len(layers)))), 1)
    classes = cheapest_classes(cost, slope.astype(np.float32), *jumps)
    return cv2.medianBlur(classes.astype(np.uint16), 3).astype(np.intp)


def _add_cost(band, layers, weight, noise, gate, reach, cost):
    curve = np.zeros_like(cost)
    expected = (layers.blur_per_step * np.diff(layers.focus) * reach / 2) ** 2
    for k in range(len(band.detail)):
        n, m, d = (blurred(x[k], POST) for x in (band.sharpening, band.detail, band.change))
        q = m / (m + d / expected[k] + 1e-12)
        curve[k + 1] = curve[k] + n * q * q
    height = np.ptp(curve, axis=0)
    around = cv2.blur(cv2.blur(height, (7, 7)), (7, 7))
    scale = noise + SELF * height + WIDE * around
    near = weight * height / (height + gate)
    far = near * BETA * height / (height + SEE * around + 1e-9)
    in_bands(_add_violations, cost.shape[1], curve, scale, near, far, cost)


@kernel
def _add_violations(top, bottom, curve, scale, near, far, cost):
    classes, _, width = curve.shape
    peak, fall = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(top, bottom):
        for backward in range(2):
            weight, soft = (far if backward else near)[row], scale[row]
            peak[:], fall[:] = np.float32(-1e30), np.float32(0)
            for step in range(classes):
                k = classes - 1 - step if backward else step
                value, out = curve[k, row], cost[k, row]
                for x in range(width):
                    peak[x] = max(peak[x], value[x])
                    fall[x] = max(fall[x], peak[x] - value[x])
                    out[x] += weight[x] * fall[x] / (fall[x] + soft[x])


def _jump_costs(layers, evidence, k):
    down = across = 0
    for image, w in [(evidence.site_images[k], 1), *((t[k], TINT) for t in evidence.tints)]:
        down = down + w * cv2.sepFilter2D(image, -1, np.float32([0.25, 0.5, 0.25]), np.float32([0, -1, 1])) ** 2
        across = across + w * cv2.sepFilter2D(image, -1, np.float32([0, -1, 1]), np.float32([0.25, 0.5, 0.25])) ** 2
    usual = EDGE_NOISE * evidence.noise**2 + EDGE_CLUTTER / 2 * cv2.blur(down + across, (9, 9))
    return [JUMP * (FLOOR + usual / (usual + edge)) for edge in (down, across)]
