"""The layers cut into chunks, so that memory does not grow with the picture."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from threading import Lock
from typing import Annotated

import cv2
import numpy as np

from focusrange.processing.default.depth.overlaps import Overlap, overlaps_of
from focusrange.processing.imaging.compiled import Map, Vector, kernel
from focusrange.processing.imaging.grids import blurred, square
from focusrange.processing.imaging.labels import Slices, grown
from focusrange.processing.imaging.threads import CORES, in_parallel
from focusrange.processing.intake.layers import Layers
from focusrange.processing.intake.layers.sampling import pools

MOST_VOXELS, LONGEST_SIDE, SHORTEST_SIDE = 3_200_000, 560, 160
MARGIN = 20  # pixels on each side, which are solved and then dropped
ALIGNED = 8  # chunks start on a multiple of this, so that their rows fill whole vectors
CHUNKS_A_CORE = 4  # in a strip. With fewer, the cores wait too long for each other at its end

Chroma = Annotated[np.ndarray, np.float32, 4]
Usable = Annotated[np.ndarray, np.uint8, 3]


@dataclass(frozen=True)
class Chunk:
    """Part of every layer, in units of noise."""

    bands: tuple[np.ndarray, ...]
    """float32 (layers, rows + 2, columns + 2), with a mirrored rim: fine, then coarse."""
    usable: np.ndarray
    """uint8 (layers, rows, columns): 0 where a layer is clipped, or did not see the place."""
    focus: np.ndarray
    chroma: np.ndarray
    """float32 (layers, 2 or 0, rows, columns), at half the size."""
    sigmas_px: tuple[float, float]
    """Of the Gaussians that have smoothed the two bands."""

    @cached_property
    def gap(self) -> float:
        """The usual blur between two layers."""
        return float(np.median(np.diff(self.focus)))

    @property
    def shape(self) -> tuple[int, int]:
        return self.usable.shape[1], self.usable.shape[2]

    def fine_only(self) -> "Chunk":
        """Grey, and without the coarse band, so that their memory can go."""
        return replace(self, bands=self.bands[:1], chroma=self.chroma[:, :0].copy())

    def of_layers(self, run: slice) -> "Chunk":
        bands = tuple(band[run] for band in self.bands)
        return Chunk(bands, self.usable[run], self.focus[run], self.chroma[run], self.sigmas_px)

    def pooled(self, span: float) -> "Chunk":
        """With the layers within `span` of each other averaged, and the noise at 1 again."""
        groups = pools(self.focus, span)
        if len(groups) == len(self.focus):
            return self
        gain = math.sqrt(len(self.focus) / len(groups))

        def pool(volume: np.ndarray) -> np.ndarray:
            out = np.empty((len(groups), *volume.shape[1:]), np.float32)
            for group, total in zip(groups, out, strict=True):
                _scaled_mean(volume[group].reshape(len(volume[group]), -1), gain, total.ravel())
            return out

        usable = np.stack([self.usable[group].min(0) for group in groups])
        focus = np.array([self.focus[group].mean() for group in groups])
        bands = pool(self.bands[0]), pool(self.bands[1])
        return Chunk(bands, usable, focus, pool(self.chroma), self.sigmas_px)


@kernel
def _scaled_mean(planes: Map, gain: float, out: Vector) -> None:
    share = gain / np.float32(len(planes))
    for x in range(len(out)):
        out[x] = share * planes[0, x]
    for k in range(1, len(planes)):
        for x in range(len(out)):
            out[x] += share * planes[k, x]


def cut_chunk(layers: Layers, box: Slices, sigmas_px: list[float]) -> Chunk:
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
    return Chunk(
        (fine, coarse), usable, layers.focus, layers.chroma(box), (sigmas_px[0], sigmas_px[1])
    )


def by_chunks(
    layers: Layers,
    solve: Callable[[Slices], list[np.ndarray]],
    strides: Sequence[int],
    *,
    faded: Sequence[int] = (),
) -> list[np.ndarray]:
    """Whole maps from those that `solve` gives for each box. Their last axes are the box's.
    Of each map, every few pixels are kept, by its stride. `faded` has the indices of an
    `Overlap`'s maps."""
    side = np.clip(math.sqrt(MOST_VOXELS / len(layers)), SHORTEST_SIDE, LONGEST_SIDE)
    if layers.volume.room < layers.shape[0]:  # whole rows of chunks should fill the strip
        strip = layers.volume.room - 2 * MARGIN - ALIGNED
        side = min(side, strip / max(round(strip / side), 1))
    # The chunks of a very long stack are larger, and fewer of them run at once.
    at_once = max(2, round(CORES * min(MOST_VOXELS / (len(layers) * side**2), 1) ** 2))
    spans = [_spans(length, side) for length in layers.shape]
    maps: list[np.ndarray] = []
    placing = Lock()

    def solve_within(ends: tuple[tuple[int, int], ...]) -> list[Overlap]:
        box = slice(*ends[0]), slice(*ends[1])
        rows, columns = grown(box, MARGIN, layers.shape)
        parts = solve((rows, columns))
        with placing:
            for part, stride in zip(parts[len(maps) :], strides[len(maps) :], strict=True):
                shape = (-(-length // stride) for length in layers.shape)
                maps.append(np.empty((*part.shape[:-2], *shape), part.dtype))
        for whole, part, stride in zip(maps, parts, strides, strict=True):
            down, across = (slice(-(-start // stride), -(-stop // stride)) for start, stop in ends)
            top, left = down.start * stride - rows.start, across.start * stride - columns.start
            own = whole[..., down, across]
            own[:] = part[..., top::stride, left::stride][..., : own.shape[-2], : own.shape[-1]]
        return list(overlaps_of([parts[n] for n in faded], box, (rows, columns))) if faded else []

    waiting, volume, overlaps = spans[0], layers.volume, []
    most_rows = math.ceil(CHUNKS_A_CORE * CORES / len(spans[1])) if volume.on_demand else None
    while waiting:
        top = max(waiting[0][0] - MARGIN, 0)
        held = [
            rows for rows in waiting if min(rows[1] + MARGIN, layers.shape[0]) <= top + volume.room
        ][:most_rows]
        volume.hold(slice(top, min(held[-1][1] + MARGIN, layers.shape[0])))
        for found in in_parallel(solve_within, product(held, spans[1]), min(at_once, CORES)):
            overlaps += found
        waiting = waiting[len(held) :]
    for overlap in overlaps:
        overlap.blend_into([maps[n] for n in faded], [strides[n] for n in faded])
    return maps


def _spans(length: int, side: float) -> list[tuple[int, int]]:
    """Equal parts of a length, none much longer than `side`."""
    count = math.ceil(length / side)
    starts = (ALIGNED * round(length * n / count / ALIGNED) for n in range(count))
    return [*pairwise([*starts, length])]
