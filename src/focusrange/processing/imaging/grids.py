"""Small operations on maps, and between a grid and one that is coarser by a whole factor."""

import cv2
import numpy as np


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


def nearest_inside(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each place, the flat index of the nearest one in a mask, and its distance."""
    distance, nearest = cv2.distanceTransformWithLabels(
        (~mask).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.append(0, np.flatnonzero(mask)).astype(np.int32).take(nearest), distance


def pick(volume: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """At each place, the value in that place's layer."""
    return volume.take(layer * np.intp(layer.size) + np.arange(layer.size).reshape(layer.shape))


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
    down, across = np.zeros_like(image), np.zeros_like(image)
    np.subtract(image[1:], image[:-1], down[:-1])
    np.subtract(image[:, 1:], image[:, :-1], across[:, :-1])
    return [down, across]


def magnitude(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """np.hypot is slower, and the last bit of OpenCV's own differs from run to run."""
    return np.sqrt(first * first + second * second)
