"""Whether a picture's blur is a disc or a Gaussian. Deblurring with the wrong one rings.

A disc's spectrum has zeros with weak lobes between them. The bands are too wide to show these, so
they are looked for in the Fourier transforms of a sample of patches.
"""

from functools import cache

import numpy as np

from focusrange.processing.defocus.bands import Bands, brightness
from focusrange.processing.defocus.spectrum import Shape, transfer

PATCH_PX = 48
MOST_PATCHES_A_SIDE = 10
CLEARLY = 0.03
"""Most lenses give a disc, so a Gaussian must leave less error by this much, as a logarithm."""

_SIGMAS_PX = 0.8 * 1.06 ** np.arange(34)
_SLOPES = (1.0, 1.8, 2.6, 3.4)
_FREQUENCY = np.hypot(np.fft.fftfreq(PATCH_PX)[:, None], np.fft.rfftfreq(PATCH_PX)).ravel()


def blur_shape(image: np.ndarray, bands: Bands) -> Shape:
    if min(image.shape[:2]) < PATCH_PX:
        return "disc"
    noise = float(bands.noise[0]) + 0.1  # and that of rounding
    spectra = _spectra(image) / bands.grey_level**2 + 1e-9
    gaussian, disc = (_least_error(spectra, _models(one), noise) for one in ("gaussian", "disc"))
    structure = np.log1p(spectra[:, 2] / (10 * noise))  # blank patches fit both alike
    return (
        "gaussian" if np.average(np.log(disc / gaussian), weights=structure) > CLEARLY else "disc"
    )


def _spectra(image: np.ndarray) -> np.ndarray:
    """(patches, rings): the power all over the picture. White noise gives its variance."""
    tops, lefts = (
        np.linspace(0, side - PATCH_PX, min(2 * side // PATCH_PX, MOST_PATCHES_A_SIDE), dtype=int)
        for side in image.shape[:2]
    )
    patches = np.array(
        [brightness(image[y : y + PATCH_PX, x : x + PATCH_PX]) for y in tops for x in lefts], float
    )
    taper = np.hanning(PATCH_PX + 2)[1:-1]
    window = np.outer(taper, taper) / np.sum(taper**2)
    power = abs(np.fft.rfft2(window * (patches - patches.mean(axis=(1, 2), keepdims=True)))) ** 2
    return _ring_means(power.reshape(len(patches), -1))


@cache
def _models(shape: Shape) -> np.ndarray:
    """(models, rings): what each blur leaves of each slope's spectrum."""
    kept = np.array([transfer(shape, sigma, _FREQUENCY) ** 2 for sigma in _SIGMAS_PX])
    scenes = [np.maximum(_FREQUENCY, 0.5 / PATCH_PX) ** -slope for slope in _SLOPES]
    rings = np.pad(_ring_means(np.vstack([kept * one for one in scenes])), ((0, 0), (1, 1)), "edge")
    return (rings[:, :-2] + 4 * rings[:, 1:-1] + rings[:, 2:]) / 6  # the window's leakage


def _ring_means(power: np.ndarray) -> np.ndarray:
    rings = np.rint(_FREQUENCY * PATCH_PX)
    return np.stack([power[:, rings == r].mean(axis=1) for r in range(2, PATCH_PX // 2 + 1)], -1)


def _least_error(spectra: np.ndarray, models: np.ndarray, noise: float) -> np.ndarray:
    """For each patch, the mean squared logarithmic error of the best model at its best strength."""
    found = spectra[:, None]
    lowest_rings = np.log((found + noise)[..., :4] / models[:, :4])
    signal = models * np.exp(lowest_rings.mean(axis=-1, keepdims=True))
    for _ in range(2):  # Gauss-Newton steps in the logarithm of the strength
        error, share = np.log(found / (signal + noise)), signal / (signal + noise)
        step = (error * share).sum(axis=-1) / (share**2 + 1e-9).sum(axis=-1)
        signal *= np.exp(step.clip(-2, 2))[..., None]
    return np.mean(np.log(found / (signal + noise)) ** 2, axis=-1).min(axis=-1)
