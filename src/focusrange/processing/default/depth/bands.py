"""The two bands of detail in which diffusion is measured: their widths, rates and noise."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from focusrange.processing.default.depth.parameters import DEPTH
from focusrange.processing.imaging.grids import blurred
from focusrange.processing.imaging.threads import in_parallel
from focusrange.processing.intake.blur import CellMoments, fine_gap
from focusrange.processing.intake.layers import Layers

F = np.float32
LAYER_BLUR_PX = 0.55  # what resampling has already done to a layer's noise


@dataclass(frozen=True)
class Band:
    """One scale of detail."""

    contrast: float
    """The stack's, against the usual."""
    coarseness: float
    """The gap between layers over the widest linear one, and at least 1."""
    sigma: float
    """Of the Gaussian that smooths the layers, in pixels."""
    reaches: tuple[float, float]
    """Pairs count out to this much blur from the focus: at an end of the sweep, and within it."""
    rates: tuple[float, float]
    """For each of those. A real lens's blur is no Gaussian, so the rate falls with the reach."""
    detail_noise: float
    """The variance that noise leaves in a pair's mean Laplacian."""
    change_noise: float
    """And in its difference."""


def measure_bands(layers: Layers) -> list[Band]:
    """The fine band and the coarse one. Aberrations slow the diffusion of fine detail most, so
    each band's rate is measured."""
    strips = in_parallel(layers.sample, range(len(layers)))

    def band(sigma: float, reach: float, usual: float) -> tuple[Band, CellMoments]:
        moments, reaches = CellMoments.of(strips, sigma), (DEPTH.end_reach * reach, reach)
        short, long = (_rate(moments, layers.focus, each, usual) for each in reaches)
        short = max(
            (short + long) / 2, long, 0.8 * usual
        )  # too low a rate pushes surfaces out of the sweep
        noise = noise_response(sigma)
        return Band(contrast, coarseness, sigma, reaches, (short, long), *noise), moments

    contrast = (
        float(np.ptp(np.quantile([strip[::3, ::3] for strip in strips], [0.002, 0.998]))) + 1
    ) / DEPTH.usual_contrast
    coarseness = max(fine_gap(layers.focus) / DEPTH.linear_gap, 1)
    wider = DEPTH.gap_sigma * DEPTH.linear_gap * (coarseness - 1)
    fine, moments = band(wider, DEPTH.reach, DEPTH.usual_rates[0])
    # Smoothing finds faint things in noise, but spreads strong edges. So the coarse band is the
    # finer, the more contrast there is, and the more detail even the faintest places have.
    faintest = float(np.quantile(moments.detail.max(0), 0.05)) / fine.detail_noise
    smoothing = DEPTH.coarse_sigma * contrast**-DEPTH.contrast_power / (1 + faintest / 2) ** 0.5
    sigma = float(np.hypot(np.clip(smoothing, *DEPTH.coarse_sigmas), 2 * wider))
    return [fine, band(sigma, DEPTH.coarse_reach, DEPTH.usual_rates[1])[0]]


def _rate(moments: CellMoments, focus: np.ndarray, reach: float, usual: float) -> float:
    """Surfaces at an end of the sweep have pairs on one side only, and can but nudge the usual."""
    if rate := moments.rate(focus, reach, within=True):
        return float(np.clip(rate, usual / 4, 2 * usual))
    rate = moments.rate(focus, reach) or usual
    return rate if 0.8 < rate / usual < 1.4 else usual


def layer_noise() -> np.ndarray:
    """What one pixel's noise leaves in a layer. Any filter's squared response sums to its noise."""
    impulse = np.zeros((25, 25), F)
    impulse[12, 12] = 1
    layer = blurred(impulse, LAYER_BLUR_PX)
    return layer / np.linalg.norm(cv2.Laplacian(layer, -1))


@cache
def noise_response(sigma: float) -> tuple[float, float]:
    """The variance that noise leaves in a pair's mean Laplacian, and in its difference."""
    band = blurred(layer_noise(), sigma)
    return float((cv2.Laplacian(band, -1) ** 2).sum() / 2), float(2 * (band**2).sum())
