"""How far each pixel's own evidence puts it from a supposed depth."""

from typing import NamedTuple

import cv2
import numpy as np

from focusrange.processing.default.bands import Band
from focusrange.processing.default.diffusion import regression_sums
from focusrange.processing.default.parameters import Parameters
from focusrange.processing.default.tiles import Tile
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import blurred

F = np.float32
COARSE_SHARE = 4.3  # its noise is smooth, so its variance overstates what one pixel adds
NEIGHBOURS_PX = 0.5  # a pixel's Laplacian may happen to be 0, so its neighbours help a little


class Offsets(NamedTuple):
    """float32 (rows, columns)."""

    offset: np.ndarray
    """In pixels of blur."""
    precision: np.ndarray
    """One over the offset's variance."""
    detail: np.ndarray
    """The power of the fine detail near that depth, over that of noise."""


def measure_offsets(tile: Tile, bands: list[Band], depth: np.ndarray, model: Parameters) -> Offsets:
    totals, details = np.zeros((2, depth.size), F), np.empty((2, depth.size), F)
    share = np.ones(depth.shape, F)
    for images, band, detail in zip(tile.bands, bands, details, strict=True):
        sums = regression_sums(tile, images, band, depth, share)
        for plane in sums:
            cv2.GaussianBlur(plane, (3, 3), NEIGHBOURS_PX, plane)
        # A layer's noise enters two pairs with opposite signs, so with many most of it cancels.
        cancelling = (
            model.efficiency * max(band.reaches[1] / np.median(np.diff(tile.focus)), 1.5) ** 2
        )
        terms = np.array([band.change_noise, 1], F) / F(cancelling)
        _add_band(sums.reshape(4, -1), depth.ravel(), share.ravel(), terms, totals, detail)
        if band is bands[0]:
            # The coarse band reaches farther sideways, so it speaks only where the fine one cannot.
            fine = blurred(totals[1].reshape(depth.shape), 2)
            share = F(COARSE_SHARE) / (1 + F(model.coarse_fading) * fine)
    weighted, precision = totals.reshape(2, *depth.shape)
    precision += F(1e-9)
    most = F(0.7 * model.reach)
    return Offsets(
        np.clip(weighted / precision, -most, most), precision, details[0].reshape(depth.shape)
    )


@kernel
def _add_band(
    sums: np.ndarray,
    depth: np.ndarray,
    share: np.ndarray,
    terms: np.ndarray,
    totals: np.ndarray,
    detail: np.ndarray,
) -> None:
    """The Laplacian has noise of its own, so a faint one counts for less than its size."""
    change_noise, misfit_share = terms[0], terms[1]
    moment, signal, noise, misfit, weighted, precision = (
        sums[0],
        sums[1],
        sums[2],
        sums[3],
        totals[0],
        totals[1],
    )
    for n in range(len(depth)):
        real, floor = max(signal[n], F(0)), noise[n] + F(1e-12)
        gain = share[n] * real
        gain /= (real + floor) * (change_noise + misfit_share * misfit[n])
        weighted[n] += gain * (moment[n] - signal[n] * depth[n])
        precision[n] += gain * real
    for n in range(len(depth)):
        detail[n] = max(signal[n], F(0)) / (noise[n] + F(1e-12))
