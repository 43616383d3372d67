"""What a lens and a camera do to a sharp scene."""

from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

Blur = Callable[[np.ndarray, float], np.ndarray]
"""Of a float32 picture, by a Gaussian sigma in pixels."""


def gaussian(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma) if sigma > 0.1 else picture


def disc(picture: np.ndarray, sigma: float) -> np.ndarray:
    radius = sigma / 0.54
    side = 2 * int(radius + 0.5) + 1
    y, x = (np.ogrid[: 8 * side, : 8 * side][axis] / 8 + 1 / 16 - side / 2 for axis in (0, 1))
    kernel = (np.hypot(x, y) <= max(radius, 0.2)).reshape(side, 8, side, 8).mean(axis=(1, 3))
    return cv2.filter2D(picture, -1, kernel / kernel.sum())


def quick(blur: Blur) -> Blur:
    """The same blur, with wide ones made on a reduced picture."""

    def reduced(picture: np.ndarray, sigma: float) -> np.ndarray:
        if sigma < 2.1 or min(picture.shape[:2]) < 8:
            return blur(picture, sigma)
        half = cv2.resize(picture, None, None, 0.5, 0.5, cv2.INTER_AREA)
        return cv2.resize(reduced(half, sigma / 2), picture.shape[1::-1])

    return reduced


def varying(blur: Blur, picture: np.ndarray, sigma: np.ndarray, ratio: float) -> np.ndarray:
    """Each pixel with its own sigma: a blend of exact blurs that lie about `ratio` apart."""
    low, high = float(sigma.min()), float(sigma.max())
    if high - low < 0.05:
        return blur(picture, low)
    count = int(np.ceil(np.log((high + 0.5) / (low + 0.5)) / np.log(ratio)))
    steps = (np.geomspace(low + 0.5, high + 0.5, count + 1) - 0.5).tolist()
    result = blur(picture, low)
    for below, above in pairwise(steps):
        share = ((sigma - below) / (above - below)).clip(0, 1)
        result = cv2.blendLinear(blur(picture, above), result, share, 1 - share)
    return result


def recorded(rng: Generator, picture: np.ndarray, noise: float, quality: int | None) -> np.ndarray:
    """A picture from 0 to 255 with grain, in 8 bits, and through JPEG if it has a quality."""
    grain = noise * rng.standard_normal(picture.shape[:2], np.float32)
    image = np.rint(picture + (grain if picture.ndim == 2 else grain[..., None]))
    image = image.clip(0, 255).astype(np.uint8)
    if quality is None:
        return image
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)
