"""The veil that a blurred near surface casts over a far one, in the far one's sharpest frame.

No frame shows the far surface both sharp and clear, so the veil is taken out in two steps.
First by the optics: it is the near surface's colour, over the share of the aperture that is hidden.
Then by the near surface's frame, where the far one is blurred but clear: the two frames'
difference, averaged along the outline, is whatever halo is left.
"""

import cv2
import numpy as np

from focusrange.processing.imaging.grids import (
    blurred,
    enlarge,
    nearest_inside,
    pick,
    shrink,
    square,
)
from focusrange.processing.intake.layers import Layers
from focusrange.processing.intake.reduction import BLUE, RED

LEAST_STEP_PX = 2.0  # of blur
WIDEST_PX = 64
REACH = 1.1  # blur radii
CELL = 8  # pixels along an outline. Three of them are averaged
DOUBT = 2.0  # a halo with this many times the texture's power is half removed
WIDE = 0.42  # of the surroundings of its own outline, that even a round object fills
DROWNED = 3.0  # times the far surface's own light
# From grey, red less green, and blue less green.
TO_RGB = np.array([[1, 1, 1], [1 - RED, -RED, -RED], [-BLUE, -BLUE, 1 - BLUE]], np.float32)


def veil(layers: Layers, depth: np.ndarray, sharpest: np.ndarray) -> np.ndarray:
    """float32 (rows, columns, 1 or 3): what the sharpest layer has too much."""
    out = np.zeros((*depth.shape, 1 + len(layers.tints)), np.float32)
    blur = np.float32(layers.blur_per_step)
    casting = _casting(depth * blur)
    if layers.sectioned or not casting.any():
        return out
    source, distance = nearest_inside(casting)
    radius = (layers.focus.take(sharpest) - depth.take(source)) * blur
    veiled = (radius > LEAST_STEP_PX) & (distance < np.minimum(REACH * radius + 1, WIDEST_PX))
    at = np.divmod(np.flatnonzero(veiled), depth.shape[1])
    rows, columns = np.divmod(source[at], depth.shape[1])
    distance, radius = distance[at], radius[at]

    far, clear = (_colours(layers, layer, *at) for layer in (sharpest[at], sharpest[rows, columns]))
    near = _near_colours(layers, sharpest, veiled, rows, columns)
    width = _width(veiled, rows, columns)
    hidden = _hidden_share(distance / radius) - _hidden_share((distance + width) / radius)
    unveiled = _unveiled(far, near, clear, hidden[:, None], layers.gamma)
    out[at] = far - unveiled + _halo(unveiled - clear, rows, columns, distance.astype(np.intp))
    return out


def _casting(depth_px: np.ndarray) -> np.ndarray:
    """The near side of each step, but for low steps within the veil of a high one."""
    rise = cv2.dilate(depth_px, square(1)) - depth_px
    highest = cv2.dilate(cv2.dilate(rise, square(2))[::4, ::4], square(5))
    return rise > enlarge(np.maximum(highest / 3, LEAST_STEP_PX), 4, rise.shape)


def _unveiled(
    far: np.ndarray, near: np.ndarray, clear: np.ndarray, hidden: np.ndarray, gamma: float
) -> np.ndarray:
    """Where the veil outshines the far surface, any error would too: blurred is better there."""
    veiling = hidden * np.abs(near) ** gamma
    if gamma == 1:  # such values may be negative
        unveiled = (far - hidden * near) / (1 - hidden)
    else:
        unveiled = (np.maximum(np.abs(far) ** gamma - veiling, 0) / (1 - hidden)) ** (1 / gamma)
    own = ((1 - hidden) * np.abs(clear) ** gamma).sum(1, keepdims=True)
    drowned = veiling.sum(1, keepdims=True) / (own + 1e-20)
    return clear + (unveiled - clear) / (1 + np.minimum(drowned / DROWNED, 100) ** 2)


def _colours(
    layers: Layers, layer: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    tints = layers.tints[:, layer, rows // 2, columns // 2]
    return _as_channels([layers.images[layer, rows, columns], *tints])


def _near_colours(
    layers: Layers, sharpest: np.ndarray, veiled: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """The mean colour of what lies around each place and is not veiled."""
    layer = sharpest[::2, ::2]
    planes = [shrink(pick(layers.images, sharpest), 2), *(pick(t, layer) for t in layers.tints)]
    weight = 1 - cv2.dilate(veiled.view(np.uint8), square(2))[::2, ::2] + np.float32(1e-3)
    at = rows // 2, columns // 2
    sums = _as_channels([blurred(plane * weight, 2)[at] for plane in planes])
    return sums / blurred(weight, 2)[at][:, None]


def _width(veiled: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Of what casts the veil, from how much of its surroundings it fills. A wire hides little."""
    filled = blurred(shrink(1 - veiled.astype(np.float32), 2), 2)[rows // 2, columns // 2]
    return 10 * filled / np.maximum(1 - (filled / WIDE) ** 4, 0.01)


def _as_channels(planes: list[np.ndarray]) -> np.ndarray:
    values = np.stack(planes, -1)
    return values @ TO_RGB if len(planes) == 3 else values


def _hidden_share(distance: np.ndarray) -> np.ndarray:
    """Of a disc, by a straight edge at a distance from its centre in radii."""
    distance = np.clip(distance, 0, 1)
    return (np.arccos(distance) - distance * np.sqrt(1 - distance**2)) / np.float32(np.pi)


def _halo(
    difference: np.ndarray, rows: np.ndarray, columns: np.ndarray, ring: np.ndarray
) -> np.ndarray:
    """Means over the pixels equally far from one stretch of outline, where they beat texture."""
    places = rows // CELL, columns // CELL, ring
    shape = [place.max(initial=0) + 1 for place in places]
    bins = np.ravel_multi_index(places, shape)

    def total(values: np.ndarray | None) -> np.ndarray:
        sums = np.bincount(bins, values, np.prod(shape)).astype(np.float32)
        return cv2.GaussianBlur(sums.reshape(shape), (3, 3), 0).take(bins)

    count = total(None)
    mean = np.stack([total(channel) / count for channel in difference.T], -1)
    power = (mean**2).sum(1)
    texture = np.maximum(total((difference**2).sum(1)) / count - power, 0)
    return mean * (power**2 / (power**2 + (DOUBT * texture) ** 2 + 1e-30))[:, None]
