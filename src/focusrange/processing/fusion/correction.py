"""The blend, corrected by the composite.

Where the depth is right, the composite is the better picture: it has no halo, and blur has not
lifted its shadows. Where the depth is wrong, it lacks detail or shows a seam. The blend is the
check on both. In each band, their difference is added where the composite has about as much detail
as the blend, and where it is more than the composite's own noise. A band fades over its own width,
so no edge is made.
"""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from focusrange.processing.fusion.bands import (
    expand_row,
    expanded,
    grey,
    halved,
    split,
    split_each,
    strips,
)
from focusrange.processing.fusion.composite import Composite, Seen
from focusrange.processing.fusion.energy import above_noise, energy
from focusrange.processing.fusion.noise import BandNoise
from focusrange.processing.fusion.outlines import Outlines
from focusrange.processing.fusion.parameters import FUSION
from focusrange.processing.fusion.sharpening import sharpen
from focusrange.processing.imaging.compiled import Map, Maps, PerPixel, kernel, pointwise, scratch
from focusrange.processing.imaging.grids import blurred, square
from focusrange.processing.imaging.threads import in_parallel, submit

DISTRUSTED = FUSION.distrusted  # for the kernels
SHARPER = FUSION.sharper  # for the kernels
MARGIN = 16  # rows around a strip


