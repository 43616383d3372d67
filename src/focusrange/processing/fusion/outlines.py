"""What happens beside a step in depth, in the frame that has the far surface sharp.

The near surface is blurred there. It veils the far one as far as its blur reaches, and the far one
shows through its rim by as much. So the composite is spoilt on the far side of an outline, and the
blend on the near side. Where a share h of the aperture is hidden, the composite shows, in linear
light,

    (1 − h) × far surface + h × near surface

which can be solved for the far surface. That errs one way and the blend the other, so the
picture takes some of each.
"""

import math
from concurrent.futures import Future

import cv2
import numpy as np

from focusrange.processing.fusion.composite import Seen
from focusrange.processing.fusion.parameters import FUSION
from focusrange.processing.imaging.compiled import Map, Maps, PerPixel, kernel, pointwise, scratch
from focusrange.processing.imaging.grids import (
    blurred,
    enlarge,
    fourth_power,
    nearest_inside,
    shrink,
    square,
)
from focusrange.processing.imaging.pictures import stretch
from focusrange.processing.imaging.threads import submit

MOST_PIXELS = 700_000  # of the grid on which the two sides are drawn
OWN_LIGHT = FUSION.own_light  # for the kernels
UNVEILED = FUSION.unveiled  # for the kernels


def fill_backdrop(depth: np.ndarray, farthest_focus: float) -> None:
    """A blank backdrop lies at the far end. It is clear of halos where its neighbours are sharp,
    so it takes their depth."""
    every = math.ceil(math.sqrt(depth.size / MOST_PIXELS))
    blank = (depth >= np.float32(farthest_focus - 1e-3)).view(np.uint8)
    if not cv2.hasNonZero(blank):
        return
    solid = cv2.dilate(blank, square(every - 1))[::every, ::every] == 0
    if solid.any():
        filled = depth[::every, ::every].take(nearest_inside(solid)[0])
        cv2.copyTo(stretch(filled, depth.shape), blank, depth)


def find_outlines(depth: np.ndarray) -> "Future[Outlines] | None":
    """None where the depth, in pixels of blur, has no step. Else they are drawn meanwhile."""
    every = max(2, math.ceil(math.sqrt(depth.size / MOST_PIXELS)))
    coarse = depth[::every, ::every].copy()
    rise = cv2.dilate(coarse, square(1)) - coarse
    steps = rise > FUSION.least_step * every / 2
    return submit(Outlines, depth, coarse, every, rise, steps) if steps.any() else None


