"""The shape and the exact width of a blur, from the Fourier spectra of patches.

A disc's spectrum has rings of zeros whose radii give its width closely, and a Gaussian's has none.
Deblurring with the wrong shape or width makes edges ring. The half-octave bands are too wide to
show the zeros, so a network reads each patch's power at every distance from the spectrum's centre.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from focusrange.processing.defocus.spectrum import SHAPES, BlurShape
from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.networks import run_network

PATCH_PX = 48
LEAST_STRIDE_PX = 12
MOST_PATCHES = 5000


@dataclass(frozen=True)
class Rings:
    shape: BlurShape
    """Of the whole picture's blur."""
    log_sigma: np.ndarray
    """float32 (rows, columns) of patches, which are centred on a grid that covers the picture."""
    precision: np.ndarray
    """One over the variance of `log_sigma`."""


def read_rings(image: np.ndarray, grey_level: float) -> Rings:
    """`grey_level` is one of 255 steps of the picture's range, in the image's own values."""
    found = run_network("rings", ring_spectra(to_grey(image), grey_level))
    # Most lenses give a disc, so that is the choice where the patches cannot tell.
    shape: BlurShape = "gaussian" if np.mean(np.tanh(found[4] / 2)) > 0.02 else "disc"
    log_sigma, log_error = found[2 * SHAPES.index(shape) :][:2]
    return Rings(shape, log_sigma, np.exp(-2 * log_error))


def ring_spectra(grey: np.ndarray, grey_level: float, stride_px: float = 0) -> np.ndarray:
    """float32 (rings, rows, columns): the log power of each patch's outermost ring, and the rise
    from each ring to the next one inwards."""
    if min(grey.shape) < PATCH_PX:
        grey = np.pad(grey, [(0, max(PATCH_PX - side, 0)) for side in grey.shape], "symmetric")
    stride_px = stride_px or max(LEAST_STRIDE_PX, (grey.size / MOST_PATCHES) ** 0.5)
    tops, lefts = (_starts(side, round(side / stride_px)) for side in grey.shape)
    windows = sliding_window_view(grey, (PATCH_PX, PATCH_PX))
    transform, ring_means = _matrices()
    power = []
    for top in tops:
        patches = windows[top, lefts].astype(np.float32)
        patches -= patches.mean(axis=(1, 2), keepdims=True)
        patches /= grey_level
        spectra = np.square(transform @ patches @ transform.T)
        power.append(spectra.reshape(len(lefts), -1) @ ring_means)
    log_power = np.log(np.moveaxis(np.array(power), -1, 0) + 0.05)
    return np.concatenate([log_power[-1:] / 2, -2 * np.diff(log_power, axis=0) - 0.6])


def _starts(side: int, count: int) -> np.ndarray:
    centres = (np.arange(max(count, 1)) + 0.5) * side / max(count, 1)
    return (centres - PATCH_PX / 2).astype(np.intp).clip(0, side - PATCH_PX)


@cache
def _matrices() -> tuple[np.ndarray, np.ndarray]:
    """The tapered Fourier transform of a row, as cosines and sines, and the mean over each ring.

    On patches this small, matrix products are several times faster than the FFT.
    """
    half = PATCH_PX // 2
    cycles = np.r_[0 : half + 1, 1:half]
    phase = 2 * np.pi * np.outer(cycles, np.arange(PATCH_PX)) / PATCH_PX
    taper = np.hanning(PATCH_PX + 2)[1:-1]
    transform = np.vstack([np.cos(phase[: half + 1]), np.sin(phase[half + 1 :])]) * taper
    transform /= np.linalg.norm(transform, axis=1, keepdims=True)  # white noise keeps its variance
    ring = np.rint(np.hypot(cycles[:, None], cycles)).clip(0, half + 4).ravel()
    members = ring[:, None] == np.arange(1, half + 5)
    return transform.astype(np.float32), (members / members.sum(axis=0)).astype(np.float32)
