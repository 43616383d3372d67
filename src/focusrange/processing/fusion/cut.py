"""The cut: each pixel from the one frame that the depth map names.

Where the depth is right, the cut is better than the blend. It has no halo, nothing shows through
an outline, and blur has not lifted its shadows. Where the depth is wrong, it lacks detail or shows
a seam. The blend is the judge of both: the cut is trusted where its detail, band by band, is about
as strong as the blend's.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from focusrange.processing.fusion.bands import energy, expanded, grey, split
from focusrange.processing.fusion.tune import T
from focusrange.processing.imaging.grids import blurred, nearest_inside, square
from focusrange.processing.imaging.threads import threaded

LEAST_STEP_PX = 2.0  # of blur
JUDGED_LEVELS = 4
OUTLINE_PIXELS = 1_000_000  # the most on which the zones beside outlines are drawn


def without_backdrop(depth: np.ndarray, farthest_focus: float) -> np.ndarray:
    """A blank backdrop lies at the far end. It is clear of halos where its neighbours are sharp,
    so it takes their depth."""
    every = math.ceil(math.sqrt(depth.size / OUTLINE_PIXELS))
    blank = depth >= farthest_focus - 1e-3
    solid = ~cv2.dilate(blank.view(np.uint8), square(every - 1)).view(bool)[::every, ::every]
    if not (blank.any() and solid.any()):
        return depth
    filled = depth[::every, ::every].take(nearest_inside(solid)[0])
    return np.where(blank, _stretched(filled, depth.shape), depth)


def correct(
    blend: np.ndarray,
    cut: np.ndarray,
    depth: np.ndarray,
    shares: tuple[float, ...],
    noise: Sequence[float],
    occludes: bool,
) -> None:
    """Move the blend to the cut where that is trusted, in place. The cut is overwritten.

    Both are float32 (channels, rows, columns), and `depth` is in pixels of blur. `occludes` is
    False for optical sections, where nothing veils what lies behind it.
    """
    source, through, veiled = _beside_outlines(depth, occludes)
    cut -= blend
    cut *= cv2.resize(1 - T.veil * blurred(veiled, T.vs), depth.shape[::-1])
    changes, rest, levels, earlier = list(cut), grey(blend, shares), [], None
    for level, sigma in enumerate(noise):
        bands, changes = zip(*threaded(split, changes), strict=True)
        (band, rest), change = split(rest), grey(bands, shares)
        own, best = cv2.sqrt(energy(band + change)), cv2.sqrt(energy(band))
        around = cv2.dilate(own, square(1))
        behind = through * _stretched(around, source.shape).take(source)
        spill = T.halo[min(level, 3)] * _spread(around, level)
        excused = np.maximum(spill, T.see * _stretched(behind, own.shape))
        slack = np.float32(T.nz * sigma)
        ratio = np.maximum((best - excused) / (own + slack), own / (best + slack) / T.inv)
        doubt = np.clip((ratio - T.lo) / (T.hi - T.lo), 0, 1)
        doubt = blurred(cv2.dilate(doubt, square(T.dil)), 0.6)
        earlier = doubt if earlier is None else np.maximum(doubt, T.up * cv2.pyrDown(earlier))
        earlier = np.minimum(earlier, 1)
        real = 1 - np.float32(T.wk * sigma**2) / np.maximum(
            energy(change), np.float32(T.wk * sigma**2)
        )
        levels.append((bands, (1 - earlier) * real))

    for plane, coarsest, channel in zip(blend, changes, range(len(blend)), strict=True):
        total = coarsest * (1 - earlier)
        for bands, trust in levels[::-1]:
            total = expanded(total, bands[0].shape)
            cv2.accumulateProduct(bands[channel], expanded(trust, total.shape), total)
        plane += total


def _spread(amplitude: np.ndarray, level: int) -> np.ndarray:
    """The strongest detail nearby, from which a halo could come."""
    return cv2.blur(cv2.dilate(amplitude, square(4)), (5, 5))


def _beside_outlines(depth: np.ndarray, occludes: bool) -> tuple[np.ndarray, ...]:
    """On a coarse grid: the flat index of the nearest step in depth; on its near side, how much
    the far surface shows through in its own frame, from 1 down to 0; and 1 on its far side, as far
    as the near surface's blur veils it."""
    every = max(2, math.ceil(math.sqrt(depth.size / OUTLINE_PIXELS)))
    depth = depth[::every, ::every].copy()
    rise = cv2.dilate(depth, square(1)) - depth
    steps = (rise > LEAST_STEP_PX * every / 2) & occludes
    if not steps.any():
        return np.zeros(depth.shape, np.int32), np.zeros_like(depth), np.zeros_like(depth)
    source, distance = nearest_inside(steps)
    height, behind = rise.take(source), depth - depth.take(source)
    distance *= every
    far = behind > height / 2
    through = np.where(far, 0, np.clip(1.2 - distance / height, 0, 1))
    return source, through, (far & (distance < T.far * behind + every)).astype(np.float32)


def _stretched(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(values, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
