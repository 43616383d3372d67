"""Defocus as diffusion: the evidence on which the default method rests.

From one layer to the next, a picture changes in proportion to its own Laplacian:

    earlier − later = rate × gap × (depth − focus) × Laplacian,    rate ≈ 1/4

with depth, focus and the gap between the layers in pixels of blur. So the product of the two sides
is positive until the sweep reaches a surface and negative after, at every pixel, even beside a
strong edge, where plain high-pass energy peaks in the wrong frame. Its sign gives the votes for a
range class, and its size the depth between the layers.

Favaro, Soatto, Burger and Osher, "Shape from defocus via diffusion", IEEE Transactions on Pattern
Analysis and Machine Intelligence 30(3), 2008. Pentland, "A new sense for depth of field", the same
journal, 9(4), 1987, first related the change of blur to the Laplacian.
"""

import numpy as np

from focusrange.processing.default.depth.bands import Band
from focusrange.processing.default.depth.chunks import Chunk, Usable
from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.default.message_passing import Costs
from focusrange.processing.imaging.compiled import Map, Maps, Vector, kernel, scratch
from focusrange.processing.imaging.filters import around_pixel
from focusrange.processing.intake.blur import FEWEST_GAPS

F = np.float32
NEGLIGIBLE = 0.06  # as a band's share in a pixel's depth
RUN = 64  # pixels along a row, which mostly need the same few pairs

Two = tuple[float, float]


def _pair(images: np.ndarray, k: int, row: int, x: int) -> tuple[float, float]:
    """The Laplacian and the change of pair `k` at a pixel. The images have a rim."""
    earlier, later = images[k, row + 1, x + 1], images[k + 1, row + 1, x + 1]
    around = around_pixel(images, k, row, x) + around_pixel(images, k + 1, row, x)
    return 0.5 * around - 2.0 * (earlier + later), earlier - later


def add_votes(
    chunk: Chunk,
    images: np.ndarray,
    band: Band,
    halo: tuple[float, float],
    gate: np.ndarray,
    shares: tuple[float, float],
    cost: np.ndarray,
) -> np.ndarray:
    """Each pixel's focus curve is the running sum of change × Laplacian, in units of its noise,
    and peaks at the focus. Its vote is that curve over its height plus `gate`.

    `cost` is int16 (rows, layers, columns), and becomes the sum of itself and the vote, each times
    its share. The heights are returned.

    `halo` is a reach and an allowance. A change that is too large for a surface within that reach
    of the pair, by over the allowance times the noise's variance, is the blur of something else,
    and counts for little.
    """
    curves, height = np.empty(cost.shape[1:], F), np.empty(chunk.shape, F)
    narrowness = ((2 / (np.diff(chunk.focus) * halo[0])) ** 2).astype(F)
    noise = (band.detail_noise * band.change_noise) ** -0.5, halo[1] * band.change_noise
    _vote(images, chunk.usable, narrowness, noise, gate, shares, curves, height, cost)
    return height


@kernel
def _vote(
    images: Maps,
    usable: Usable,
    narrowness: Vector,
    noise: tuple[float, float],
    gate: Map,
    shares: tuple[float, float],
    curves: Map,
    height: Map,
    cost: Costs,
) -> None:
    (scale, quiet), (kept, vote), (rows, layers, width) = noise, shares, cost.shape
    total, high, low = scratch(width, F), scratch(width, F), scratch(width, F)
    for row in range(rows):
        for x in range(width):
            curves[0, x] = total[x] = high[x] = low[x] = 0.0
        for k in range(layers - 1):
            for x in range(width):
                laplacian, change = _pair(images, k, row, x)
                detail, excess = laplacian * laplacian, max(change * change - quiet, 0.0)
                own = detail / (detail + excess * narrowness[k] + 1e-12)
                seen = F(np.uint8(usable[k, row, x] & usable[k + 1, row, x]))
                now = total[x] + scale * seen * laplacian * change * own * own
                curves[k + 1, x] = total[x] = now
                high[x], low[x] = max(high[x], now), min(low[x], now)
        for x in range(width):
            height[row, x] = high[x] - low[x]
            total[x] = vote / (high[x] - low[x] + gate[row, x])
        for k in range(layers):
            for x in range(width):
                both = kept * F(cost[row, k, x]) + curves[k, x] * total[x]
                cost[row, k, x] = np.int32(np.rint(both))


