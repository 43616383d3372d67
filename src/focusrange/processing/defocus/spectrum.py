"""How well each blur explains a local spectrum.

The paper's prior says that a sharp edge rises within a pixel. The same holds for texture in the
frequency domain: a sharp scene's power falls as a power of the frequency, and blur makes it fall
faster. So each band is predicted from the next coarser one, and the blur is judged by the errors.
"""

from functools import cache
from typing import Literal

import numpy as np

from focusrange.processing.defocus.bands import ARTEFACTS, band_responses
from focusrange.processing.imaging.disc import disc_transfer

BlurShape = Literal["disc", "gaussian"]
SHAPES: tuple[BlurShape, ...] = ("disc", "gaussian")
SLOPES = (2.0, 2.8)
"""Power falls as the frequency to minus these: the first in texture, the second at edges."""
PIXEL_SIGMA_PX = 0.3
"""The blur of the pixel's own area, which no image is without."""
SIGMA_PER_RADIUS = 0.54
"""Of the Gaussian that is closest to a disc."""
TOLERANCE = 0.6
"""The usual error of a prediction, as the logarithm of a ratio."""


@cache
def candidates(levels: int) -> np.ndarray:
    """The values of sigma that are tried, in pixels: 0.15 apart at first, then 20% apart."""
    sigmas = [PIXEL_SIGMA_PX]
    while sigmas[-1] < 2 ** (levels - 1):
        sigmas.append(max(sigmas[-1] + 0.15, sigmas[-1] * 1.2))
    return np.array(sigmas, np.float32)


def transfer(shape: BlurShape, sigma_px: float, frequency: np.ndarray) -> np.ndarray:
    """The share of each frequency's amplitude that a blur keeps."""
    if shape == "gaussian":
        return np.exp(-2 * (np.pi * sigma_px * frequency) ** 2)
    return disc_transfer(2 * np.pi * sigma_px / SIGMA_PER_RADIUS * frequency)


def misfit(pairs: np.ndarray, noise: np.ndarray, shape: BlurShape) -> np.ndarray:
    """The cost of each slope and candidate, on two new last axes, for `Bands.pairs`."""
    falls = _falls(len(noise) // 2, shape)
    floor = noise + np.float32(ARTEFACTS)
    cost = np.zeros((*pairs.shape[2:], *falls.shape[1:]), np.float32)
    for band, (finer, coarser) in enumerate(pairs[..., None, None]):
        signal = np.maximum(coarser - noise[band + 1], 0)
        found = np.maximum(finer, noise[band]) + floor[band]
        error = signal / found * falls[band]
        error += (noise[band] + floor[band]) / found
        np.square(np.log(error, out=error), out=error)
        error += TOLERANCE**2
        np.log(error, out=error)
        error -= np.float32(np.log(TOLERANCE**2))
        error *= signal / (signal + 3 * floor[band + 1])
        cost += error
    return cost


def best_sigma(cost: np.ndarray, levels: int) -> np.ndarray:
    """The minimum of a `misfit`, interpolated between the candidates."""
    sigmas = candidates(levels)
    cost = cost.min(axis=-2)
    best = cost.argmin(axis=-1, keepdims=True).clip(1, len(sigmas) - 2)
    below, at, above = (np.take_along_axis(cost, best + step, -1)[..., 0] for step in (-1, 0, 1))
    offset = (below - above) / np.maximum(2 * (below + above - 2 * at), 1e-12)
    index = best[..., 0] + offset.clip(-1, 1)
    return np.interp(index, np.arange(len(sigmas)), sigmas).astype(np.float32)


@cache
def _falls(levels: int, shape: BlurShape) -> np.ndarray:
    """(pairs, slopes, candidates): a band's energy over that of the next coarser one."""
    frequency, responses = band_responses(levels)
    defocus = np.sqrt(np.maximum(candidates(levels) ** 2 - PIXEL_SIGMA_PX**2, 0))
    kept = np.array([transfer(shape, sigma, frequency) for sigma in defocus])
    kept *= transfer("gaussian", PIXEL_SIGMA_PX, frequency)
    scenes = np.array([frequency**-slope for slope in SLOPES])
    energy = np.einsum("bsf,cf->bsc", responses[:, None] * scenes, kept**2) + 1e-30
    return (energy[:-1] / energy[1:]).astype(np.float32)
