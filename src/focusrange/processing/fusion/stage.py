"""The all-in-focus picture, in one pass over the frames."""

import math
from itertools import pairwise

import cv2
import numpy as np

from focusrange.processing.fusion.bands import LUMA, grey, strips
from focusrange.processing.fusion.blend import Blend
from focusrange.processing.fusion.cut import correct, without_backdrop
from focusrange.processing.fusion.finishing import sharpen
from focusrange.processing.fusion.hot_pixels import HotPixels
from focusrange.processing.fusion.noise import band_noise
from focusrange.processing.fusion.placing import as_picture, lit_channels, placed
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.intake.chain import Chain
from focusrange.processing.intake.frame_cache import FrameCache
from focusrange.processing.intake.reduction import plain
from focusrange.processing.intake.resampling import valid_box
from focusrange.progress import Progress, silent

COARSEST_SIDE = 8
NOISE_ROWS = 256
FINISHING_MARGIN = 16


def fuse(
    frames: FrameCache,
    chain: Chain,
    range_class: np.ndarray,
    focus_px: dict[int, float],
    progress: Progress = silent,
) -> np.ndarray:
    """The picture, with the frames' channels and type.

    `range_class` is float32, at the frames' size. `focus_px` gives the focus of each frame that is
    used, as a radius of blur in frame pixels that rises away from the camera.
    """
    fusion = _Fusion(frames, chain, range_class, focus_px)
    indices = sorted(focus_px)
    for done, (index, frame) in enumerate(
        zip(indices, threaded(fusion.read, indices), strict=True), 1
    ):
        fusion.add(index, frame)
        progress("Fusing", done, len(indices))
    return fusion.picture()


class _Fusion:
    def __init__(
        self, frames: FrameCache, chain: Chain, range_class: np.ndarray, focus_px: dict[int, float]
    ) -> None:
        stack, self._chain, self._focus = frames.stack, chain, focus_px
        self._take, self._shape = stack.read_all or frames.take, range_class.shape
        indices = sorted(focus_px)
        ends = [*indices[:2], *indices[-2:]]
        samples = list(threaded(stack.read_all or frames.read, ends))
        self._type, self._dimensions = samples[0].dtype, samples[0].ndim
        self._lit, channels = lit_channels(stack, samples[0]), np.atleast_3d(samples[0]).shape[2]
        colour = self._lit == 3 and not stack.channel_names
        self._shares = LUMA if colour else (1 / self._lit,) * self._lit
        samples = [plain(sample) for sample in samples]
        self._hot = None if chain.still else HotPixels(samples[0], samples[-1])

        top = max(0, (self._shape[0] - NOISE_ROWS) // 2)
        middle = slice(top, top + NOISE_ROWS)
        greys = [
            grey(self._placed(*one, middle), self._shares)
            for one in zip(ends, samples, strict=True)
        ]
        levels = max(1, int(math.log2(max(min(self._shape) / COARSEST_SIDE, 1))))
        self._noise = band_noise([(greys[0], greys[1]), (greys[2], greys[3])], levels)

        focus = np.array([focus_px[index] for index in indices])
        depth = _through(np.interp(np.arange(len(stack) + 1), indices, focus), range_class)
        self._depth = without_backdrop(depth, focus.max())
        self._blend = Blend(self._depth, channels, self._shares, self._noise)
        self._cut = np.zeros((channels, *self._shape), np.float32)
        self._blur = np.full(self._shape, -1, np.float32)
        rising = np.sort(focus)
        edges = [-np.inf, *(rising[1:] + rising[:-1]) / 2, np.inf]
        order = np.take(indices, focus.argsort()).tolist()
        self._sharp_between = dict(zip(order, pairwise(edges), strict=True))
        self._row_spans = self._depth.min(1), self._depth.max(1)

    def read(self, index: int) -> np.ndarray:
        frame = plain(self._take(index))
        return self._hot.mended(frame) if self._hot else frame

    def add(self, index: int, frame: np.ndarray) -> None:
        seen, focus = valid_box(self._chain.links[index], self._shape), self._focus[index]
        low, high = self._sharp_between[index]
        columns = slice(max(seen[0], 0), max(seen[2] + 1, 0))

        def rows(some: slice) -> np.ndarray:
            planes = self._placed(index, frame, some)
            top, bottom = max(some.start, seen[1]), min(some.stop, seen[3] + 1)
            box = np.s_[top:bottom, columns]
            if top < bottom and self._depth[box].size:
                sharp = cv2.inRange(self._depth[box], max(low, -1e30), min(high, 1e30))
                if cv2.countNonZero(sharp):
                    for plane, out in zip(planes, self._cut, strict=True):
                        cv2.copyTo(
                            plane[top - some.start : bottom - some.start, columns], sharp, out[box]
                        )
                    cv2.copyTo(cv2.absdiff(self._depth[box], focus), sharp, self._blur[box])
            return planes

        self._blend.add(rows, focus, seen)

    def picture(self) -> np.ndarray:
        self._blended = self._blend.finish()
        for plane, blended in zip(self._cut, self._blended, strict=True):
            np.copyto(plane, blended, where=self._blur < 0)
        return self.finish()

    def finish(self) -> np.ndarray:
        blend, cut, shares, noise = (
            self._blended.copy(),
            self._cut.copy(),
            self._shares,
            self._noise,
        )
        correct(blend, cut, self._depth, shares, noise, not self._chain.sectioned)

        def finish(strip: tuple[slice, slice]) -> np.ndarray:
            rows, own = strip
            planes = blend[:, rows].copy()
            sharpen(planes, np.maximum(self._blur[rows], 0), shares, noise[0])
            return as_picture(planes[:, own], self._type, self._dimensions)

        return np.concatenate(list(threaded(finish, strips(*self._shape, FINISHING_MARGIN))))

    def _placed(self, index: int, frame: np.ndarray, rows: slice) -> np.ndarray:
        mesh = self._chain.links[index].mesh(self._shape)
        return placed(frame, mesh, (rows, slice(None)), self._lit)


def _through(table: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A table's values at fractional indices, in float32 and faster than `np.interp`."""
    table, places = table.astype(np.float32), np.clip(places, 0, len(table) - 2)
    whole = places.astype(np.uint16)
    return table.take(whole) + (places - whole) * np.diff(table).take(whole)
