"""Outlines between bright and dark, where the bright side's light spills over the other.

Its *skirt* is the few pixels beyond such an outline in which that light prevails, even in focus.
"""

import zlib

import cv2
import numpy as np

from focusrange.processing.fusion.bands import strips
from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.grids import square

SKIRT_PX, PICTURE_PER_SKIRT = 4, 250
DARK_SIDE_SKIRTS = 4  # the width over which the outline's blur sways the depth
# These are ratios of light.
OUTSHINING = 8.0  # across an outline that has a dark side
DAZZLING = 100.0  # across one that has a skirt
DIM = 0.25  # of a skirt, against the bright side
STEEP = 3.0  # times the darkest value nearby: a gentler outline stays in the picture as it is


def skirt_px(shape: tuple[int, ...]) -> int:
    """Larger pictures are seldom sharper."""
    return max(round(min(shape[:2]) / PICTURE_PER_SKIRT), SKIRT_PX)


class SteepOutlines:
    def __init__(self, unclipped: np.ndarray | None, gamma: float) -> None:
        """`unclipped` is that of `ToneCurves`, where exposures were joined."""
        self._joined, self._gamma = unclipped is not None, gamma
        self._values = np.asarray(np.arange(2**16) if unclipped is None else unclipped, np.float32)
        self._outshone, self._dazzled, self._dim = (
            self._under(1 / ratio) for ratio in (OUTSHINING, DAZZLING, 1 / DIM)
        )
        self._masks: dict[int, bytes] = {}
        """They are mostly blank, and a long sweep has many."""

    def note(self, index: int, frame: np.ndarray) -> None:
        if index in self._masks:
            return
        grey, window = to_grey(frame), square(SKIRT_PX)
        masks = np.zeros((2, *grey.shape), bool)
        brightest = cv2.dilate(grey, square(DARK_SIDE_SKIRTS * skirt_px(grey.shape)))
        dark = np.less(grey, self._outshone.take(brightest), masks[1])
        if self._joined and dark.any():  # one exposure cannot hold both sides
            low, high = cv2.erode(grey, window), cv2.dilate(grey, window)
            steep = np.flatnonzero(low < self._dazzled.take(high))
            own, low, high = (one.take(steep) for one in (grey, low, high))
            lifted = self._values[own] > 2 * self._values[low]
            masks[0].flat[steep] = lifted & (own < self._dim[high])
        self._masks[index] = zlib.compress(np.packbits(masks, -1).data, 1)

    def masks(self, index: int, shape: tuple[int, int]) -> np.ndarray:
        """uint8 (2, rows, columns) for a frame that was noted: its skirts, and its dark sides."""
        packed = np.frombuffer(zlib.decompress(self._masks[index]), np.uint8)
        return np.unpackbits(packed.reshape(2, shape[0], -1), -1, shape[1])

    def in_proportion(self, picture: np.ndarray) -> np.ndarray:
        """The tone curve lifts the faint skirt of a bright thing, which then looks too wide.

        So between the darkest and the brightest value nearby, a pixel is put in proportion to its
        light. Where those two are close, that changes nothing.
        """
        reach, out = skirt_px(picture.shape), np.empty_like(picture)
        for rows, own in strips(len(picture), picture.shape[1], reach):
            out[rows][own] = self._in_proportion(picture[rows], square(reach))[own]
        return out

    def _in_proportion(self, picture: np.ndarray, window: np.ndarray) -> np.ndarray:
        low, high = cv2.erode(picture, window), cv2.dilate(picture, window)
        own, least, most = (self._values.take(one) for one in (picture, low, high))
        weight = np.clip(most / (least + 1) / STEEP - 1, 0, 1)
        own, least, most = (one**self._gamma for one in (own, least, most))
        share = (own - least) / np.maximum(most - least, 1e-6)
        return (picture + weight * (low + share * (high - low) - picture) + 0.5).astype(np.uint16)

    def _under(self, share: float) -> np.ndarray:
        """For each value of a frame, the one under which there is less than a share of its light.
        Black counts as one step of light, so that noise in the dark makes no outline."""
        limits = self._values * share ** (1 / self._gamma) - 1
        return np.searchsorted(self._values, limits).astype(np.uint16)
