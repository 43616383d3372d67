"""Small operations on maps, and between a grid and one that is coarser by a whole factor."""

from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from focusrange.processing.imaging.compiled import Map, Vector, kernel


def shrink(image: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each block. Blocks that overhang the edge repeat its pixels."""
    if factor == 1:
        return image
    below, beside = -image.shape[0] % factor, -image.shape[1] % factor
    if below or beside:
        image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    size = image.shape[1] // factor, image.shape[0] // factor
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def enlarge(
    image: np.ndarray, factor: int, shape: tuple[int, ...], *, smooth: bool = False
) -> np.ndarray:
    """The way back from `shrink`, to a grid of the given shape."""
    if factor == 1:
        return image
    how = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
    large = cv2.resize(image, None, fx=factor, fy=factor, interpolation=how)
    return np.ascontiguousarray(large[: shape[0], : shape[1]])


def second_nearest(index: int, length: int) -> int:
    """On a line half as long, the pixel that has a quarter share in linear interpolation."""
    return max(min((index >> 1) - 1 + 2 * (index & 1), length - 1), 0)


def enlarge_depth(
    depth: np.ndarray, factor: int, shape: tuple[int, ...], step: float
) -> np.ndarray:
    """Smoothly on surfaces, but with no depths made up between the two sides of a step."""
    if factor == 1:
        return depth
    large = enlarge(depth, factor, shape, smooth=True)
    steep = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, square(1)) > 1.5 * step
    rows, columns = np.divmod(np.flatnonzero(steep), depth.shape[1])
    values, within = depth[rows, columns], np.arange(factor)
    rows = np.minimum(factor * rows + within[:, None, None], shape[0] - 1)
    large[rows, np.minimum(factor * columns + within[:, None], shape[1] - 1)] = values
    return large


def interpolated(values: np.ndarray, knots: ArrayLike, at_knots: ArrayLike) -> np.ndarray:
    """`np.interp` for a map, in float32. It is several times faster, as neighbours are alike."""
    out = np.empty(values.shape, np.float32)
    table = np.array([knots, at_knots], np.float32)
    _interpolate(np.ascontiguousarray(values, np.float32).ravel(), table, out.ravel())
    return out


@kernel
def _interpolate(values: Vector, table: Map, out: Vector) -> None:
    last, k = table.shape[1] - 1, 0
    for n in range(len(values)):
        value = min(max(values[n], table[0, 0]), table[0, last])
        while k > 0 and value < table[0, k]:
            k -= 1
        while k + 1 < last and value > table[0, k + 1]:
            k += 1
        share = (value - table[0, k]) / max(table[0, k + 1] - table[0, k], 1e-30)
        out[n] = table[1, k] + share * (table[1, k + 1] - table[1, k])


def nearest_inside(mask: np.ndarray, chamfer: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """For each place, the flat index of the nearest one in a mask, and its distance.
    A `chamfer` of 5 gives truer distances than one of 3, more slowly."""
    distance, nearest = cv2.distanceTransformWithLabels(
        (~mask).view(np.uint8), cv2.DIST_L2, chamfer, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.append(0, np.flatnonzero(mask)).take(nearest), distance


def pick(volume: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """At each place, the value in that place's layer."""
    return volume.take(layer * np.intp(layer.size) + np.arange(layer.size).reshape(layer.shape))


def running(extreme: np.ufunc, volume: np.ndarray) -> np.ndarray:
    """`extreme.accumulate` along the first axis. NumPy's own goes pixel by pixel, and is slow."""
    out = volume.copy()
    for before, plane in pairwise(out):
        extreme(before, plane, out=plane)
    return out


def neighbour_pairs(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of every link between four-neighbours: those down, then those across."""
    return (
        np.concatenate([image[:-1].ravel(), image[:, :-1].ravel()]),
        np.concatenate([image[1:].ravel(), image[:, 1:].ravel()]),
    )


def square(radius: int) -> np.ndarray:
    return np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)


def blurred(image: np.ndarray, sigma: float, out: np.ndarray | None = None) -> np.ndarray:
    side = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(image, (side, side), sigma, out) if side > 1 else image


def rises(image: np.ndarray) -> list[np.ndarray]:
    """From each pixel to the one below, and to the one on its right. The last of each is 0."""
    down, across = np.empty(image.shape, image.dtype), np.empty(image.shape, image.dtype)
    np.subtract(image[1:], image[:-1], down[:-1])
    np.subtract(image.ravel()[1:], image.ravel()[:-1], across.ravel()[:-1])
    down[-1] = across[:, -1] = 0
    return [down, across]


def magnitude(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """np.hypot is slower, and the last bit of OpenCV's own differs from run to run."""
    return np.sqrt(first * first + second * second)


def quantile(values: np.ndarray, share: float) -> Any:
    """`np.quantile` along the last axis, in a quarter of the time and with less of the GIL."""
    ordered = np.sort(values)
    if not ordered.size or np.isnan(ordered[..., -1]).any():
        return np.quantile(values, share, -1)
    place, part = divmod(share * (ordered.shape[-1] - 1), 1)
    low, high = ordered[..., int(place)], ordered[..., int(place) + (part > 0)]
    return low + part * (high - low)


def median(values: np.ndarray) -> Any:
    """The same for `np.median`."""
    return quantile(values, 0.5) if values.size else np.median(values)


def weighted_quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """The least value at or below which lies this share of the weight. NumPy's own is slow."""
    order = values.argsort()
    totals = weights[order].cumsum(dtype=float)
    return float(values[order[totals.searchsorted(share * totals[-1])]])


def fourth_power(value: Any) -> Any:
    """Many times faster than `** 4`, for a map as for a number."""
    return (value * value) * (value * value)
