"""How much of each frame goes into each place, and what no frame shows."""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.fusion.veil import veil
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import blurred, nearest_inside, pick, shrink
from focusrange.processing.imaging.threads import aside, in_bands, threaded
from focusrange.processing.intake.layers import Layers

WHOLE = 255  # the sum of the weights at each place
# A frame with more blur than this never counts: in frame pixels, by the noise's share of the range.
MOST_BLUR_PX = (0.01, 0.03), (1.6, 4.0)
PIXEL_NOISE = 0.4  # a layer's noise, as a share of that in its Laplacian
ALIKE = 3.0  # a layer that differs by this many times the noise counts half
SHARPENING = 0.15  # an ideal disc diffuses by an eighth of its squared radius
QUIET = 3.0  # times the noise, under which detail is not sharpened


@dataclass(frozen=True)
class Plan:
    """Both maps are at the working size."""

    weights: dict[int, np.ndarray]
    """uint8, for each frame that is used."""
    retouch: np.ndarray
    """float32 (rows, columns, 1 or 3), to be added."""
    factor: int


def plan_fusion(layers: Layers, depth: np.ndarray) -> Plan:
    blank = depth > layers.focus[-1] + 1
    if blank.any() and not blank.all():  # it is clear of halos where its neighbours are sharp
        depth = depth.take(nearest_inside(~blank)[0])
    sharpest = _sharpest_in_view(layers, depth)
    veiling = aside(veil, layers, depth, sharpest)
    picture = pick(layers.images, sharpest)
    noise = (PIXEL_NOISE * layers.noise) ** 2

    def likeness(image: np.ndarray) -> np.ndarray:
        """1 where a layer differs from the sharpest by noise alone, at half the working size."""
        difference = cv2.subtract(image, picture)
        excess = cv2.blur(shrink(cv2.multiply(difference, difference), 2), (3, 3)) / (2 * noise)
        return 1 / (1 + (excess / np.float32(ALIKE)) ** 2)

    alike = np.stack(list(threaded(likeness, layers.images)))
    weights, blur = np.zeros(layers.images.shape, np.uint8), np.empty_like(depth)
    focus, spot = layers.focus * np.float32(layers.blur_per_step), depth * layers.blur_per_step
    noisiness = layers.noise / (np.ptp(picture[::4, ::4]) + layers.noise)
    most = np.float32(np.interp(noisiness, *MOST_BLUR_PX) / layers.factor)
    in_bands(_weigh, len(depth), spot, sharpest, focus, layers.views, alike, most, weights, blur)

    lost, retouch = _softening(picture, blur, layers.noise), veiling.result()
    np.subtract(lost[..., None], retouch, retouch)
    used = {int(index): w for index, w in zip(layers.indices, weights, strict=True) if w.any()}
    return Plan(used, retouch, layers.factor)


def _sharpest_in_view(layers: Layers, depth: np.ndarray) -> np.ndarray:
    """At the rim, the sharpest frame may have seen less than the reference did."""
    sharpest = layers.nearest_layer(depth)
    rows, columns = np.divmod(np.flatnonzero(~layers.sees(sharpest, 1)), depth.shape[1])
    left, top, right, bottom = layers.views.T[..., None]
    seen = (left <= columns) & (columns <= right) & (top <= rows) & (rows <= bottom)
    away = np.abs(layers.focus[:, None] - depth[rows, columns])
    sharpest[rows, columns] = np.where(seen, away, np.inf).argmin(0)
    return sharpest


@kernel
def _weigh(
    top: int,
    bottom: int,
    depth: np.ndarray,
    sharpest: np.ndarray,
    focus: np.ndarray,
    views: np.ndarray,
    alike: np.ndarray,
    most: float,
    weights: np.ndarray,
    blur: np.ndarray,
) -> None:
    """Depth and focus are in pixels of blur. `blur` receives the mix's mean squared radius."""
    shares = np.empty(len(focus), np.float32)
    for row in range(top, bottom):
        for column in range(depth.shape[1]):
            z, best = depth[row, column], sharpest[row, column]
            least = (z - focus[best]) ** 2
            first = last = best
            while first > 0 and (z - focus[first - 1]) ** 2 < least + most**2:
                first -= 1
            while last < len(focus) - 1 and (z - focus[last + 1]) ** 2 < least + most**2:
                last += 1
            total = spread = np.float32(0)
            for k in range(first, last + 1):
                radius = (z - focus[k]) ** 2
                share = alike[k, row // 2, column // 2] * (1 - (radius - least) / most**2)
                seen = views[k, 0] <= column <= views[k, 2] and views[k, 1] <= row <= views[k, 3]
                shares[k] = 1 if k == best else share if seen and share > 0.1 else 0
                total += shares[k]
                spread += shares[k] * radius
            rest = WHOLE
            for k in range(first, last + 1):
                weights[k, row, column] = weight = int(WHOLE * shares[k] / total)
                rest -= weight
            weights[best, row, column] += rest
            blur[row, column] = spread / total


def _softening(picture: np.ndarray, blur: np.ndarray, noise: float) -> np.ndarray:
    """What a surface between two focal planes has lost in both, by the diffusion equation."""
    curve = cv2.Laplacian(picture, -1)
    detail = blurred(cv2.multiply(curve, curve), 1.2)
    real = np.maximum(1 - np.float32(QUIET * noise**2) / (detail + np.float32(1e-20)), 0)
    return -SHARPENING * np.minimum(blur, 1) * real * curve
