"""How one frame lies on another, and how bright it is."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np


@dataclass(frozen=True)
class Link:
    """How a second frame relates to a first. Lengths are in frame pixels.

    `flow` and `shading` are smooth. Each is given on a coarse grid of nodes that runs from corner
    to corner of the first frame, and is bilinear between them.
    """

    warp: np.ndarray
    """3 × 3, affine: takes (column, row, 1) in the first frame to the same place in the second."""
    gain: float
    """The second frame times this is as bright as the first."""
    flow: np.ndarray | None = None
    """float32 (rows, columns, 2): the columns and rows to add to where `warp` leads."""
    shading: np.ndarray | None = None
    """float32 (rows, columns): a further gain, for light that changes across the picture."""

    @property
    def counts(self) -> tuple[int, ...]:
        """The rows and columns of nodes that `flow` and `shading` share."""
        field = self.shading if self.flow is None else self.flow
        return (2, 2) if field is None else field.shape[:2]

    def mesh(self, shape: tuple[int, ...], counts: tuple[int, ...] | None = None) -> np.ndarray:
        """(rows, columns, 3): at each node, the column and row in the second frame, and the gain.
        `shape` is that of the frames. A link with no fields can be given on any `counts`."""
        mesh = nodes(tuple(shape), counts or self.counts) @ self.warp.T
        mesh[..., 2] = self.gain if self.shading is None else self.gain * self.shading
        if self.flow is not None:
            mesh[..., :2] += self.flow
        return mesh

    def places(self, points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Where (points, 2) columns and rows of the first frame lie in the second."""
        places = points @ self.warp[:2, :2].T + self.warp[:2, 2]
        return places if self.flow is None else places + field_at(self.flow, points, shape)

    def then(self, onward: "Link") -> "Link":
        """This and `reversed` are for links with neither flow nor shading."""
        return Link(onward.warp @ self.warp, self.gain * onward.gain)

    def reversed(self) -> "Link":
        return Link(np.linalg.inv(self.warp), 1 / self.gain)


SAME = Link(np.eye(3), 1.0)


@lru_cache(64)
def nodes(shape: tuple[int, ...], counts: tuple[int, ...]) -> np.ndarray:
    """(rows, columns, 3): the (column, row, 1) of a grid from corner to corner of a picture."""
    grid = np.ones((counts[0], counts[1], 3))
    grid[..., 0] = np.arange(counts[1]) * (shape[1] / (counts[1] - 1)) - 0.5
    grid[..., 1] = np.arange(counts[0])[:, None] * (shape[0] / (counts[0] - 1)) - 0.5
    grid.flags.writeable = False
    return grid


def field_at(field: np.ndarray, points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The values at (points, 2) columns and rows, of a float32 field that is given on nodes."""
    scale = (field.shape[1] - 1) / shape[1], (field.shape[0] - 1) / shape[0]
    at = ((points + 0.5) * scale).astype(np.float32)[None]
    return cv2.remap(field, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