def regression_sums(
    chunk: Chunk, images: np.ndarray, band: Band, depth: np.ndarray, share: np.ndarray
) -> np.ndarray:
    """float32 (4, rows + 2, columns + 2), with a rim of zeros: least squares on the equation, over
    the pairs near `depth`.

    The first over the second is the depth that the pixel itself gives. The third is the share of
    the second that noise alone would make up, which has been taken off. The last is the mean
    squared residual. Runs of pixels whose `share` in the band is negligible are left at 0.
    """
    gaps = np.diff(chunk.focus)
    # Diffusion is not linear across a wide gap, so that gives way to a fine one beside it.
    beside = np.minimum(np.append(gaps[1:], np.inf), np.append(np.inf, gaps[:-1]))
    shares = np.minimum(np.maximum(1.5 * beside, band.reaches[0]) / np.maximum(gaps, 1e-6), 1) ** 4
    least = np.minimum(FEWEST_GAPS * gaps, gaps / 2 + beside)
    pairs = np.stack([chunk.focus[:-1] + gaps / 2, least, gaps, shares], 1)
    favoured = DEPTH.favoured_noise / (1 + (chunk.gap / DEPTH.fine_gap) ** 4)
    sums = np.empty((4, *images.shape[1:]), F)
    sums[:, 0] = sums[:, -1] = sums[..., 0] = sums[..., -1] = 0
    ends = chunk.focus[0], chunk.focus[-1]
    terms = band.reaches, band.rates, (band.detail_noise, favoured), ends
    _regress(images, chunk.usable, pairs.astype(F), terms, depth, share, sums)
    return sums


@kernel
def _regress(
    images: Maps,
    usable: Usable,
    pairs: Map,
    terms: tuple[Two, Two, Two, Two],
    depth: Map,
    needed: Map,
    sums: Maps,
) -> None:
    """Near an end of the sweep the reach shortens. Pairs on one side alone would turn any error in
    the rate into one in depth."""
    (short, long), (short_rate, long_rate), (detail_noise, favoured), (first, last) = terms
    narrow, moment, signal = scratch(RUN, F), scratch(RUN, F), scratch(RUN, F)
    rate, slopes, lever = scratch(RUN, F), scratch(RUN, F), scratch(RUN, F)
    misfit, total = scratch(RUN, F), scratch(RUN, F)
    rows, width = depth.shape
    count = min(RUN, width)
    for row in range(rows):
        for start in range(0, width, RUN):
            left = max(min(start, width - RUN), 0)  # the last run overlaps the one before it
            nearest, farthest, wanted = last, first, 0.0
            for n in range(count):
                z, share = depth[row, left + n], needed[row, left + n]
                nearest, farthest, wanted = min(nearest, z), max(farthest, z), max(wanted, share)
                inside = min(max(min(z - first, last - z) / long, 0.0), 1.0)
                reach = short + inside * (long - short)
                narrow[n] = 1.0 / (reach * reach)
                rate[n] = short_rate + inside * (long_rate - short_rate)
                moment[n] = signal[n] = slopes[n] = misfit[n] = total[n] = lever[n] = 0.0
            for k in range(len(pairs) if wanted > NEGLIGIBLE else 0):
                middle, least, gap, share = pairs[k, 0], pairs[k, 1], pairs[k, 2], pairs[k, 3]
                if middle + max(least, long) < nearest or middle - max(least, long) > farthest:
                    continue
                narrowness = 1.0 / (least * least)
                for n in range(count):
                    x = left + n
                    laplacian, change = _pair(images, k, row, x)
                    seen = F(np.uint8(usable[k, row, x] & usable[k + 1, row, x]))
                    away, slope = depth[row, x] - middle, rate[n] * gap
                    within = min(max(depth[row, x], first), last) - middle
                    near = max(1.0 - within * within * min(narrowness, narrow[n]), 0.0)
                    weight, gain = near * near * near * share * seen, slope * laplacian
                    residual = change - away * gain
                    moment[n] += weight * residual * gain
                    lever[n] += weight * slope * slope * away
                    signal[n] += weight * gain * gain
                    slopes[n] += weight * slope * slope
                    misfit[n] += weight * residual * residual
                    total[n] += weight
            for n in range(count):
                # Noise in the Laplacian pulls toward the pairs' middle, which at an end is inward.
                # Faint pixels are weighed by that Laplacian, which favours those with more noise.
                x, noise = left + n, slopes[n] * detail_noise
                real, faint = signal[n] - noise, noise / (signal[n] + noise + 1e-12)
                unbiased = moment[n] + lever[n] * detail_noise * (1.0 + favoured * faint)
                sums[0, row + 1, x + 1] = unbiased + real * depth[row, x]
                sums[1, row + 1, x + 1], sums[2, row + 1, x + 1] = real, noise
                sums[3, row + 1, x + 1] = misfit[n] / (total[n] + 1e-6)
