"""The blend, corrected by the cut.

Where the depth is right, the cut is the better picture: it has no halo, and blur has not lifted
its shadows. Where the depth is wrong, it lacks detail or shows a seam. The blend is the judge of
both. In each band, their difference is added where the cut has about as much detail as the blend,
and where it is more than the cut's own noise. A band fades over its own width, so no edge is made.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from focusrange.processing.fusion.bands import (
    LUMA,
    Planes,
    expanded,
    grey,
    halved,
    less_expanded,
    split,
    split_each,
    strips,
)
from focusrange.processing.fusion.cut import Cut
from focusrange.processing.fusion.energy import above_noise, energy, mixed_energy
from focusrange.processing.fusion.noise import Noise
from focusrange.processing.fusion.outlines import Outlines
from focusrange.processing.imaging.grids import blurred, square
from focusrange.processing.imaging.threads import submit, threaded

DOUBTED = 1.1, 1.4  # ratios of the two amplitudes: from the first doubt of the cut to no trust
SHARPER = 1.25  # the cut may have this much more before that counts, since averaging softens
HALO = 0.01, 0.02, 0.05, 0.15  # by level: this share of a strong edge nearby may be its halo
QUIET = 5.0  # times the noise's variance, under which a difference is left out
SHARPENING = 0.38  # of the finest band, for a pixel² of blur
CHROMA_NOISE = 6.0  # the variance in red and blue less grey, together, over that in grey
RED_LESS_GREY, _, BLUE_LESS_GREY = np.eye(3) - LUMA
MARGIN = 16  # rows around a strip


def corrected(
    blend: np.ndarray,
    cut: Cut,
    outlines: Outlines | None,
    shares: tuple[float, ...],
    noise: Noise,
    gamma: int,
    finish: Callable[[np.ndarray], np.ndarray],
) -> list[np.ndarray]:
    """The picture's strips, each as `finish` makes it of float32 (channels, rows, columns).
    The finest band is worked in strips, twice, so that nothing more of full size is held.
    `gamma` is 2 where the square of the values is nearly linear in light, and else 1."""
    parts = strips(blend.shape[1], blend.shape[2], MARGIN)

    def difference(rows: slice) -> np.ndarray:
        usable = (cut.blur[rows] >= 0).astype(np.float32)
        if outlines:
            usable *= 1 - outlines.veiled(rows)
        planes = cut.planes[:, rows] - blend[:, rows]
        planes *= usable
        return planes

    def judge_strip(strip: tuple[slice, slice]) -> None:
        rows, own = strip
        bands, changes = split_each(difference(rows))
        band, rest = split(grey(blend[:, rows], shares))
        amplitudes = _amplitudes(band, grey(bands, shares))
        cuts = (cut.planes[int(np.argmax(shares)), rows], cut.widened[rows])
        raw = [cv2.sqrt(energy(split(one)[0])) for one in cuts] if outlines else []
        doubt, change = _doubt(amplitudes[0], amplitudes[1], 0, noise), amplitudes[2]
        trust = (1 - doubt) * above_noise(change * change, QUIET * noise.bands[0] ** 2)
        signs = [raw[0], *amplitudes[1:], raw[1]] if raw else []
        found = zip(
            (*halves, *changed, *evidence), (rest, doubt, trust, *changes, *signs), strict=True
        )
        for whole, part in found:
            part = part[halved(own)]
            whole[(rows.start + own.start) // 2 :][: len(part)] = part

    size = (blend.shape[1] + 1) // 2, (blend.shape[2] + 1) // 2
    halves, changed, evidence = (
        [np.empty(size, np.float32) for _ in range(count)]
        for count in (3, len(blend), 4 if outlines else 0)
    )
    list(threaded(judge_strip, parts))
    verifying = outlines and submit(outlines.verify, *evidence, noise.bands[0])
    evidence.clear()
    del cut.widened
    trust = halves.pop()
    coarse = _coarse_correction(changed, halves.pop(0), halves.pop(), shares, noise)
    if outlines and verifying:
        outlines.find_near_light(cut.planes[: len(shares)], gamma)
        verifying.result()

    def finish_strip(strip: tuple[slice, slice]) -> np.ndarray:
        rows, own = strip
        planes, half = difference(rows), halved(rows)
        kept, forced = expanded(trust[half], planes.shape), outlines and outlines.showing(rows)
        for plane, blended, change, more in zip(planes, blend, changed, coarse, strict=True):
            added = expanded(more[half], plane.shape)
            cv2.accumulateProduct(less_expanded(plane, change[half]), kept, added)
            if forced is not None:
                cv2.accumulateProduct(plane - added, forced, added)
            cv2.add(blended[rows], added, plane)
        if outlines:
            outlines.unveil(planes, cut.planes[:, rows], cut.blur[rows] >= 0, rows, gamma)
        _sharpen(planes, np.maximum(cut.blur[rows], 0), shares, noise.averaged)
        return finish(planes[:, own])

    return list(threaded(finish_strip, parts))


def _coarse_correction(
    changes: Planes, blend: np.ndarray, doubt: np.ndarray, shares: tuple[float, ...], noise: Noise
) -> Planes:
    """From level 1 up. Doubt in one band carries over to the coarser ones."""
    levels: list[tuple[Sequence[np.ndarray], np.ndarray]] = []
    for level, sigma in enumerate(noise.bands[1:], 1):
        bands, changes = zip(*threaded(split, changes), strict=True)
        band, blend = split(blend)
        own, best, change = _amplitudes(band, grey(bands, shares))
        doubt = np.maximum(_doubt(own, best, level, noise), cv2.pyrDown(doubt))
        levels.append((bands, (1 - doubt) * above_noise(change * change, QUIET * sigma**2)))

    def collapse(channel: int) -> np.ndarray:
        total = changes[channel] * (1 - doubt)
        for bands, trust in levels[::-1]:
            total = expanded(total, bands[0].shape)
            cv2.accumulateProduct(bands[channel], expanded(trust, total.shape), total)
        return total

    return list(threaded(collapse, range(len(changes))))


def _amplitudes(band: np.ndarray, change: np.ndarray) -> list[np.ndarray]:
    """Of the cut, of the blend, and of their difference."""
    return [cv2.sqrt(energy(one)) for one in (band + change, band, change)]


def _doubt(own: np.ndarray, best: np.ndarray, level: int, noise: Noise) -> np.ndarray:
    """From 0 to 1: how surely the cut has lost detail, or shows an edge that no frame has."""
    halo = HALO[min(level, len(HALO) - 1)] * cv2.blur(cv2.dilate(own, square(5)), (5, 5))
    slack = np.float32(0.3 * noise.bands[level])
    ratio = np.maximum((best - halo) / (own + slack), own / (SHARPER * (best + slack)))
    doubt = np.clip((ratio - DOUBTED[0]) / (DOUBTED[1] - DOUBTED[0]), 0, 1)
    return blurred(cv2.dilate(doubt, square(1)), 0.6)


def _sharpen(
    picture: np.ndarray, blur: np.ndarray, shares: tuple[float, ...], variance: float
) -> None:
    """Undo, in place, the little blur of a surface between two focal planes. `blur` is its radius
    in the nearer of them, in pixels. What is no more than noise of this variance is damped."""
    bands = split_each(picture[: len(shares)])[0]
    luma = grey(bands, shares)
    gain = 1 + SHARPENING * np.minimum(blur * blur, 1)
    real = gain * expanded(above_noise(energy(luma), variance), blur.shape)
    if shares == LUMA:  # colour has less fine detail than brightness, and more noise
        chroma = mixed_energy(bands, RED_LESS_GREY) + mixed_energy(bands, BLUE_LESS_GREY)
        gain *= expanded(above_noise(chroma, CHROMA_NOISE * variance), blur.shape)
        luma *= real - gain
        picture[:3] += luma
        real = gain
    real -= 1
    for plane, band in zip(picture, bands, strict=False):
        cv2.accumulateProduct(band, real, plane)
