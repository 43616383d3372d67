"""How fast a sweep's blur grows, and how sharp its lens is at best.

The growth is found in two steps. The width of the focus curves gives a rough rate, and the
diffusion equation (default/depth/diffusion.py), on cells of CELL pixels, the factor that corrects
it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import Maps, kernel, scratch
from focusrange.processing.imaging.filters import laplacian_at, laplacian_energy
from focusrange.processing.imaging.grids import (
    blurred,
    fourth_power,
    quantile,
    shrink,
    weighted_quantile,
)
from focusrange.processing.imaging.threads import CORES, in_parallel

CELL = 12  # pixels
CLEAREST = 0.4  # the share of the cells that is believed
LEAST_DETAIL = 0.3  # of what the most detailed tenth has: with less, a place may never be sharp
FEWEST_GAPS = 1.5  # however coarse a sweep, pairs count out to this many of its gaps
RATE_SIGMA = 0.9  # reduced pixels
RATE_REACH = 1.8  # reduced pixels of blur from a cell's peak, within which pairs give the rate
FEWEST_RATE_GAPS = 2.5  # fewer overstate it, which would narrow that reach again
LEAST_KEPT = 0.3  # of the detail's power after a reduction. A natural texture keeps about all
LASTING = 9.0  # times the detail that comes and goes: a field stop's edge, which no focus blurs
FAST = 1.4  # times the rate that the curves' width gives
MOST_APART = 1.8  # a rate over that without what single frames show
RESOLVED_PX = 2.8  # of blur in a step: past it, a surface itself is sharp in one frame only
PROBE_SIGMAS_PX = 1.0, 2.0
CURVE_FLOOR = 0.003  # of a focus curve's height
CURVE_WIDTH_PX = 3.9  # how far a blur's radius grows across the focus curve of a natural texture


@dataclass(frozen=True)
class CellMoments:
    """Means over each cell, as (pairs, cells), for each pair of neighbouring images."""

    sharpening: np.ndarray
    """(earlier − later) × Laplacian."""
    detail: np.ndarray
    """Laplacian², less its noise."""

    @classmethod
    def of(cls, images: Sequence[np.ndarray], sigma_px: float) -> "CellMoments":
        def rimmed(image: np.ndarray) -> np.ndarray:
            return cv2.copyMakeBorder(blurred(image, sigma_px), 1, 1, 1, 1, cv2.BORDER_REFLECT_101)

        def of_run(pairs: np.ndarray) -> list[np.ndarray]:
            found = []
            for earlier, later in pairwise(map(rimmed, images[pairs[0] : pairs[-1] + 2])):
                grid = (-(-(side - 2) // CELL) for side in later.shape)
                _cell_means(earlier[None], later[None], means := np.empty((3, *grid), np.float32))
                found.append(means.reshape(3, -1))
            return found

        runs = np.array_split(np.arange(len(images) - 1), min(CORES, len(images) - 1))
        moments = [*chain.from_iterable(in_parallel(of_run, runs))]
        sharpening, detail, unshared = np.array(moments, float).swapaxes(0, 1)
        return cls(sharpening, np.maximum(detail - 1.3 * np.median(unshared.min(0)), 0))

    def rate(self, focus: np.ndarray, reach: float, *, within: bool = False) -> float | None:
        """The rate of diffusion for each unit² of `focus`, from the pairs within `reach` of each
        cell's peak. None where no cell has one, or none `within` the sweep if that is asked.
        """
        gaps = np.diff(focus)[:, None]
        middles, detail = focus[:-1, None] + gaps / 2, self.detail * gaps
        depth = focus[1 + self.sharpening[:-1].cumsum(0).argmax(0)]
        ends = np.cumsum(self.sharpening, 0)
        inside = np.minimum(ends.max(0), ends.max(0) - ends[-1]) > 0.3 * np.ptp(
            np.vstack([ends, 0 * ends[0]]), axis=0
        )
        finest, rate = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps)), None
        for _ in range(3):
            # In an uneven sweep, a wide gap gives way to the fine ones around a cell's peak.
            local = np.interp(depth, focus, finest)
            weight = pair_weight((depth - middles) / np.maximum(reach, FEWEST_GAPS * local))
            weight *= fourth_power(np.minimum(np.maximum(1.5 * local, reach / 2) / gaps, 1))
            total = (weight * detail).sum(0) + 1e-30
            centre = (weight * detail * middles).sum(0) / total
            peaking = (weight * (centre - middles) * self.sharpening).sum(0)
            expected = (weight * (centre - middles) ** 2 * detail).sum(0)
            clear = (peaking > 0) & (expected > 0) & (peaking >= quantile(peaking, 1 - CLEAREST))
            clear &= inside | (not within)
            if clear.sum() < 1 + within * len(clear) // 30:
                break
            # Strong cells count for more, so that a small subject outweighs a blank backdrop.
            rates, strength = peaking[clear] / expected[clear], np.sqrt(peaking[clear])
            rate = weighted_quantile(rates, strength, 0.5)
            peak = centre + (weight * self.sharpening).sum(0) / (rate * total)
            depth = np.clip(peak, depth - reach / 3, depth + reach / 3)
        return rate


@kernel
def _cell_means(earlier: Maps, later: Maps, means: Maps) -> None:
    """Of the change times the pair's Laplacian, of its square, and of the square of what the two
    Laplacians do not share. Each image is one plane, with a rim. Cells that overhang repeat the
    edge."""
    rows, width = later.shape[1] - 2, later.shape[2] - 2
    sums = scratch((3, CELL * means.shape[2]), np.float32)
    for i in range(means.shape[1]):
        sums[:] = 0.0
        for row in range(CELL * i, CELL * (i + 1)):
            y = min(row, rows - 1)
            for x in range(width):
                first = 0.5 * laplacian_at(earlier, 0, y, x)
                second = 0.5 * laplacian_at(later, 0, y, x)
                sums[0, x] += (earlier[0, y + 1, x + 1] - later[0, y + 1, x + 1]) * (first + second)
                sums[1, x] += (first + second) * (first + second)
                sums[2, x] += (first - second) * (first - second)
        for n in range(3):
            sums[n, width:] = sums[n, width - 1]
            for j in range(means.shape[2]):
                total = 0.0
                for x in range(CELL * j, CELL * (j + 1)):
                    total += sums[n, x]
                means[n, i, j] = total / np.float32(CELL * CELL)


def fine_gap(focus: np.ndarray) -> float:
    """The step where the surfaces are. An adaptive sweep's other steps are several times wider."""
    return float(np.quantile(np.diff(focus), 0.25))


