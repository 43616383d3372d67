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

from focusrange.processing.default.bands import Band
from focusrange.processing.default.tiles import Tile
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.intake.blur import FEWEST_GAPS

F = np.float32
FAVOURED_NOISE, FINE_GAP_PX = 7.0, 0.8  # fitted to faint walls near the end of a fine sweep
NEGLIGIBLE = 0.06  # as a band's share in a pixel's depth
RUN = 64  # pixels along a row, which mostly need the same few pairs


@kernel
def _pair_row(
    images: np.ndarray, usable: np.ndarray, k: int, row: int, left: int, count: int, out: np.ndarray
) -> None:
    """The Laplacian, the change and the weight of pair `k` along part of a row."""
    above, level, below = (
        images[k, row, left + 1 :],
        images[k, row + 1, left:],
        images[k, row + 2, left + 1 :],
    )
    over, later, under = (
        images[k + 1, row, left + 1 :],
        images[k + 1, row + 1, left:],
        images[k + 1, row + 2, left + 1 :],
    )
    first, second = usable[k, row, left:], usable[k + 1, row, left:]
    laplacian, change, weight = out[0], out[1], out[2]
    for x in range(count):
        weight[x] = F(np.uint8(first[x] & second[x]))
    for x in range(count):
        around = above[x] + below[x] + level[x] + level[x + 2]
        around += over[x] + under[x] + later[x] + later[x + 2]
        laplacian[x] = F(0.5) * around - F(2) * (level[x + 1] + later[x + 1])
        change[x] = level[x + 1] - later[x + 1]


def focus_curves(
    tile: Tile, images: np.ndarray, band: Band, reach: float, allowance: float
) -> tuple[np.ndarray, np.ndarray]:
    """float32 (layers, rows, columns): the running sum of change × Laplacian, in units of its
    noise, which peaks at the focus. Also each curve's height.

    A change that is too large for a surface within `reach` of the pair, by over `allowance` times
    the noise's variance, is the blur of something else, and counts for little.
    """
    curves, height = np.empty(tile.usable.shape, F), np.empty(tile.shape, F)
    narrowness = (2 / (np.diff(tile.focus) * reach)) ** 2
    scale, quiet = (
        F((band.detail_noise * band.change_noise) ** -0.5),
        F(allowance * band.change_noise),
    )
    _accumulate(images, tile.usable, narrowness.astype(F), scale, quiet, curves, height)
    return curves, height


@kernel
def _accumulate(
    images: np.ndarray,
    usable: np.ndarray,
    narrowness: np.ndarray,
    scale: float,
    quiet: float,
    curves: np.ndarray,
    height: np.ndarray,
) -> None:
    layers, rows, width = curves.shape
    pair, extremes = np.empty((3, width), F), np.empty((4, width), F)
    laplacian, change, weight = pair[0], pair[1], pair[2]
    for row in range(rows):
        for x in range(width):
            curves[0, row, x] = extremes[0, x] = extremes[2, x] = 0
        for k in range(layers - 1):
            _pair_row(images, usable, k, row, np.intp(0), width, pair)
            before, after, narrow = curves[k, row], curves[k + 1, row], narrowness[k]
            for x in range(width):
                detail = laplacian[x] * laplacian[x]
                excess = max(change[x] * change[x] - quiet, F(0))
                own = detail / (detail + excess * narrow + F(1e-12))
                after[x] = before[x] + scale * weight[x] * laplacian[x] * change[x] * own * own
            # No extreme is taken in place: that compiles to masked stores, which are slow on AMD.
            high, higher = extremes[k % 2], extremes[1 - k % 2]
            low, lower = extremes[2 + k % 2], extremes[3 - k % 2]
            for x in range(width):
                higher[x], lower[x] = max(high[x], after[x]), min(low[x], after[x])
        for x in range(width):
            height[row, x] = extremes[(layers - 1) % 2, x] - extremes[2 + (layers - 1) % 2, x]


