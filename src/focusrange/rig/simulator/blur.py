"""Disc blur of any radius, at a cost that does not grow with it."""

from functools import lru_cache

import cv2
import numpy as np

WIDEST_KERNEL_PX = 3.5
"""A wider disc is applied to a smaller copy of the image."""


class Blurrable:
    """An image that is blurred again and again, and so keeps its smaller copies."""

    def __init__(self, image: np.ndarray) -> None:
        self._pyramid = [image]

    def blurred(self, radius_px: float) -> np.ndarray:
        """Its edges are mirrored."""
        level = 0
        while radius_px > WIDEST_KERNEL_PX * 2**level and min(self._level(level).shape[:2]) > 4:
            level += 1
        scale = 2**level
        # Shrinking and enlarging blur too. A disc's variance is a quarter of its radius squared.
        resampling_variance = (scale**2 - 1) / 12 + scale**2 / 6 if level else 0
        radius = np.sqrt(max(radius_px**2 - 4 * resampling_variance, 0)) / scale
        kernel = disc(round(min(float(radius), WIDEST_KERNEL_PX), 2))
        image = cv2.filter2D(self._level(level), -1, kernel, borderType=cv2.BORDER_REFLECT)
        if level:
            rows, columns = self._pyramid[0].shape[:2]
            image = cv2.resize(image, None, fx=scale, fy=scale)[:rows, :columns]
        return image

    def _level(self, level: int) -> np.ndarray:
        while len(self._pyramid) <= level:
            last = self._pyramid[-1]
            odd_rows, odd_columns = last.shape[0] % 2, last.shape[1] % 2
            even = cv2.copyMakeBorder(last, 0, odd_rows, 0, odd_columns, cv2.BORDER_REFLECT)
            self._pyramid.append(cv2.resize(even, None, None, 0.5, 0.5, cv2.INTER_AREA))
        return self._pyramid[level]


@lru_cache(maxsize=512)
def disc(radius_px: float) -> np.ndarray:
    """The mean of cubic interpolation over a disc.

    Unlike a drawn circle it has the right variance even when smaller than a pixel, so sharpness
    peaks exactly at the true focus.
    """
    index = np.arange(512) + 0.5
    points = radius_px * np.sqrt(index / 512) * np.exp(2.399963j * index)  # a sunflower spiral
    reach = int(radius_px + 2)
    taps = np.arange(-reach, reach + 1)
    kernel = _cubic(taps - points.imag[:, None]).T @ _cubic(taps - points.real[:, None])
    kernel += kernel[::-1, ::-1].copy()
    return (kernel / kernel.sum()).astype(np.float32)


def _cubic(offset: np.ndarray) -> np.ndarray:
    """Keys' kernel, which reproduces quadratics."""
    x = np.minimum(abs(offset), 2)
    return np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)
