"""The sites on both sides of a depth map's steps, as a list: outlines are a small part of it."""

import cv2
import numpy as np

from focusrange.processing.default.patches import CUT
from focusrange.processing.imaging.regions import across_steps

CELL = 4  # sites. Local means are taken on cells of this size


class Margin:
    def __init__(self, depth: np.ndarray, segments: np.ndarray, step: float, reach: float) -> None:
        rivals, distance = across_steps(depth, segments, step, CUT * step)
        self.sites = np.flatnonzero(distance < reach)
        self.size = len(self.sites)
        self.rivals = rivals.take(self.sites)
        """For each site, the nearest one on the other side."""
        self.distance = distance.take(self.sites)
        own, other = depth.take(self.sites), depth.take(self.rivals)
        self.is_near = own < other
        self.near_depth, self.far_depth = np.minimum(own, other), np.maximum(own, other)

        height, width = depth.shape
        rows, columns = np.divmod(self.sites, width)
        beside = np.array([[-1], [0], [1]])
        above_and_below = np.clip(rows + beside, 0, height - 1) * width
        self._around = above_and_below[:, None] + np.clip(columns + beside, 0, width - 1)
        place = np.full(depth.size, -1, np.int32)
        place[self.sites] = np.arange(self.size)
        self._neighbours = place.take(
            self._around[[2, 1, 2, 2, 0, 1, 0, 0], [1, 2, 2, 0, 1, 0, 0, 2]]
        )
        """Down, right, down right and down left, then their opposites, as places in the list.
        Outside it they are -1."""

        self._grid = -(-height // CELL), -(-width // CELL)
        self._cells = rows // CELL * self._grid[1] + columns // CELL
        inner = np.minimum(self.distance, 3) + np.float32(0.3)  # the rim may be on the wrong side
        sides = inner * self.is_near, inner * ~self.is_near
        self._sides = [(weight, self._sum(weight, 5) + 1e-6) for weight in sides]
        self._counts = {cells: self._sum(np.ones(self.size), cells) for cells in (3, 5)}

    def view(self, volume: np.ndarray, layer: np.ndarray) -> np.ndarray:
        """(3, 3, sites): each site's surroundings, in a layer of its own."""
        return volume.take(self._around + layer * volume[0].size)

    def smoothed(self, values: np.ndarray) -> np.ndarray:
        beside = self._neighbours[[0, 1, 4, 5]]
        around = np.where(beside < 0, values, values.take(beside))
        return 0.48 * values + 0.13 * around.sum(0)

    def close_mean(self, values: np.ndarray) -> np.ndarray:
        return self._sum(values, 3) / self._counts[3]

    def wide_mean(self, values: np.ndarray) -> np.ndarray:
        return self._sum(values, 5) / self._counts[5]

    def side_means(self, values: np.ndarray) -> list[np.ndarray]:
        """The wide means over the near side and over the far side."""
        return [self._sum(weight * values, 5) / total for weight, total in self._sides]

    def links(self) -> np.ndarray:
        """(sites, 8): each site's neighbours within the margin, or else the margin's size."""
        absent = (self._neighbours < 0) | (self._neighbours == np.arange(self.size))
        return np.where(absent, self.size, self._neighbours).T.astype(np.uint32, order="C")

    def held(self, cost: np.ndarray) -> np.ndarray:
        """The cost of each site's links to the outside, which hold it to its side."""
        outside = self._neighbours < 0
        return (cost * outside[:4] + cost * outside[4:]).sum(0)

    def _sum(self, values: np.ndarray, cells: int) -> np.ndarray:
        sums = np.bincount(self._cells, values, self._grid[0] * self._grid[1]).reshape(self._grid)
        sums = cv2.boxFilter(sums, -1, (cells, cells), normalize=False)
        return sums.astype(np.float32).take(self._cells)
