"""The blend: in each band and place, the detail of the frames that have most of it.

A frame's weight is (amplitude + softness × noise) ** 16. So frames whose detail differs by noise
alone are averaged, and one that has clearly more takes all. The depth map only breaks ties: a frame
far from it loses a little of that sum. Frames are added a few at a time, and none is kept.
"""

from collections import deque
from collections.abc import Iterable
from functools import partial

import numpy as np

from focusrange.processing.fusion.bands import (
    blocks,
    expand_row,
    halved_box,
    split_each,
    within,
)
from focusrange.processing.fusion.composite import Composite, Take
from focusrange.processing.fusion.energy import mixed_energy
from focusrange.processing.fusion.noise import BandNoise
from focusrange.processing.fusion.parameters import FUSION
from focusrange.processing.fusion.placing import Piece
from focusrange.processing.fusion.sharp_regions import MARGIN, FrameParts, finest_blocks
from focusrange.processing.imaging.compiled import Map, Maps, kernel, scratch
from focusrange.processing.imaging.grids import fourth_power
from focusrange.processing.imaging.labels import Slices, grown
from focusrange.processing.imaging.threads import in_parallel

HIGHEST_SCORE = 1000.0  # its sixteenth power must fit in float32
LEAST_WEIGHT = 1e-32  # for a place that no frame saw
COARSE_BLOCK, COLLAPSED_ROWS = (192, 1024), 256  # what one core takes at a time


