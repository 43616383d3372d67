"""Where a frame's finest band is worth working out.

That band is three quarters of the work, and in a long stack most of each frame is too blurred to
add to it. It is taken where the depth map or the first pass says that the frame may be sharp.
"""

import cv2
import numpy as np

from focusrange.processing.fusion.outlines import BEYOND_PX
from focusrange.processing.fusion.placing import Box
from focusrange.processing.imaging.grids import square
from focusrange.processing.intake.chain import Chain

TILE = 128, 64  # rows and columns
BLOCK = 16  # pixels, on which the depth's range is kept
SHARP_PX = 3.0  # of blur, within which a frame has something to add, if only its noise to average
MOST = 0.7  # of the tiles. With any more, it is faster to take them all
WIDEST = 32  # tiles in a box, which then stays in the processor's cache


class Tiling:
    def __init__(self, depth: np.ndarray, focus: dict[int, float], chain: Chain) -> None:
        """Depth and focus are in pixels of blur."""
        self._focus, self._chain, self._shape = focus, chain, depth.shape
        self._starts = [
            np.arange(0, side, step) for side, step in zip(depth.shape, TILE, strict=True)
        ]
        every, reach = BLOCK // 4, square(4 + BEYOND_PX // 4)
        coarse = np.ascontiguousarray(depth[::every, ::every])
        self._nearest, self._farthest = (
            one(coarse, reach)[::4, ::4] for one in (cv2.erode, cv2.dilate)
        )
        self._reach = max(SHARP_PX, 0.6 * np.diff(sorted(focus.values())).max())

    def boxes(self, index: int) -> tuple[list[Box], bool]:
        """Runs of tiles, and whether they cover the whole picture."""
        focus = self._focus[index]
        near = (self._nearest < focus + self._reach) & (self._farthest > focus - self._reach)
        tiles = self._any(near, BLOCK)
        if self._chain.sharp:
            tiles |= self._any(self._chain.sharp[index], self._chain.cell_px)
        if whole := not self._chain.sharp or tiles.mean() > MOST:
            tiles[:] = True
        ends = np.argwhere(np.diff(tiles, prepend=False, append=False)).reshape(-1, 4).tolist()
        rows, columns = TILE
        return [
            np.s_[
                row * rows : min((row + 1) * rows, self._shape[0]),
                left * columns : min(min(left + WIDEST, stop) * columns, self._shape[1]),
            ]
            for row, start, _, stop in ends
            for left in range(start, stop, WIDEST)
        ], whole

    def _any(self, cells: np.ndarray, size: int) -> np.ndarray:
        """For each tile, whether it touches one of the cells, which are `size` pixels wide."""
        sums = cv2.integral(cells.view(np.uint8))
        for axis, (starts, step) in enumerate(zip(self._starts, TILE, strict=True)):
            stops = -(-(starts + step) // size)
            sums = sums.take(stops, axis, mode="clip") - sums.take(
                starts // size, axis, mode="clip"
            )
        return sums > 0
