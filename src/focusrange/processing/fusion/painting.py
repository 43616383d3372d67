"""The planned mix of the frames, at full size. It needs only a few frames at a time."""

import cv2
import numpy as np

from focusrange.processing.fusion.hot_pixels import HotPixels
from focusrange.processing.fusion.planning import WHOLE, Plan
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import enlarge, moved
from focusrange.processing.imaging.threads import aside, threaded
from focusrange.processing.intake.chain import Chain
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.link import Link
from focusrange.processing.intake.reduction import plain
from focusrange.progress import Progress

TILE = 48  # working pixels. A frame is warped only on the tiles where it counts

Box = tuple[int, int, int, int]


def paint(plan: Plan, chain: Chain, frames: FrameCache, progress: Progress) -> np.ndarray:
    """The picture has the frames' channels and type."""
    first, last = threaded(frames.read, (min(chain.links), max(chain.links)))
    hot = None if chain.still else aside(HotPixels, plain(first), plain(last))
    canvas = _Canvas(plan, first)

    def prepare(index: int) -> tuple[np.ndarray, list[Box]]:
        frame = plain(frames.take(index))
        return hot.result().mended(frame) if hot else frame, _boxes(plan.weights[index])

    ready = zip(plan.weights, threaded(prepare, plan.weights), strict=True)
    for done, (index, (frame, boxes)) in enumerate(ready, 1):
        link = chain.links[index]
        canvas.add(frame, plan.weights[index], boxes, link)
        progress("Fusing", done, len(plan.weights))
    return canvas.picture()


class _Canvas:
    def __init__(self, plan: Plan, like: np.ndarray) -> None:
        self._factor, self._shape, self._type = plan.factor, like.shape, like.dtype
        channels = like.shape[2] if like.ndim == 3 else 1
        self._colours = plan.retouch.shape[2]
        retouch = plan.retouch
        if channels > self._colours:  # alpha has no retouch
            retouch = np.pad(retouch, [(0, 0), (0, 0), (0, channels - self._colours)])
        self._sums = enlarge(retouch, plan.factor, like.shape, smooth=True)
        self._sums = self._sums.reshape(*like.shape[:2], channels)

    def add(self, frame: np.ndarray, weights: np.ndarray, boxes: list[Box], link: Link) -> None:
        warp = link.warp
        gains = np.full(self._sums.shape[2], 1 / WHOLE, np.float32)
        gains[: self._colours] *= link.gain
        still = np.allclose(warp, np.eye(3))

        def add_box(box: Box) -> None:
            top, bottom, left, right = (self._factor * side for side in box)
            shape = self._sums[top:bottom, left:right].shape
            shifted = warp @ [[1, 0, left], [0, 1, top], [0, 0, 1]]
            tile = frame[top:bottom, left:right]
            if not still:
                tile = moved(frame, shifted, shape)
            tile = np.ascontiguousarray(tile).reshape(shape)
            _accumulate(tile, self._enlarged(weights, box, shape), gains, top, left, self._sums)

        list(threaded(add_box, boxes))

    def picture(self) -> np.ndarray:
        sums = self._sums.reshape(self._shape)
        if self._type.kind == "f":
            return sums.astype(self._type)
        limits = np.iinfo(self._type)
        picture = np.empty(self._shape, self._type)

        def convert(top: int) -> None:
            band = np.s_[top : top + TILE]
            picture[band] = np.rint(np.clip(sums[band], limits.min, limits.max))

        list(threaded(convert, range(0, len(sums), TILE)))
        return picture

    def _enlarged(self, weights: np.ndarray, box: Box, shape: tuple[int, ...]) -> np.ndarray:
        """With a pixel to spare on each side, so that boxes meet without a seam."""
        top, bottom, left, right = box
        above, before = min(top, 1), min(left, 1)
        part = weights[top - above : bottom + 1, left - before : right + 1].astype(np.float32)
        part = cv2.resize(part, None, fx=self._factor, fy=self._factor)
        part = part[above * self._factor :, before * self._factor :]
        return np.ascontiguousarray(part[: shape[0], : shape[1]])


def _boxes(weights: np.ndarray) -> list[Box]:
    """Runs of tiles that hold any weight, or are within a pixel of some."""
    sums = cv2.integral(weights)
    for axis, side in enumerate(weights.shape):
        starts = np.arange(0, side, TILE)
        ends = np.minimum(starts + TILE + 1, side)
        sums = sums.take(ends, axis) - sums.take(np.maximum(starts - 1, 0), axis)
    changes = TILE * np.argwhere(np.diff(sums > 0, prepend=False, append=False))
    runs = changes.reshape(-1, 4).tolist()
    return [(top, top + TILE, left, right) for top, left, _, right in runs]


@kernel
def _accumulate(
    tile: np.ndarray, weights: np.ndarray, gains: np.ndarray, top: int, left: int, sums: np.ndarray
) -> None:
    for row in range(tile.shape[0]):
        values, weight, total = tile[row], weights[row], sums[top + row, left:]
        for channel in range(tile.shape[2]):
            gain = gains[channel]
            for column in range(tile.shape[1]):
                total[column, channel] += gain * weight[column] * values[column, channel]
