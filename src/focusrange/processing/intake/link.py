"""How one frame lies on another, and how bright it is."""

from dataclasses import dataclass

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
    def moves(self) -> bool:
        return self.flow is not None or not np.array_equal(self.warp, np.eye(3))

    def mesh(self, shape: tuple[int, ...]) -> np.ndarray:
        """(rows, columns, 3): at each node, the column and row in the second frame, and the gain.
        `shape` is that of the frames."""
        fields = [field for field in (self.flow, self.shading) if field is not None]
        mesh = nodes(shape, fields[0].shape if fields else (2, 2)) @ self.warp.T
        mesh[..., 2] = self.gain if self.shading is None else self.gain * self.shading
        if self.flow is not None:
            mesh[..., :2] += self.flow
        return mesh


SAME = Link(np.eye(3), 1.0)


def nodes(shape: tuple[int, ...], counts: tuple[int, ...]) -> np.ndarray:
    """(rows, columns, 3): the (column, row, 1) of a grid from corner to corner of a picture."""
    rows, columns = (np.linspace(-0.5, shape[axis] - 0.5, counts[axis]) for axis in (0, 1))
    return np.stack(np.broadcast_arrays(columns, rows[:, None], 1.0), -1)
