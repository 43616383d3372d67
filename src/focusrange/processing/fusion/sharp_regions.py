"""Where a frame's finest band is worth working out.

That band is three quarters of the work, and in a long stack most of each frame is too blurred to
add to it. It is taken where the depth map or the first pass says that the frame may be sharp.
Of the rest of the frame, a copy at half the size is enough.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from focusrange.processing.fusion.bands import blocks, halved_box
from focusrange.processing.fusion.parameters import FUSION
from focusrange.processing.fusion.placing import Piece, Placing
from focusrange.processing.imaging.grids import square
from focusrange.processing.imaging.labels import Slices, grown
from focusrange.processing.intake.chain import Chain
from focusrange.processing.intake.registration.resampling import valid_box

TILE = 128, 64  # rows and columns
BLOCK = 256, 1536  # at most: whole tiles, which are blended together in the processor's cache
MARGIN = 8  # pixels around a box, that its band and the band's energy draw on
CELL = 16  # pixels, on which the depth's range is kept
MOST = 0.7  # of a block's tiles. With any more, it is faster to take them all


@dataclass(frozen=True)
class FrameParts:
    """What the picture needs of a frame."""

    index: int
    focus: float
    seen: np.ndarray
    """Its valid box."""
    pieces: dict[int, list[tuple[Slices, Piece]]]
    """By each block's number, the boxes that may be sharp, each with a piece that holds it and its
    margin. A box that fills its block has twice the margin, for the next band's sake."""
    halves: dict[int, Piece]
    """For each block that is not filled, all of it and twice the margin, at half the size."""

    @cached_property
    def bytes(self) -> int:
        sharp = (piece for block in self.pieces.values() for _, piece in block)
        return sum(piece.source.nbytes for piece in (*sharp, *self.halves.values()))


def finest_blocks(shape: tuple[int, ...]) -> list[Slices]:
    """At least two across, and alike, so that a small picture too keeps the cores evenly busy."""
    across = max(math.ceil(shape[-1] / BLOCK[1]), 2)
    return blocks(shape, (BLOCK[0], TILE[1] * math.ceil(shape[-1] / (across * TILE[1]))))


class SharpRegions:
    def __init__(self, depth: np.ndarray, focus: dict[int, float], chain: Chain) -> None:
        """Depth and focus are in pixels of blur."""
        self._focus, self._chain, self._shape = focus, chain, depth.shape
        self.blocks = finest_blocks(depth.shape)
        every, reach = CELL // 4, square(4 + FUSION.beyond // 4)
        coarse = np.ascontiguousarray(depth[::every, ::every])
        self._nearest, self._farthest = (
            one(coarse, reach)[::4, ::4] for one in (cv2.erode, cv2.dilate)
        )
        self._reach = max(FUSION.sharp_blur, 0.6 * np.diff(sorted(focus.values())).max())

    def parts(self, index: int, frame: Placing) -> FrameParts:
        boxes = self.boxes(index)

        def piece(box: Slices, block: Slices) -> tuple[Slices, Piece]:
            return box, frame.piece(grown(box, MARGIN * (1 + (box == block)), self._shape))

        pieces = {n: [piece(box, self.blocks[n]) for box in own] for n, own in enumerate(boxes)}
        unfilled = {n: block for n, block in enumerate(self.blocks) if boxes[n] != [block]}
        half = frame.halved() if unfilled else frame
        halves = {
            n: half.piece(halved_box(grown(block, 2 * MARGIN, self._shape)))
            for n, block in unfilled.items()
        }
        seen = valid_box(self._chain.links[index], self._shape)
        return FrameParts(index, self._focus[index], seen, pieces, halves)

    def boxes(self, index: int) -> list[list[Slices]]:
        """For each block, runs of its tiles, or else itself."""
        if not self._chain.sharp:
            return [[block] for block in self.blocks]
        focus = self._focus[index]
        near = (self._nearest < focus + self._reach) & (self._farthest > focus - self._reach)
        tiles = self._any(near, CELL) | self._any(self._chain.sharp[index], self._chain.cell_px)
        return [_runs(tiles, block) for block in self.blocks]

    def _any(self, cells: np.ndarray, size: int) -> np.ndarray:
        """For each tile, whether it touches one of the cells, which are `size` pixels wide."""
        sums = cv2.integral(cells.view(np.uint8))
        for axis, (side, step) in enumerate(zip(self._shape, TILE, strict=True)):
            starts = np.arange(0, side, step)
            ends = starts // size, -(-(starts + step) // size)
            first, last = (sums.take(end, axis, mode="clip") for end in ends)
            sums = last - first
        return sums > 0


def _runs(tiles: np.ndarray, block: Slices) -> list[Slices]:
    (rows, columns), (tall, wide) = block, TILE
    own = tiles[rows.start // tall : -(-rows.stop // tall), columns.start // wide :]
    own = own[:, : -(-(columns.stop - columns.start) // wide)]
    if np.count_nonzero(own) > MOST * own.size:
        return [block]
    ends = np.argwhere(np.diff(own, prepend=False, append=False)) * TILE
    ends += rows.start, columns.start
    return [
        np.s_[top : min(top + tall, rows.stop), left : min(right, columns.stop)]
        for top, left, _, right in ends.reshape(-1, 4).tolist()
    ]