class Outlines:
    """The two sides of every step. They are drawn on a coarse grid, and given at full size."""

    def __init__(
        self, depth: np.ndarray, coarse: np.ndarray, every: int, rise: np.ndarray, steps: np.ndarray
    ) -> None:
        self._depth, self._every = depth, every
        self._source, distance = nearest_inside(steps)
        distance *= every
        height, foot = rise.take(self._source), coarse.take(self._source)
        self._halfway = foot + height / 2
        far = coarse > self._halfway
        beside = (distance > FUSION.spread) & (distance < height + 2 * FUSION.spread)
        self._sides = far & beside, ~far & beside
        veiled, self._hidden, self._unveiling = _veil(coarse - foot, height, distance, every)
        self._veiled, self._near = (
            blurred(veiled, 0.6),
            (~far).astype(np.float32) + np.float32(1e-4),
        )
        # A hair or a speck hides far less than a straight edge does.
        filled = blurred(shrink(self._near, 4), float(np.median(rise[steps])) / (8 * every) + 0.3)
        filled = cv2.resize(filled, coarse.shape[::-1]).take(self._source)
        self._unveiling *= np.clip(
            (filled - FUSION.wide[0]) / (FUSION.wide[1] - FUSION.wide[0]), 0, 1
        )
        self._most = np.zeros_like(coarse)
        self._near_light = np.empty((0, *coarse.shape), np.float32)
        self._showing = np.clip((height - distance) / FUSION.spread + 1, 0, 1)

    def veiled(self, rows: slice) -> np.ndarray:
        """1 on the far side of a step, as far as the near surface's blur reaches."""
        return self._enlarged(self._veiled, rows)

    def showing(self, rows: slice) -> np.ndarray:
        """From 0 to 1: where the blend shows a far surface through a near one's rim, as
        `verify` found it."""
        share = self._enlarged(self._showing, rows)
        if cv2.hasNonZero(share):
            share *= self._depth[rows] < self._enlarged(self._halfway, rows)
        return share

    def unveil(
        self, picture: np.ndarray, composite: np.ndarray, seen: np.ndarray, rows: slice, gamma: int
    ) -> None:
        """Give the far side back its contrast, in place. `picture` holds only these rows."""
        if cv2.hasNonZero(share := self._enlarged(self._unveiling, rows)):
            share *= self._depth[rows] > self._enlarged(self._halfway, rows)
            fine = share, self._enlarged(self._hidden, rows), seen[rows]
            coarse = self._near_light, self._most, self._every
            _unveil(composite, rows.start, *fine, *coarse, gamma, picture)

    def find_near_light(self, composite: np.ndarray, gamma: int) -> None:
        """The mean light of the near side of each step, for each channel of the composite."""
        weights = blurred(self._near, 1.5)
        lights = (
            plane[:: self._every, :: self._every] ** gamma * self._near for plane in composite
        )
        self._near_light = np.stack(
            [(blurred(one, 1.5) / weights).take(self._source) for one in lights]
        )

    def verify(
        self, own: np.ndarray, best: np.ndarray, change: np.ndarray, edges: np.ndarray, noise: float
    ) -> None:
        """From the finest band's amplitudes: in the composite, in the blend, in their difference,
        and in the widened composite.

        A true outline is sharp in the near surface's frame. A mistaken one is not, nor is one of a
        sweep that runs the other way. And what shows through is fainter than it is in the open.
        """
        size, tiny = self._source.shape[::-1], np.float32(1e-3 * noise)
        own, best, change, edges = (
            cv2.resize(blurred(one, 1.2), size) for one in (own, best, change, edges)
        )
        behind, front = (self._around(own, side.astype(np.float32)) for side in self._sides)
        edges = np.sqrt(np.maximum(edges**2 - np.float32(noise**2), 0))
        signs = (
            (edges / (best + tiny)).take(self._source) / FUSION.true_outline,
            behind / (change + tiny) / FUSION.fainter,
            behind / (front + np.float32(noise)) / FUSION.plainer,
        )
        for sign in signs:
            self._showing *= np.clip(sign - 1, 0, 1)
        self._showing = blurred(self._showing, 1)
        self._most = FUSION.most_unveiled * blurred(best, 1) + tiny
        self._unveiling *= blurred(np.clip(signs[0] - 1, 0, 1), 2)

    def _around(self, values: np.ndarray, side: np.ndarray) -> np.ndarray:
        """The mean on one side of the nearest step. It is smooth, so half the size will do."""
        total, area = (blurred(shrink(part, 2), 2) for part in (values * side, side))
        return enlarge(total / (area + 1e-3), 2, side.shape, smooth=True).take(self._source)

    def _enlarged(self, coarse: np.ndarray, rows: slice) -> np.ndarray:
        top = max(rows.start // self._every - 1, 0)
        part = coarse[top : rows.stop // self._every + 2]
        large = cv2.resize(part, None, fx=self._every, fy=self._every)
        start = rows.start - top * self._every
        return np.ascontiguousarray(large[start:, : self._depth.shape[1]][: rows.stop - rows.start])


@pointwise
def _veil(
    behind: PerPixel, height: PerPixel, distance: PerPixel, every: float
) -> tuple[float, float, float]:
    """For a place `behind` the near side of a step: whether that side's blur reaches it, the share
    of the aperture that is hidden, and how far it is to be unveiled."""
    far = behind > 0.5 * height
    radii = min(max((distance - 0.5 * every) / max(behind, 1.0), 0.0), 1.0) if far else 0.0
    # The arc cosine, to within 7e-5 (Abramowitz and Stegun, 4.4.45).
    series = 1.5707288 + radii * (-0.2121144 + radii * (0.074261 - 0.0187293 * radii))
    hidden = np.sqrt(1.0 - radii) * max(series - radii * np.sqrt(1.0 + radii), 0.0) / 3.1415927
    unveiling = min(30.0 * hidden, 1.0) if far | (distance <= every) else 0.0
    return 1.0 if far & (distance < behind + every) else 0.0, hidden, unveiling


@kernel
def _unveil(
    composite: Maps,
    top: int,
    shares: Map,
    hidden: Map,
    seen: Seen,
    near_light: Maps,
    most: Map,
    every: int,
    gamma: int,
    picture: Maps,
) -> None:
    """Solve for the far surface, and move the picture toward it. Its rows start at `top`."""
    changes = scratch(len(near_light), np.float32)
    for row in range(len(shares)):
        i = (top + row) // every
        for x in range(shares.shape[1]):
            if not (shares[row, x] and seen[row, x]):
                continue
            j, hides = np.uint32(x) // np.uint32(every), hidden[row, x]
            own, largest = OWN_LIGHT, 0.0
            for k in range(len(changes)):
                veiled = composite[k, top + row, x]
                veiled *= veiled if gamma == 2 else 1.0
                light = (veiled - hides * near_light[k, i, j]) / (1.0 - hides)
                if gamma == 2:  # where the veil outshines the surface, so would any error
                    own, light = min(own, light / (veiled + 1.0)), np.sqrt(max(light, 0.0))
                changes[k] = light - picture[k, row, x]
                largest = max(largest, abs(changes[k]))
            share = UNVEILED * shares[row, x] * max(own, 0.0) / OWN_LIGHT
            share /= np.sqrt(1.0 + fourth_power(min(largest / most[i, j], 1e6)))
            for k in range(len(changes)):
                picture[k, row, x] += share * changes[k]
