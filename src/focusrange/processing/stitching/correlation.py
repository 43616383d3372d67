"""The normalised cross-correlation of two views, at each shift over all that they then share.

An overlap is narrow, so no part of it is given up as a margin for the search. The energies come
from summed-area tables (Padfield, IEEE Transactions on Image Processing 21, 2012).
"""

from typing import NamedTuple

import cv2
import numpy as np

LEAST_OVERLAP_PX = 8
LEAST_AREA_PX = 600  # in less, unrelated textures may correlate by chance
BORDER_PX = 3
WINDOW = (11, 11)


class Views(NamedTuple):
    """The detail of two tiles around their overlap: float32, and zero on average."""

    first: np.ndarray
    second: np.ndarray
    corner: np.ndarray
    """The second view's row and column on the first one's grid."""

    def correlations(self, radius_px: int) -> np.ndarray:
        """For each move of the second view within a radius. -inf where they share too little."""
        start, size = self.corner - radius_px, np.add(self.second.shape, 2 * radius_px)
        reach = np.zeros(size, np.float32)
        source, target = _shared(self.first, reach, start)
        target[:] = source
        products = cv2.matchTemplate(reach, self.second, cv2.TM_CCORR)
        corners = start[:, None] + np.arange(2 * radius_px + 1)
        energy, rows, columns = _energies(self.first, corners, self.second.shape)
        energy *= _energies(self.second, -corners, self.first.shape)[0]
        wide = np.minimum.outer(rows, columns) >= LEAST_OVERLAP_PX
        enough = wide & (np.outer(rows, columns) >= LEAST_AREA_PX)
        return np.where(enough, products / np.sqrt(np.maximum(energy, 1)), -np.inf)

    def inset(self) -> "Views":
        """Without the second view's border, where the filters had too little to go by."""
        top, left = np.clip((np.array(self.second.shape) - LEAST_OVERLAP_PX) // 2, 0, BORDER_PX)
        inner = self.second[top : -top or None, left : -left or None]
        return Views(self.first, inner, np.add(self.corner, (top, left)))

    def areas(self, move: np.ndarray) -> tuple[int, float]:
        """The pixels that the views share after a move, and how many of them carry the agreement.

        The latter is the effective sample size (Σp)² / Σp² of the local products p, less the share
        of plain edges, as the structure tensor tells it: any two smooth outlines look alike.
        """
        first, second = _shared(self.first, self.second, self.corner + move)
        products = np.maximum(cv2.blur(first * second, WINDOW), 0)
        (down, across), (other_down, other_across) = np.gradient(first), np.gradient(second)
        yy, xx, xy = (
            cv2.blur(one, WINDOW)
            for one in (
                down * other_down,
                across * other_across,
                down * other_across + across * other_down,
            )
        )
        total = np.maximum(xx + yy, 0)
        isotropic = np.maximum(total - cv2.magnitude(xx - yy, xy), 0).sum() / (total.sum() or 1)
        return first.size, float(isotropic * products.sum() ** 2 / ((products**2).sum() or 1))


def _shared(
    first: np.ndarray, second: np.ndarray, corner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    (top, left), (other_top, other_left) = np.maximum([corner, -corner], 0)
    first, second = first[top:, left:], second[other_top:, other_left:]
    rows, columns = np.minimum(first.shape, second.shape)
    return first[:rows, :columns], second[:rows, :columns]


def _energies(
    view: np.ndarray, corners: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A view's sum of squares under a box at each row and column, and the box's sides within it."""
    sums = cv2.integral(view * view, sdepth=cv2.CV_64F)
    (top, bottom), (left, right) = (
        np.clip([starts, starts + side], 0, limit)
        for starts, side, limit in zip(corners, shape, view.shape, strict=True)
    )
    bands = sums[bottom] - sums[top]
    return bands[:, right] - bands[:, left], bottom - top, right - left
