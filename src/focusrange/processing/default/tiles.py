"""The layers cut into tiles, so that memory does not grow with the picture."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, product
from threading import Semaphore

import cv2
import numpy as np

from focusrange.processing.imaging.grids import blurred, enlarge, square
from focusrange.processing.imaging.threads import CORES, threaded
from focusrange.processing.intake.layers import Box, Layers
from focusrange.processing.intake.sampling import pools

MOST_VOXELS, LONGEST_SIDE, SHORTEST_SIDE = 6_500_000, 640, 160
MARGIN = 20  # pixels on each side, which are solved and then dropped


@dataclass(frozen=True)
class Tile:
    """Part of every layer, in units of noise."""

    bands: tuple[np.ndarray, np.ndarray]
    """float32 (layers, rows + 2, columns + 2), with a mirrored rim: fine, then coarse."""
    usable: np.ndarray
    """uint8 (layers, rows, columns): 0 where a layer is clipped, or did not see the place."""
    focus: np.ndarray
    chroma: Callable[[int], np.ndarray]
    """Gives a layer's as float32 (2 or 0, rows, columns), at half the size."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.usable.shape[1], self.usable.shape[2]

    def full_chroma(self, layer: int) -> np.ndarray:
        planes = [enlarge(plane, 2, self.shape, smooth=True) for plane in self.chroma(layer)]
        return np.array(planes, np.float32).reshape(-1, *self.shape)

    def pooled(self, span: float) -> "Tile":
        """With the layers within `span` of each other averaged, and the noise at 1 again."""
        groups = pools(self.focus, span)
        if len(groups) == len(self.focus):
            return self
        gain = math.sqrt(len(self.focus) / len(groups))

        def pool(band: np.ndarray) -> np.ndarray:
            out = np.empty((len(groups), *band.shape[1:]), np.float32)
            for group, total in zip(groups, out, strict=True):
                share, first, *others = gain / len(band[group]), *band[group]
                cv2.addWeighted(
                    first, share, others[0] if others else first, share * bool(others), 0, total
                )
                for other in others[1:]:
                    cv2.scaleAdd(other, share, total, total)
            return out

        def chroma(layer: int) -> np.ndarray:
            members = range(len(self.focus))[groups[layer]]
            return np.sum([*map(self.chroma, members)], 0) * np.float32(gain / len(members))

        usable = np.stack([self.usable[group].min(0) for group in groups])
        focus = np.array([self.focus[group].mean() for group in groups])
        return Tile((pool(self.bands[0]), pool(self.bands[1])), usable, focus, chroma)


def cut_tile(layers: Layers, box: Box, sigmas_px: list[float]) -> Tile:
    """The box starts on an even row and column, as the chroma's pixels do."""
    rows, columns = (side.stop - side.start for side in box)
    fine, coarse = (np.empty((len(layers), rows + 2, columns + 2), np.float32) for _ in range(2))
    usable = np.zeros((len(layers), rows, columns), np.uint8)
    corner = [box[1].start, box[0].start] * 2
    for k, (left, top, right, bottom) in enumerate(layers.valid_boxes - corner):
        image = layers.image(k, box)
        cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_REFLECT_101, fine[k])
        blurred(fine[k], sigmas_px[1], coarse[k])
        blurred(fine[k], sigmas_px[0], fine[k])
        usable[k, max(top, 0) : max(bottom + 1, 0), max(left, 0) : max(right + 1, 0)] = 1
        if image.max() >= layers.clip_levels[k]:
            # A clipped highlight swells with blur but keeps a sharp rim, which passes for focus.
            clipped = (image >= np.float32(layers.clip_levels[k])).view(np.uint8)
            usable[k] &= ~cv2.dilate(clipped, square(1))
    usable[:, [0, -1]] = usable[:, :, [0, -1]] = 0  # the mirror would fake their detail

    def chroma(layer: int) -> np.ndarray:
        return layers.chroma(layer, box)

    return Tile((fine, coarse), usable, layers.focus, chroma)


def by_tiles(layers: Layers, solve: Callable[[Box], list[np.ndarray]]) -> list[np.ndarray]:
    """Whole maps from those that `solve` gives for each box. Their last axes are the box's."""
    side = np.clip(math.sqrt(MOST_VOXELS / len(layers)), SHORTEST_SIDE, LONGEST_SIDE)
    if layers.volume.room < layers.shape[0]:
        side = min(side, layers.volume.room - 2 * MARGIN - 2)
    spans = [
        [*pairwise([*(2 * (length * n // count // 2) for n in range(count)), length])]
        for length in layers.shape
        for count in [math.ceil(length / side)]
    ]

    cores = Semaphore(CORES)

    def solve_within(ends: tuple[tuple[int, int], ...]) -> list[np.ndarray]:
        rows, columns = (
            slice(max(start - MARGIN, 0), min(stop + MARGIN, length))
            for (start, stop), length in zip(ends, layers.shape, strict=True)
        )
        (top, bottom), (left, right) = ends
        inner = np.s_[
            ...,
            top - rows.start : bottom - rows.start,
            left - columns.start : right - columns.start,
        ]
        with cores:  # a tile that waits for a core must not hold its memory meanwhile
            return [part[inner] for part in solve((rows, columns))]

    maps: list[np.ndarray] = []
    waiting, volume = spans[0], layers.volume
    while waiting:
        top = max(waiting[0][0] - MARGIN, 0)
        held = [
            rows for rows in waiting if min(rows[1] + MARGIN, layers.shape[0]) <= top + volume.room
        ]
        volume.hold(slice(top, min(held[-1][1] + MARGIN, layers.shape[0])))
        tiles, waiting = list(product(held, spans[1])), waiting[len(held) :]
        for (rows, columns), parts in zip(tiles, threaded(solve_within, tiles), strict=True):
            maps = maps or [np.empty((*p.shape[:-2], *layers.shape), p.dtype) for p in parts]
            for whole, part in zip(maps, parts, strict=True):
                whole[..., slice(*rows), slice(*columns)] = part
    return maps
