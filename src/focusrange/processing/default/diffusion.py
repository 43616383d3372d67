"""Defocus as diffusion: a focus measure that does not spill.

From one frame to the next, a picture changes in proportion to its own Laplacian:

    earlier − later = rate × gap × (depth − focus) × Laplacian,    rate = blur_per_step² / 4

So the product of the two sides is positive until the sweep reaches a surface and negative after,
at every pixel, even beside a strong edge, where plain high-pass energy peaks in the wrong frame.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import blurred, shrink
from focusrange.processing.imaging.threads import in_bands

LAYER_BLUR_PX = 0.55  # what resampling has already done to a layer's noise


@dataclass(frozen=True)
class Band:
    """Means over each site, for each pair of neighbouring layers, at one scale of detail.

    All are float32 (pairs, rows, columns), in units of the noise in `sharpening`.
    """

    sharpening: np.ndarray
    """(earlier − later) × Laplacian."""
    detail: np.ndarray
    """Laplacian²."""
    change: np.ndarray
    """(earlier − later)²."""
    detail_noise: float
    change_noise: float

    def focus_curves(self, block: int) -> np.ndarray:
        """The sharpening summed up to each layer, on blocks of sites. It peaks at the focus."""
        rising = np.cumsum([shrink(pair, block) for pair in self.sharpening], 0)
        curves = np.concatenate([np.zeros_like(rising[:1]), rising])
        return curves - curves.min(0)

    def rate(self, focus: np.ndarray, reach: float, block: int, least: float) -> float:
        """The rate of diffusion, from the pairs in reach of each clear peak, or else `least`."""
        sharpening, detail = (
            np.stack([shrink(pair, block).ravel() for pair in moment])
            for moment in (self.sharpening, self.detail)
        )
        gaps, peak = np.diff(focus)[:, None], 1 + sharpening[:-1].cumsum(0).argmax(0)
        away = focus[peak] - focus[:-1, None] - gaps / 2
        weight = np.maximum(1 - (away / np.maximum(reach, gaps)) ** 2, 0) ** 3
        weight = weight * np.maximum(detail - self.detail_noise, 0)
        total = weight.sum(0)
        away -= (weight * away).sum(0) / (total + 1e-20)
        ratio = sharpening / (np.maximum(detail - self.detail_noise, 0) * gaps + 1e-20)
        rates = (weight * away * ratio).sum(0) / ((weight * away**2).sum(0) + 1e-20)
        clear = (rates > 0) & (total > 2 * self.detail_noise)
        if not clear.any():
            return least
        # Near an end of the sweep `least` is too high, since it comes from a curve that is cut off.
        rates = np.where((peak > 1) & (peak < len(gaps) - 1), np.maximum(rates, least), rates)
        return float(np.median(rates[clear & (total >= np.median(total[clear]))]))


def measure_band(images: np.ndarray, sigma: float, site: int, noise: float) -> Band:
    """`noise` is the standard deviation of the noise in a layer's Laplacian."""
    spread, detail_noise, change_noise = _noise_response(sigma, site)
    sharpening, detail, change = _moments(images, sigma, site, 1 / (spread * noise**2))
    return Band(sharpening, detail, change, detail_noise / spread, change_noise / spread)


@cache
def _noise_response(sigma: float, site: int) -> tuple[float, float, float]:
    white = np.random.default_rng(0).standard_normal((3, 96, 96), np.float32)
    images = np.stack([blurred(image, LAYER_BLUR_PX) for image in white])
    scale = 1 / cv2.Laplacian(images[0], -1).var()
    sharpening, detail, change = _moments(images, sigma, site, scale)
    return float(sharpening.std()), float(detail.mean()), float(change.mean())


def _moments(images: np.ndarray, sigma: float, site: int, scale: float) -> np.ndarray:
    layers, rows, columns = images.shape
    moments = np.empty((3, layers - 1, -(-rows // site), -(-columns // site)), np.float32)

    def prepare(image: np.ndarray) -> np.ndarray:
        margins = 1, 1 + rows % site, 1, 1 + columns % site
        return cv2.copyMakeBorder(blurred(image, sigma), *margins, cv2.BORDER_REFLECT_101)

    def run(first: int, last: int) -> None:
        later = prepare(images[first])
        for pair in range(first, last):
            earlier, later = later, prepare(images[pair + 1])
            _add_up(earlier, later, site, np.float32(scale / site**2), *moments[:, pair])

    in_bands(run, layers - 1)
    return moments


@kernel
def _add_up(
    earlier: np.ndarray,
    later: np.ndarray,
    site: int,
    scale: float,
    sharpening: np.ndarray,
    detail: np.ndarray,
    change: np.ndarray,
) -> None:
    """The three products on each site. The pictures have a margin of one pixel."""
    width = earlier.shape[1] - 2
    curve, step = np.empty((2, width), np.float32), np.empty((2, width), np.float32)
    for row in range(len(detail)):
        for line in range(site):
            a, b = earlier[site * row + line :], later[site * row + line :]
            for x in range(width):
                around = a[0, x + 1] + a[2, x + 1] + a[1, x] + a[1, x + 2]
                around += b[0, x + 1] + b[2, x + 1] + b[1, x] + b[1, x + 2]
                centre = a[1, x + 1] + b[1, x + 1]
                curve[line, x] = np.float32(0.5) * around - np.float32(2) * centre
                step[line, x] = a[1, x + 1] - b[1, x + 1]
        for out, p, q in ((sharpening, step, curve), (detail, curve, curve), (change, step, step)):
            if site == 1:
                for x in range(width):
                    out[row, x] = scale * p[0, x] * q[0, x]
                continue
            for x in range(width // 2):
                total = p[0, 2 * x] * q[0, 2 * x] + p[0, 2 * x + 1] * q[0, 2 * x + 1]
                total += p[1, 2 * x] * q[1, 2 * x] + p[1, 2 * x + 1] * q[1, 2 * x + 1]
                out[row, x] = scale * total
