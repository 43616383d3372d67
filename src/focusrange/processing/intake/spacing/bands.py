"""The stack's most telling window, in rings of its spectrum."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from focusrange.processing.imaging.grids import blurred, quantile, shrink, square
from focusrange.processing.intake.registration.rough_depth import RoughDepth

STEP_PX = 0.6  # of blur, to which the images are reduced
SIDE, LEAST_SIDE = 160, 48  # of the window that is read, after that
BANDS = 0.2, 0.35, 0.55, 0.8, 1.1, 1.5, 2.0, 2.6  # their borders, as 2π f r
FINEST = 0.4  # cycles a pixel. Finer detail is mostly moiré
FEWEST_WAVES = 8  # in a band
SPECK = 4.0  # times the power of the kinks in three quarters of the window


class Bands(NamedTuple):
    products: np.ndarray
    """(bands, frames, frames): the inner products of the frames in each band."""
    waves: np.ndarray
    """How many each band has."""


def bands_of(rough: RoughDepth, step_px: float) -> Bands:
    """`step_px` is the blur between two frames, in the rough images' pixels."""
    most = min(rough.seen_images.shape[1:]) // LEAST_SIDE
    factor = int(np.clip(round(step_px / STEP_PX), 1, most))
    window = rough.fullest_window(np.ptp(rough.detail, axis=0) * rough.clarity, factor * SIDE)
    images = np.array([shrink(image, factor) for image in window])
    # A hard border would spill fine detail into the coarse bands.
    taper = np.outer(*map(_taper, images.shape[1:])) * _without_specks(images)
    images -= images.mean(0)
    images -= (images * taper).sum((1, 2), keepdims=True) / taper.sum()
    spectra = np.fft.rfft2(images * taper)
    cycles = np.hypot(np.fft.fftfreq(len(taper))[:, None], np.fft.rfftfreq(taper.shape[1]))
    borders = np.minimum(np.array(BANDS) / (2 * np.pi * step_px / factor), FINEST)
    rings = (spectra[:, (cycles >= low) & (cycles < high)] for low, high in pairwise(borders))
    bands = [ring.astype(complex) for ring in rings if ring.shape[1] >= FEWEST_WAVES]
    products = np.array([(band @ band.conj().T).real for band in bands])
    return Bands(products, np.array([band.shape[1] for band in bands]))


def _without_specks(images: np.ndarray) -> np.ndarray:
    """Weights from 0 to 1. A slip kinks every place, and a floating speck or a stamp only a few."""
    smooth = np.array([blurred(image, 1) for image in images])
    kinks = blurred(np.square(np.diff(smooth, 4, axis=0)).max(0), 2)
    weights = np.minimum(SPECK * quantile(kinks.ravel(), 0.75) / (kinks + 1e-20), 1)
    return blurred(cv2.erode(weights.astype(np.float32), square(2)), 2)


def _taper(length: int) -> np.ndarray:
    from_end = 1 - np.abs(np.linspace(-1, 1, length, dtype=np.float32))
    return np.sin(np.pi * np.minimum(2 * from_end, 0.5)) ** 2


def contrasts(frames: int) -> np.ndarray:
    """(frames − 1, frames): orthonormal rows that are blind to the frames' mean."""
    return np.linalg.svd(np.ones((1, frames)))[2][1:]