def pair_weight(reaches: np.ndarray) -> np.ndarray:
    """How much a pair counts at a distance from the focus, given as a share of the reach."""
    near = np.maximum(1 - reaches**2, 0)
    return near * near * near


def blur_rate_by_width(curves: np.ndarray, focus: np.ndarray) -> float:
    """The growth of the blur's radius, in pixels, for each unit of a rising `focus`. It is read
    from the width (area over height) of the clearest of (frames, cells) focus curves."""
    peaks = curves - curves.min(0)
    height = peaks.max(0)
    clarity = height / (curves.max(0) + 0.05 * curves.max(0).mean() + 1e-20)
    clear = (clarity >= np.quantile(clarity, 0.7)) & (height > 0)
    if not clear.any():
        return 1.0
    level, gaps = peaks[:, clear] / height[clear], np.diff(focus)
    if gaps.max() > 1.5 * gaps.min():
        # A curve falls exponentially between layers: a straight line would fill a wide gap.
        level = level.astype(float) + CURVE_FLOOR
        fall = np.diff(np.log(level), axis=0) + 1e-12
        width = np.median(gaps @ (level[:-1] * np.expm1(fall) / fall - CURVE_FLOOR))
    else:
        width = np.median(np.gradient(focus) @ level)
    return float(CURVE_WIDTH_PX / width)


