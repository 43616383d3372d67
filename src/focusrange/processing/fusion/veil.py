"""The halo that a blurred near surface casts over a far one, in the far one's sharpest frame.

No frame shows the far surface both sharp and clear. But in the near surface's frame it is clear,
so the two frames' difference, averaged along the outline, is the halo without the texture.
"""

import cv2
import numpy as np

from focusrange.processing.grids import nearest_inside, square
from focusrange.processing.layers import Layers

LEAST_STEP_PX = 2.0  # of blur
CELL = 8  # pixels along an outline. Three of them are averaged
WIDEST_PX = 64
DOUBT = 1.0
REACH = 1.1
RED, BLUE = 0.299, 0.114  # their shares in grey


def veil(layers: Layers, depth: np.ndarray, sharpest: np.ndarray) -> np.ndarray:
    """float32 (rows, columns, 1 or 3)."""
    out = np.zeros((*depth.shape, 1 + len(layers.tints)), np.float32)
    blur = layers.focus[sharpest] * np.float32(layers.blur_per_step)
    casting = cv2.dilate(blur, square(1)) - depth * layers.blur_per_step > LEAST_STEP_PX
    casting &= cv2.dilate(depth, square(1)) - depth > LEAST_STEP_PX / 2 / layers.blur_per_step
    if not casting.any():
        return out
    source, distance = nearest_inside(casting)
    radius = blur - depth.take(source) * np.float32(layers.blur_per_step)
    veiled = (radius > LEAST_STEP_PX) & (distance < np.minimum(REACH * radius + 1, WIDEST_PX))
    rows, columns = np.nonzero(veiled)
    source, ring = source[rows, columns], distance[rows, columns].astype(np.intp)
    far, near = sharpest[rows, columns], sharpest.take(source)

    differences = [layers.images[far, rows, columns] - layers.images[near, rows, columns]]
    for tint in layers.tints:
        differences.append(tint[far, rows // 2, columns // 2] - tint[near, rows // 2, columns // 2])
    mean = _AlongOutline(*np.divmod(source, depth.shape[1]), ring)
    halo = np.stack([mean(difference) for difference in differences], -1)
    power = halo[:, 0] ** 2
    chance = DOUBT * np.maximum(mean(differences[0] ** 2) - power, 0) / 4
    halo *= (power / (power + chance + 1e-20))[:, None]
    out[rows, columns] = halo @ _TO_RGB if len(layers.tints) else halo
    return out


# From grey, red less green, and blue less green.
_TO_RGB = np.array([[1, 1, 1], [1 - RED, -RED, -RED], [-BLUE, -BLUE, 1 - BLUE]], np.float32)


class _AlongOutline:
    """Means over the pixels that lie equally far from one stretch of an outline."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, ring: np.ndarray) -> None:
        self._shape = rows.max(initial=0) // CELL + 1, columns.max(initial=0) // CELL + 1
        self._shape += (ring.max(initial=0) + 1,)
        self._bins = np.ravel_multi_index((rows // CELL, columns // CELL, ring), self._shape)
        self._counts = self._sum(np.ones(len(ring)))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self._sum(values) / self._counts

    def _sum(self, values: np.ndarray) -> np.ndarray:
        sums = np.bincount(self._bins, values, np.prod(self._shape)).astype(np.float32)
        return cv2.GaussianBlur(sums.reshape(self._shape), (3, 3), 0).take(self._bins)