def correct(
    blend: np.ndarray,
    composite: Composite,
    outlines: Outlines | None,
    shares: tuple[float, ...],
    noise: BandNoise,
    gamma: int,
    finish: Callable[[np.ndarray], np.ndarray],
    picture: np.ndarray,
) -> None:
    """Fill the picture with strips, each as `finish` makes it of float32 (channels, rows, columns).
    The finest band is worked in strips, twice, so that nothing more of full size is held.
    `gamma` is 2 where the square of the values is nearly linear in light, and else 1."""
    parts = strips(blend.shape[1], blend.shape[2], MARGIN)

    def difference(rows: slice) -> np.ndarray:
        veiled = outlines.veiled(rows) if outlines else np.zeros_like(blend[0, rows])
        planes = np.empty((len(blend), *veiled.shape), np.float32)
        _difference(composite.planes, blend, rows.start, composite.seen[rows], veiled, planes)
        return planes

    def judge_strip(strip: tuple[slice, slice]) -> None:
        rows, own = strip
        bands, changes = split_each(difference(rows))
        band, rest = split(grey(blend[:, rows], shares))
        amplitudes = _amplitudes(band, grey(bands, shares))
        composites = (composite.planes[int(np.argmax(shares)), rows], composite.widened[rows])
        raw = [cv2.sqrt(energy(split(one)[0])) for one in composites] if outlines else []
        distrust, change = _distrust(amplitudes[0], amplitudes[1], 0, noise), amplitudes[2]
        trust = (1 - distrust) * above_noise(change * change, FUSION.quiet * noise.bands[0] ** 2)
        signs = [raw[0], *amplitudes[1:], raw[1]] if raw else []
        found = zip(
            (*halves, *changed, *evidence), (rest, distrust, trust, *changes, *signs), strict=True
        )
        for whole, part in found:
            part = part[halved(own)]
            whole[(rows.start + own.start) // 2 :][: len(part)] = part

    size = (blend.shape[1] + 1) // 2, (blend.shape[2] + 1) // 2
    halves, evidence = (
        [np.empty(size, np.float32) for _ in range(n)] for n in (3, 4 * bool(outlines))
    )
    changed = np.empty((len(blend), *size), np.float32)
    in_parallel(judge_strip, parts)
    verifying = outlines and submit(outlines.verify, *evidence, noise.bands[0])
    evidence.clear()
    del composite.widened
    trust = halves.pop()
    coarse = _coarse_correction(changed, halves.pop(0), halves.pop(), shares, noise)
    if outlines and verifying:
        outlines.find_near_light(composite.planes[: len(shares)], gamma)
        verifying.result()

    def finish_strip(strip: tuple[slice, slice]) -> None:
        rows, own = strip
        planes = difference(rows)
        forced = outlines.showing(rows) if outlines else np.zeros_like(planes[0])
        _add_trusted(blend, changed, coarse, trust, rows.start, forced, planes)
        if outlines:
            outlines.unveil(planes, composite.planes, composite.seen, rows, gamma)
        sharpen(planes, composite.seen[rows], shares, noise.averaged)
        picture[rows][own] = finish(planes[:, own])

    in_parallel(finish_strip, parts)


@kernel
def _difference(composite: Maps, blend: Maps, top: int, seen: Seen, veiled: Map, out: Maps) -> None:
    """Where the composite is of use, in the rows from `top`."""
    for k in range(len(out)):
        for row in range(len(seen)):
            for x in range(seen.shape[1]):
                usable = min(np.float32(seen[row, x]), 1.0) * (1.0 - veiled[row, x])
                out[k, row, x] = usable * (composite[k, top + row, x] - blend[k, top + row, x])


@kernel
def _add_trusted(
    blend: Maps,
    changed: Maps,
    coarse: Maps,
    trust: Map,
    top: int,
    forced: Map,
    planes: Maps,
) -> None:
    """Turn the difference in the rows from `top` into the picture, in place. At half the size come
    the difference itself, the share of it that the coarser bands take, and the trust in the finest.
    """
    width = planes.shape[2]
    line, kept = scratch(width + 4, np.float32), scratch(width + 1, np.float32)
    rest, taken = scratch(width + 1, np.float32), scratch(width + 1, np.float32)
    for row in range(len(forced)):
        expand_row(trust, top + row, line, kept)
        for k in range(len(planes)):
            expand_row(changed[k], top + row, line, rest)
            expand_row(coarse[k], top + row, line, taken)
            for x in range(width):
                added = taken[x] + kept[x] * (planes[k, row, x] - rest[x])
                added += forced[row, x] * (planes[k, row, x] - added)
                planes[k, row, x] = blend[k, top + row, x] + added


def _coarse_correction(
    changes: Any,
    blend: np.ndarray,
    distrust: np.ndarray,
    shares: tuple[float, ...],
    noise: BandNoise,
) -> np.ndarray:
    """From level 1 up. Distrust in one band carries over to the coarser ones."""
    out = np.empty_like(changes)
    levels: list[tuple[Sequence[np.ndarray], np.ndarray]] = []
    for level, sigma in enumerate(noise.bands[1:], 1):
        bands, changes = zip(*in_parallel(split, changes), strict=True)
        band, blend = split(blend)
        own, best, change = _amplitudes(band, grey(bands, shares))
        distrust = np.maximum(_distrust(own, best, level, noise), cv2.pyrDown(distrust))
        levels.append(
            (bands, (1 - distrust) * above_noise(change * change, FUSION.quiet * sigma**2))
        )

    def collapse(channel: int) -> None:
        total = changes[channel] * (1 - distrust)
        for bands, trust in levels[::-1]:
            total = expanded(total, bands[0].shape)
            cv2.accumulateProduct(bands[channel], expanded(trust, total.shape), total)
        out[channel] = total

    in_parallel(collapse, range(len(changes)))
    return out


def _amplitudes(band: np.ndarray, change: np.ndarray) -> list[np.ndarray]:
    """Of the composite, of the blend, and of their difference."""
    return [cv2.sqrt(energy(one)) for one in (band + change, band, change)]


def _distrust(own: np.ndarray, best: np.ndarray, level: int, noise: BandNoise) -> np.ndarray:
    """From 0 to 1: how surely the composite has lost detail, or shows an edge that no frame has."""
    nearby = cv2.blur(cv2.dilate(own, square(5)), (5, 5))
    distrust = _distrust_at(
        own, best, nearby, FUSION.halo[min(level, len(FUSION.halo) - 1)], 0.3 * noise.bands[level]
    )
    return blurred(cv2.dilate(distrust, square(1)), 0.6)


@pointwise
def _distrust_at(
    own: PerPixel, best: PerPixel, nearby: PerPixel, halo: float, slack: float
) -> float:
    ratio = max((best - halo * nearby) / (own + slack), own / (SHARPER * (best + slack)))
    return min(max((ratio - DISTRUSTED[0]) / (DISTRUSTED[1] - DISTRUSTED[0]), 0.0), 1.0)
