"""From the blend and the cut to the picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from focusrange.processing.fusion.bands import energy, expanded, grey, split
from focusrange.processing.fusion.tune import T

QUIETED_LEVELS = 3


def corrected(
    blend: np.ndarray,
    cut: np.ndarray,
    trust: np.ndarray,
    shares: tuple[float, ...],
    noise: Sequence[float],
) -> np.ndarray:
    """The blend, moved to the cut where that is trusted and differs by more than its noise.
    Both are float32 (channels, rows, columns), and `trust` has their rows and columns."""
    rests, levels = list((cut - blend) * trust), []
    for sigma in noise[:QUIETED_LEVELS]:
        bands, rests = zip(*map(split, rests), strict=True)
        levels.append((bands, _above_noise(grey(bands, shares), T.wk * sigma**2)))
    for bands, real in levels[::-1]:
        real = expanded(real, bands[0].shape)
        rests = [
            band * real + expanded(rest, band.shape)
            for band, rest in zip(bands, rests, strict=True)
        ]
    return blend + rests


def sharpen(picture: np.ndarray, blur: np.ndarray, shares: tuple[float, ...], noise: float) -> None:
    """Undo, in place, the little blur of a surface between two focal planes. `blur` is its radius
    in the nearer of them, in pixels."""
    bands = [split(plane)[0] for plane in picture[: len(shares)]]
    real = expanded(_above_noise(grey(bands, shares), T.wn * noise**2), blur.shape)
    gain = (1 + T.sharp * np.minimum(blur * blur, 1)) * real - 1
    for plane, band in zip(picture, bands, strict=False):
        cv2.accumulateProduct(band, gain, plane)


def _above_noise(band: np.ndarray, variance: float) -> np.ndarray:
    """The share of a band's energy that is not noise, on the next coarser grid."""
    return 1 - np.float32(variance) / np.maximum(energy(band), np.float32(variance))
