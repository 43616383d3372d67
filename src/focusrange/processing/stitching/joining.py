"""Segments that run on from one tile into the next.

Two are the same where, within the tiles' overlap, one lies mostly inside the other. They are joined
in order of the area that they share. A join is refused if it would unite two segments that meet in
any one tile: that tile saw an outline which another, with less of the object in view, missed.
But a shard of an object that another tile saw whole is joined to it all the same.
"""

from collections.abc import Sequence

import numpy as np

from focusrange.processing.imaging.threads import threaded
from focusrange.processing.stitching.tile import Pair, Tile, neighbours, overlap

MOST_SAMPLES = 100_000  # of one overlap
SHARD = 0.3  # of the area of the object that it lies in


def joined_labels(
    tiles: Sequence[Tile], corners: np.ndarray, shape: tuple[int, int]
) -> tuple[list[np.ndarray], set[int]]:
    """For each tile, a table from its labels to those of the whole, which count from 1. And the
    labels of the whole that were a support over most of their area."""
    contacts = list(threaded(lambda tile: _contacts(tile.read().segments), tiles))
    starts = np.cumsum([0, *(count for count, _ in contacts)])
    sizes, kinds = np.zeros(starts[-1]), np.full(starts[-1], "", object)
    for start, tile in zip(starts, tiles, strict=False):
        for segment in tile.read().objects:
            sizes[start + segment.label], kinds[start + segment.label] = (
                segment.area_px,
                segment.kind,
            )

    def shared(pair: Pair) -> np.ndarray:
        """Rows of an area and the two segments that share it."""
        boxes = overlap(shape, corners[pair[1]] - corners[pair[0]])
        assert boxes
        maps = [tiles[index].read().segments[box] for index, box in zip(pair, boxes, strict=True)]
        stride = 1 + int((maps[0].size / MOST_SAMPLES) ** 0.5)
        first, second = (labels[::stride, ::stride].ravel().astype(np.int64) for labels in maps)
        codes, areas = np.unique(first << 32 | second, return_counts=True)
        one, other = codes >> 32, codes & 0xFFFFFFFF
        mostly = 2 * areas > np.minimum(np.bincount(first)[one], np.bincount(second)[other])
        return np.array([areas * stride**2, one + starts[pair[0]], other + starts[pair[1]]]).T[
            mostly
        ]

    candidates = np.vstack(
        [np.zeros((0, 3), int), *threaded(shared, neighbours(corners, shape, 1))]
    )
    parent = list(range(starts[-1]))
    apart: list[set[int]] = [set() for _ in parent]
    for start, (_, pairs) in zip(starts, contacts, strict=False):
        for one, other in (pairs + start).tolist():
            apart[one].add(other)
            apart[other].add(one)

    def root(node: int) -> int:
        while parent[node] != node:
            parent[node] = node = parent[parent[node]]
        return node

    for _, one, other in candidates[np.argsort(-candidates[:, 0], kind="stable")].tolist():
        large, small = sorted((root(one), root(other)), key=lambda node: -len(apart[node]))
        piece, whole = sorted((one, other), key=lambda node: sizes[node])
        is_shard = kinds[piece] == kinds[whole] == "object" and sizes[piece] < SHARD * sizes[whole]
        if large != small and (is_shard or all(root(node) != large for node in apart[small])):
            parent[small] = large
            apart[large] |= apart[small]
    labels = 1 + np.unique([root(node) for node in range(len(parent))], return_inverse=True)[1]
    mostly_support = np.bincount(labels, sizes * np.where(kinds == "support", 1, -1)) > 0
    return np.split(labels, starts[1:-1]), {*np.flatnonzero(mostly_support).tolist()}


def _contacts(segments: np.ndarray) -> tuple[int, np.ndarray]:
    """One more than the highest label, and the pairs of labels that meet."""
    codes = []
    for one, other in ((segments[1:], segments[:-1]), (segments[:, 1:], segments[:, :-1])):
        meet = one != other
        codes.append(one[meet].astype(np.int64) << 32 | other[meet])
    unique = np.unique(np.concatenate(codes))
    return int(segments.max()) + 1, np.column_stack([unique >> 32, unique & 0xFFFFFFFF])
