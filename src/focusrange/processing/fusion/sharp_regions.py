"""Where a frame's finest band is worth working out.

That band is three quarters of the work, and in a long stack most of each frame is too blurred to
add to it. It is taken where the depth map or the first pass says that the frame may be sharp.
Of the rest of the frame, a copy at half the size is enough.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import cv2
import numpy as np

from focusrange.processing.fusion.bands import blocks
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
ARENA_BYTES = 33 * 2**20  # the allocator returns a block to the system from this size up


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
    halved: Placing | None
    """Unless every block is filled."""

    @cached_property
    def bytes(self) -> int:
        held = sum(piece.source.nbytes for block in self.pieces.values() for _, piece in block)
        return held + (self.halved.frame.nbytes if self.halved else 0)


def finest_blocks(shape: tuple[int, ...]) -> list[Slices]:
    """At least two across, and alike, so that a small picture too keeps the cores evenly busy."""
    across = max(math.ceil(shape[-1] / BLOCK[1]), 2)
    return blocks(shape, (BLOCK[0], TILE[1] * math.ceil(shape[-1] / (across * TILE[1]))))


class _Arena:
    """Holds the pieces of one row of blocks side by side. The system takes back only large blocks
    of memory, and gives these to the sums as the pieces are used up. On frames of 12 MP, that
    saves an eighth of the peak."""

    def __init__(self) -> None:
        self._free, self._lock = np.empty(0, np.uint8), Lock()

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        size = math.prod(shape) * dtype.itemsize
        with self._lock:
            if size > len(self._free):
                self._free = np.empty(max(size, ARENA_BYTES), np.uint8)
            own, self._free = self._free[:size], self._free[size + -size % 64 :]
        return own.view(dtype).reshape(shape)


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
        self.start_batch()

    def start_batch(self) -> None:
        """Let go of the arenas, so that each lasts only as long as its pieces."""
        self._arenas = {block[0].start: _Arena() for block in self.blocks}

    def parts(self, index: int, frame: Placing) -> FrameParts:
        boxes = self.boxes(index)

        def piece(box: Slices, block: Slices) -> tuple[Slices, Piece]:
            outer = grown(box, MARGIN * (1 + (box == block)), self._shape)
            if frame.frame.nbytes < ARENA_BYTES:  # its pieces reuse the earlier frames' memory
                return box, frame.piece(outer)
            return box, frame.piece(outer, self._arenas[block[0].start].empty)

        pieces = {n: [piece(box, self.blocks[n]) for box in own] for n, own in enumerate(boxes)}
        filled = boxes == [[block] for block in self.blocks]
        seen = valid_box(self._chain.links[index], self._shape)
        return FrameParts(
            index, self._focus[index], seen, pieces, None if filled else frame.halved()
        )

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