def blur_rate_by_diffusion(images: np.ndarray, focus: np.ndarray, detail: np.ndarray) -> float:
    """The growth of the blur's radius, in the images' pixels, for each unit of a rising `focus`.

    A disc diffuses as the equation says only where detail is coarser than the blur. So the images
    are reduced until a step changes their blur by about half a pixel. A soft background that slides
    would then pass for a fast blur, so only cells count that hold fine `detail`, a coarse map.
    A fine grating has no coarser detail. It would leave only a moiré, which fades far too fast, so
    it is not reduced.

    What only one frame shows, such as a floating speck or a shadow, seems to blur at once. So where
    the curves span several frames and gainsay a fast rate, it is measured again without that.
    Some of it is left in both measures, so the slower one is taken.
    """
    growth = _growth(images, focus, detail, steadied=False)
    if growth < FAST or fine_gap(focus) > RESOLVED_PX:
        return growth
    steady = _growth(images, focus, detail, steadied=True)
    is_false = steady < min(FAST, growth / MOST_APART) or steady < growth / MOST_APART**2
    return min(steady, 1) if is_false else growth


def _growth(images: np.ndarray, focus: np.ndarray, detail: np.ndarray, *, steadied: bool) -> float:
    focusing = (detail >= LEAST_DETAIL * np.quantile(detail, 0.9)).astype(np.float32)
    gap, growth, factor = fine_gap(focus), 1.0, 0
    for _ in range(4):
        if (wanted := linear_factor(images[0], gap * growth)) > factor:
            factor = wanted
            reduced = in_parallel(partial(shrink, factor=factor), images)
            moments = CellMoments.of(medians_of_three(reduced) if steadied else reduced, RATE_SIGMA)
            grid = [-(-side // (CELL * factor)) for side in images.shape[:0:-1]]
            share, power = (
                cv2.resize(cells, grid, interpolation=cv2.INTER_AREA).ravel()
                for cells in (focusing, detail * detail)
            )
            counted, kept = share >= 0.6 * share.max(), np.ptp(moments.detail, axis=0)
            if np.mean((kept < LEAST_KEPT * power)[counted]) > 0.5:
                rate = CellMoments.of(list(images), RATE_SIGMA).rate(focus, FEWEST_RATE_GAPS * gap)
                return 2 * float(np.sqrt(rate)) if rate else growth
            lasting = moments.detail.min(0) > LASTING * np.maximum(kept, np.median(kept[counted]))
            if 0 < kept[counted & ~lasting].sum() < moments.detail.min(0)[counted & lasting].sum():
                counted &= ~lasting  # or they would outvote the rest
            moments.sharpening[:, ~counted] = 0
        rate = moments.rate(focus, max(RATE_REACH * factor / growth, FEWEST_RATE_GAPS * gap))
        growth = 2 * factor * float(np.sqrt(rate)) if rate else growth
    return growth


def medians_of_three(images: list[np.ndarray]) -> list[np.ndarray]:
    """Of each image and its two neighbours."""
    threes = zip([images[1], *images], images, [*images[1:], images[-2]], strict=False)
    return [np.clip(own, np.minimum(a, b), np.maximum(a, b)) for a, own, b in threes]


def linear_factor(image: np.ndarray, step_px: float) -> int:
    """The reduction after which a step blurs by about half a pixel, if the image allows that."""
    return int(
        np.clip(round(2 * step_px), 1 + (image.size > 60_000), max(min(image.shape) // 40, 1))
    )


def lens_blur_px(sharp: np.ndarray, defocused: np.ndarray) -> float:
    """The σ of the blur that is left in a float32 patch at its best focus.

    Under a Gaussian of σ, the Laplacian's energy in natural pictures falls about as
    (σ² + blur²) ^ -2. The same patch out of focus holds the noise, which is taken off.
    """
    fine, coarse = (
        float(
            (laplacian_energy(sharp, sigma) - laplacian_energy(defocused, sigma))[4:-4, 4:-4].mean()
        )
        for sigma in PROBE_SIGMAS_PX
    )
    if not 0 < coarse < fine:
        return np.inf
    ratio, (narrow, wide) = np.sqrt(fine / coarse), np.square(PROBE_SIGMAS_PX)
    return float(np.sqrt(max((wide - ratio * narrow) / (ratio - 1), 0)))