def regression_sums(
    tile: Tile, images: np.ndarray, band: Band, depth: np.ndarray, share: np.ndarray
) -> np.ndarray:
    """float32 (4, rows, columns): least squares on the equation, over the pairs near `depth`.

    The first over the second is the depth that the pixel itself gives. The third is the share of
    the second that noise alone would make up, which has been taken off. The last is the mean
    squared residual. Runs of pixels whose `share` in the band is negligible are left at 0.
    """
    gaps = np.diff(tile.focus)
    # Diffusion is not linear across a wide gap, so that gives way to a fine one beside it.
    beside = np.minimum(np.append(gaps[1:], np.inf), np.append(np.inf, gaps[:-1]))
    shares = np.minimum(np.maximum(1.5 * beside, band.reaches[0]) / np.maximum(gaps, 1e-6), 1) ** 4
    least = np.minimum(FEWEST_GAPS * gaps, gaps / 2 + beside)
    pairs = np.stack([tile.focus[:-1] + gaps / 2, least, gaps, shares], 1)
    favoured = FAVOURED_NOISE / (1 + (np.median(gaps) / FINE_GAP_PX) ** 4)
    ends = tile.focus[[0, -1]]
    terms = np.array([*band.reaches, *band.rates, band.detail_noise, *ends, favoured], F)
    sums = np.empty((4, *tile.shape), F)
    _regress(images, tile.usable, pairs.astype(F), terms, depth, share, sums)
    return sums


@kernel
def _regress(
    images: np.ndarray,
    usable: np.ndarray,
    pairs: np.ndarray,
    terms: np.ndarray,
    depth: np.ndarray,
    needed: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Near an end of the sweep the reach shortens. Pairs on one side alone would turn any error in
    the rate into one in depth."""
    short, long, short_rate, long_rate, detail_noise = (
        terms[0],
        terms[1],
        terms[2],
        terms[3],
        terms[4],
    )
    first, last = terms[5], terms[6]
    pair, narrow, rate = np.empty((3, RUN), F), np.empty(RUN, F), np.empty(RUN, F)
    laplacian, change, seen = pair[0], pair[1], pair[2]
    moment, signal, slopes = np.empty(RUN, F), np.empty(RUN, F), np.empty(RUN, F)
    misfit, total, lever = np.empty(RUN, F), np.empty(RUN, F), np.empty(RUN, F)
    for row in range(len(depth)):
        for left in range(0, depth.shape[1], RUN):
            z = depth[row, left : left + RUN]
            nearest, farthest = z[0], z[0]
            for x in range(len(z)):
                nearest, farthest = min(nearest, z[x]), max(farthest, z[x])
            nearest, farthest = min(nearest, last), max(farthest, first)
            wanted = 0
            for x in range(len(z)):
                wanted += needed[row, left + x] > NEGLIGIBLE
            for x in range(RUN):
                moment[x] = signal[x] = slopes[x] = misfit[x] = total[x] = lever[x] = 0
            for x in range(len(z)):
                inside = min(max(min(z[x] - first, last - z[x]) / long, F(0)), F(1))
                narrow[x] = F(1) / (short + inside * (long - short)) ** 2
                rate[x] = short_rate + inside * (long_rate - short_rate)
            for k in range(len(pairs) if wanted else 0):
                middle, least, gap, share = pairs[k, 0], pairs[k, 1], pairs[k, 2], pairs[k, 3]
                if middle + max(least, long) < nearest or middle - max(least, long) > farthest:
                    continue
                _pair_row(images, usable, k, row, left, len(z), pair)
                narrowness = F(1) / (least * least)
                for x in range(len(z)):
                    away, slope = z[x] - middle, rate[x] * gap
                    within = min(max(z[x], first), last) - middle
                    near = max(F(1) - within * within * min(narrowness, narrow[x]), F(0))
                    weight, gain = near * near * near * share * seen[x], slope * laplacian[x]
                    residual = change[x] - away * gain
                    moment[x] += weight * residual * gain
                    lever[x] += weight * slope * slope * away
                    signal[x] += weight * gain * gain
                    slopes[x] += weight * slope * slope
                    misfit[x] += weight * residual * residual
                    total[x] += weight
            weighted, second = sums[0, row, left:], sums[1, row, left:]
            third, fourth = sums[2, row, left:], sums[3, row, left:]
            for x in range(len(z)):
                # Noise in the Laplacian pulls toward the pairs' middle, which at an end is inward.
                # Faint pixels are weighed by that Laplacian, which favours those with more noise.
                noise = slopes[x] * detail_noise
                real, faint = signal[x] - noise, noise / (signal[x] + noise + F(1e-12))
                moment[x] += lever[x] * detail_noise * (F(1) + terms[7] * faint)
                weighted[x], second[x] = moment[x] + real * z[x], real
            for x in range(len(z)):
                third[x], fourth[x] = slopes[x] * detail_noise, misfit[x] / (total[x] + F(1e-6))
