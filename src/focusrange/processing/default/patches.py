"""Patches: the parts of a depth map that hold no step, and averages that stay within them."""

from functools import cached_property

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.regions import linked_regions

CUT = 2.0  # least steps. Within one segment, only a greater rise than this is a step


class Patches:
    def __init__(self, depth: np.ndarray, segments: np.ndarray, step: float) -> None:
        def linked(a: tuple[slice, ...], b: tuple[slice, ...]) -> np.ndarray:
            return (segments[a] == segments[b]) & (np.abs(depth[a] - depth[b]) < CUT * step)

        self.down = linked(np.s_[1:, :], np.s_[:-1, :])
        self.across = linked(np.s_[:, 1:], np.s_[:, :-1])

    @cached_property
    def labels(self) -> np.ndarray:
        return linked_regions(self.down, self.across)

    @cached_property
    def _links(self) -> tuple[np.ndarray, np.ndarray]:
        return self.down.astype(np.float32), cv2.transpose(self.across.astype(np.float32))

    def spread(self, values: np.ndarray, scale: float) -> np.ndarray:
        """Sums with weights that fall by e over `scale` sites, and stop at steps."""
        (down, across), decay = self._links, np.float32(np.exp(-1 / scale))
        along_rows = _spread_down_and_up(cv2.transpose(values), across, decay)
        return _spread_down_and_up(cv2.transpose(along_rows), down, decay)

    def mean(self, values: np.ndarray, scale: float) -> np.ndarray:
        return self.spread(values, scale) / self.spread(np.ones_like(values), scale)


@kernel
def _spread_down_and_up(values: np.ndarray, links: np.ndarray, decay: float) -> np.ndarray:
    rows, width = values.shape
    out, carry = np.empty((rows, width), np.float32), np.zeros(width, np.float32)
    for row in range(rows):
        own, link, total = values[row], links[max(row - 1, 0)], out[row]
        for x in range(width):
            carry[x] = total[x] = own[x] + decay * link[x] * carry[x]
    carry[:] = 0
    for row in range(rows - 2, -1, -1):
        below, link, total = values[row + 1], links[row], out[row]
        for x in range(width):
            carry[x] = decay * link[x] * (carry[x] + below[x])
            total[x] += carry[x]
    return out
