"""The layers' pixels, in 16 bits each. A large stack is held a strip at a time."""

import math

import cv2
import numpy as np

from focusrange.processing.imaging.threads import in_parallel
from focusrange.processing.intake.frame_cache import FrameCache, all_fit
from focusrange.processing.intake.reduction import measured_channels, reduced
from focusrange.processing.intake.registration.link import Link
from focusrange.processing.intake.registration.resampling import reduced_mesh, sample_spline

BUDGET_BYTES = 720 * 2**20
SMALL_BYTES = 48 * 2**20  # a volume of up to this is always held whole
SPARE_ROWS = 32  # for the next strip, which may be a little taller
REACH = 6  # rows, of the chroma's spline
CODES = 2**16 - 1
CHROMA_UNITS = 4  # of the grey's, so that a pure colour fits in 16 bits
SAMPLE_ROWS, SAMPLE_PIXELS = 48, 160_000  # in each strip of the sample, and in all


class Volume:
    """Each layer is the mean of a group of frames, registered and reduced by `factor`."""

    def __init__(
        self, frames: FrameCache, groups: list[dict[int, Link]], factor: int, budget: float
    ) -> None:
        self._frames, self._groups, self._factor = frames, groups, factor
        like = frames.read(next(iter(groups[0])))
        self.shape = height, width = -(-like.shape[0] // factor), -(-like.shape[1] // factor)
        self.kind, count = like.dtype, len(groups)
        colours = 2 * (like.ndim == 3 and like.shape[2] >= 3)
        row_bytes = count * width * (2 + colours / 2)
        fitting = budget / row_bytes
        self.room = height if fitting >= height else min(max(2 * int(fitting / 2), 256), height)
        """The rows that can be held."""
        large = math.isfinite(budget) and height * row_bytes > SMALL_BYTES
        self.on_demand = large and all_fit(len(frames.stack), like)
        """Whether it should be asked for few rows at a time, since no frame is read again."""
        self._colours = colours
        self._make_room(0 if self.on_demand else self.room)
        self.scales = np.empty((count, 2))
        """For each layer, the value of code 0 and of one step of a code."""
        self.brightest = np.empty(count)
        """The highest value in any of each layer's frames."""
        every, tops = -(-height * width // SAMPLE_PIXELS), range(0, height, SAMPLE_ROWS)
        tops = tops[min(every, len(tops) - 1) // 2 :: every]
        self._strips = [slice(top, min(top + SAMPLE_ROWS, height)) for top in tops]
        sampled = sum(strip.stop - strip.start for strip in self._strips)
        self.sample = np.empty((count, sampled, width), np.uint16)
        """Strips from all over the picture, for whatever is measured once for the stack."""
        self.rows = slice(0, self.codes.shape[1])
        """Those that are held."""
        in_parallel(self._place_first, range(count))

    def hold(self, rows: slice) -> None:
        """Make sure of some rows, which start on an even one, by reading the frames if need be."""
        if not self.rows.start <= rows.start <= rows.stop <= self.rows.stop:
            if rows.stop - rows.start > self.codes.shape[1]:
                self._make_room(min(rows.stop - rows.start + SPARE_ROWS, self.room))
            self.rows = rows
            in_parallel(self._place, range(len(self._groups)))

    def release(self) -> None:
        """Free the pixels, once the depth is found."""
        del self.codes, self.chroma, self.sample

    def _make_room(self, rows: int) -> None:
        count, width = len(self._groups), self.shape[1]
        self.codes = np.empty((count, rows, width), np.uint16)
        self.chroma = np.empty((count, self._colours, (rows + 1) // 2, (width + 1) // 2), np.int16)
        """Red and blue less green, at half the size, in CHROMA_UNITS."""

    def _place(self, layer: int) -> None:
        self._store(layer, *self._mean(layer, [self.rows])[0])

    def _place_first(self, layer: int) -> None:
        """One reading of a layer's frames gives its scale, its first rows and its sample."""
        ranges: list[np.ndarray] = []
        held = [self.rows] if self.rows.stop else []
        others = [strip for strip in self._strips if strip.stop > self.rows.stop]
        placed = self._mean(layer, held + others, ranges)
        low, high, _ = np.mean(ranges, 0)
        self.scales[layer] = low, max(high - low, 1e-3 * abs(high), 1e-20) / CODES
        self.brightest[layer] = np.max(ranges, 0)[2]
        if held:
            self._store(layer, *placed[0])
        sample = [placed[0][0][0, strip] for strip in self._strips if strip not in others]
        sample += [grey[0] for grey, _ in placed[len(held) :]]
        self._encode(layer, np.concatenate(sample), self.sample[layer])

    def _mean(
        self, layer: int, strips: list[slice], ranges: list[np.ndarray] | None = None
    ) -> list[list[np.ndarray]]:
        """The grey and the chroma of each strip. Each frame's `_range` is added to `ranges`."""
        group = self._groups[layer]
        means: list[list[np.ndarray]] = []
        for index, link in group.items():
            frame = self._frames.read(index)
            if ranges is not None:
                ranges.append(_range(frame, link))
            placed = [self._placed(frame, link, rows, 1 / len(group)) for rows in strips]
            means = [[*map(np.add, *both)] for both in zip(means, placed, strict=False)] or placed
        return means

    def _placed(self, frame: np.ndarray, link: Link, rows: slice, share: float) -> list[np.ndarray]:
        """Some rows of the reference grid, from only as many of a frame's as they need."""
        factor, mesh = self._factor, reduced_mesh(link, self.shape, self._factor)
        shifts = mesh[..., 1] - np.linspace(-0.5, self.shape[0] - 0.5, len(mesh))[:, None]
        top = int(np.clip(rows.start + shifts.min() - REACH, 0, self.shape[0] - 1)) // 2 * 2
        bottom = max(int(rows.stop + shifts.max() + REACH), top + 2) // 2 * 2
        grey, chroma = reduced(frame[top * factor : bottom * factor], factor)
        placed = []
        for planes, scale in (grey[None], 1), (chroma, 2):
            shape = tuple(-(-side // scale) for side in self.shape)
            first, count = rows.start // scale, -(-(rows.stop - rows.start) // scale)
            mesh = reduced_mesh(link, shape, factor * scale) - (0, top // scale, 0)
            mesh[..., 2] *= share
            placed.append(np.empty((len(planes), count, shape[1]), np.float32))
            sample_spline(planes, mesh, shape, (first, 0), len(planes), placed[-1])
        return placed

    def _store(self, layer: int, grey: np.ndarray, chroma: np.ndarray) -> None:
        self._encode(layer, grey[0], self.codes[layer, : grey.shape[1]])
        scale = 1 / (CHROMA_UNITS * self.scales[layer, 1])
        for plane, out in zip(chroma, self.chroma[layer], strict=True):
            cv2.addWeighted(plane, scale, plane, 0, 0, out[: len(plane)], cv2.CV_16S)

    def _encode(self, layer: int, grey: np.ndarray, out: np.ndarray) -> None:
        low, unit = self.scales[layer]
        cv2.addWeighted(grey, 1 / unit, grey, 0, -low / unit, out, cv2.CV_16U)


def _range(frame: np.ndarray, link: Link) -> np.ndarray:
    """The least and the most that a frame can hold once it is placed, and its own highest value."""
    light = measured_channels(frame)
    ends = (0, 255) if frame.dtype == np.uint8 else (float(light.min()), float(light.max()))
    placed = np.outer(ends, link.mesh(frame.shape[:2])[..., 2])
    return np.array([placed.min(), placed.max(), ends[1]])