class Blend:
    def __init__(
        self, depth: np.ndarray, channels: int, shares: tuple[float, ...], noise: BandNoise
    ) -> None:
        """`depth` is in pixels of blur, and `shares` make grey of the channels."""
        self._shares, self._noise = shares, noise
        self._sums, self._weights, self._spans = [], [], []
        span = depth, depth
        for _ in noise.bands:
            self._sums.append(np.zeros((channels, *span[0].shape), np.float32))
            coarser = np.empty((2, *((side + 1) // 2 for side in span[0].shape)), np.float32)
            _halve_span(*span, coarser)
            span = coarser[0], coarser[1]
            self._spans.append(coarser)
            self._weights.append(np.zeros(span[0].shape, np.float32))
        self._rest = np.zeros((channels, *span[0].shape), np.float32)

    def add(self, frames: list[FrameParts], composite: Composite) -> None:
        """Each block takes the frames in turn, so the order of its sums never changes.
        The composite takes its pixels on the way. The frames' pieces are used up."""
        finest = finest_blocks(self._sums[0].shape)

        def add_finest(number: int) -> list[np.ndarray]:
            block, take = finest[number], composite.block(finest[number])
            own, outer = map(halved_box, (block, grown(block, 2 * MARGIN, composite.seen.shape)))
            halves = (self._add_pieces(frame, number, take) for frame in frames)
            return self._add_each(1, frames, halves, outer, own)

        def add_coarse(level: int, sources: list[np.ndarray], own: Slices) -> list[np.ndarray]:
            outer = grown(own, MARGIN, sources[0].shape)
            parts = (np.ascontiguousarray(source[:, *outer]) for source in sources)
            return self._add_each(level, frames, parts, outer, own)

        boxes, rests = [*map(halved_box, finest)], in_parallel(add_finest, range(len(finest)))
        for level in range(2, len(self._sums)):
            shape = self._sums[level].shape
            by_frame = [deque(own) for own in zip(*rests, strict=True)]
            rests.clear()
            sources = in_parallel(partial(_joined, shape, boxes), by_frame)
            boxes = blocks(shape, COARSE_BLOCK)
            rests = in_parallel(partial(add_coarse, level, sources), boxes)

    def finish(self) -> np.ndarray:
        """float32 (channels, rows, columns). No frame can be added after this."""
        rest, self._spans = self._rest / (self._weights[-1] + LEAST_WEIGHT), []
        while self._sums:
            sums, weights = self._sums.pop(), self._weights.pop()
            collapse = partial(_collapse, sums, weights, rest)
            in_parallel(collapse, range(0, sums.shape[1], COLLAPSED_ROWS))
            rest = sums
        return rest

    def _add_pieces(self, frame: FrameParts, block: int, take: Take) -> np.ndarray:
        """Add a frame's finest band in a block. Its rest is returned, with a margin."""

        def add(box: Slices, piece: Piece) -> np.ndarray:
            planes = piece.planes()
            take(frame.index, frame.seen, planes, piece.box, box)
            return self._add(0, frame, planes, piece.box, box)

        pieces, half = frame.pieces.pop(block), frame.halves.pop(block, None)
        if half is None:
            return add(*pieces[0])
        rest, held = half.planes(), half.box
        for box, piece in pieces:
            rest[:, *within(halved_box(box), held)] = _own_rest(add(box, piece), piece.box, box)
        return rest

    def _add_each(
        self,
        level: int,
        frames: list[FrameParts],
        planes: Iterable[np.ndarray],
        outer: Slices,
        box: Slices,
    ) -> list[np.ndarray]:
        """`_add` for each frame, with only the box's own rests."""
        return [
            _own_rest(self._add(level, *given, outer, box), outer, box)
            for given in zip(frames, planes, strict=True)
        ]

    def _add(
        self, level: int, frame: FrameParts, planes: np.ndarray, outer: Slices, box: Slices
    ) -> np.ndarray:
        """Add the band of a box, from planes that hold the `outer` one. Their rest is returned."""
        kind, least = min(level, 2), self._noise.span / (2 * HIGHEST_SCORE)
        softness = max(FUSION.softness[kind] * self._noise.bands[level], least)
        rules = frame.focus, FUSION.tolerance * 2**level, softness, FUSION.depth_penalty[kind]
        # A cell of the coarser grid counts if the frame saw all of it.
        (left, top, right, bottom), scale = frame.seen.tolist(), 2 << level
        _, rows, columns = self._sums[0].shape
        seen = (
            *(side // scale + 1 if side > 0 else 0 for side in (left, top)),
            *(
                side // scale + (side >= end - 1)
                for side, end in ((right, columns), (bottom, rows))
            ),
        )
        bands, rests = split_each(planes)
        weights = mixed_energy(bands, self._shares)
        corner, part = (
            (outer[0].start, outer[1].start),
            (box[0].start, box[0].stop, box[1].start, box[1].stop),
        )
        totals = self._sums[level], self._weights[level]
        _add_band(bands, weights, corner, part, self._spans[level], rules, seen, *totals)
        if level == len(self._sums) - 1:
            own = within(halved_box(box), halved_box(outer))
            self._rest[:, *halved_box(box)] += weights[own] * rests[:, *own]
        return rests


def _own_rest(rests: np.ndarray, outer: Slices, box: Slices) -> np.ndarray:
    """A box's share of the `outer` one's rests."""
    return rests[:, *within(halved_box(box), halved_box(outer))]


def _joined(shape: tuple[int, ...], boxes: list[Slices], rests: deque[np.ndarray]) -> np.ndarray:
    """The rests of some boxes, on the whole of their coarser grid. Each is let go in turn."""
    whole = np.empty(shape, np.float32)
    for box in boxes:
        whole[:, *halved_box(box)] = rests.popleft()
    return whole


@kernel
def _halve_span(nearest: Map, farthest: Map, out: Maps) -> None:
    """The least and the greatest depth around each pixel of the next coarser grid."""
    last, width = len(nearest) - 1, nearest.shape[1]
    near, far = scratch(width + 2, np.float32), scratch(width + 2, np.float32)
    for row in range(out.shape[1]):
        a, b, c = max(2 * row - 1, 0), 2 * row, min(2 * row + 1, last)
        for x in range(width):
            near[x + 1] = min(min(nearest[a, x], nearest[b, x]), nearest[c, x])
            far[x + 1] = max(max(farthest[a, x], farthest[b, x]), farthest[c, x])
        near[0], far[0], near[width + 1], far[width + 1] = near[1], far[1], near[width], far[width]
        for x in range(out.shape[2]):
            out[0, row, x] = min(min(near[2 * x], near[2 * x + 1]), near[2 * x + 2])
            out[1, row, x] = max(max(far[2 * x], far[2 * x + 1]), far[2 * x + 2])


@kernel
def _add_band(
    bands: Maps,
    energies: Map,
    corner: tuple[int, int],
    part: tuple[int, int, int, int],
    span: Maps,
    rules: tuple[float, float, float, float],
    seen: tuple[int, int, int, int],
    sums: Maps,
    total: Map,
) -> None:
    """Turn energies into weights, in place, and add to `sums` and `total`.

    The bands start at `corner`, and `part` is the rows and columns to add. Weights are zero outside
    `seen`, which is on the coarser grid. Their scale keeps the sixteenth power within float32.
    """
    (top, bottom, left, right), (focus, tolerance, softness, penalty) = part, rules
    count, there, here = (right - left + 1) // 2, left // 2, (left - corner[1]) // 2
    wide = scratch(2 * count, np.float32)
    for row in range(top // 2, (bottom + 1) // 2):
        weights = energies[row - corner[0] // 2]
        first, stop = seen[0] - there, seen[2] - there if seen[1] <= row < seen[3] else -count
        for n in range(count):
            x = there + n
            blur = min(abs(span[0, row, x] - focus), abs(span[1, row, x] - focus)) / tolerance
            score = min(1.0 + np.sqrt(abs(weights[here + n])) / softness, HIGHEST_SCORE)
            score *= 0.03 * (1.0 - penalty * blur * blur / (1.0 + blur * blur))
            inside = (np.int32(first) <= np.int32(n)) & (np.int32(n) < np.int32(stop))
            weight = fourth_power(fourth_power(score)) if inside else 0.0
            weights[here + n] = wide[2 * n] = wide[2 * n + 1] = weight
            total[row, x] += weight
        for k in range(len(sums)):
            for y in range(2 * row, min(2 * row + 2, bottom)):
                band, out = bands[k, y - corner[0], 2 * here :], sums[k, y, left:]
                for n in range(right - left):
                    out[n] += wide[n] * band[n]


@kernel
def _collapse(sums: Maps, weights: Map, rest: Maps, top: int) -> None:
    """Turn some rows of a level's sums into the picture on its grid, in place."""
    width = sums.shape[2]
    line, large = scratch(width + 4, np.float32), scratch(width + 1, np.float32)
    total = scratch(width + 1, np.float32)
    for row in range(top, min(top + COLLAPSED_ROWS, sums.shape[1])):
        for x in range(weights.shape[1]):
            total[2 * x] = total[2 * x + 1] = weights[row // 2, x] + LEAST_WEIGHT
        for k in range(len(sums)):
            expand_row(rest[k], row, line, large)
            for x in range(width):
                sums[k, row, x] = sums[k, row, x] / total[x] + large[x]
