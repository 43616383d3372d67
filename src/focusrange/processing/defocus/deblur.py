"""Undo a blur that varies over the picture.

A Wiener filter is right only if the blur is known exactly, and even then it leaves noise and
ringing. So each tile is deconvolved in four ways (wiener.py), and a small network that sees all
four decides what to add to each pixel. It was fitted with maps that were wrong as real ones are.
"""

from itertools import product

import cv2
import numpy as np

from focusrange.processing.defocus.bands import measure_bands
from focusrange.processing.defocus.result import DefocusMap
from focusrange.processing.defocus.ringing import limited
from focusrange.processing.defocus.spectrum import BlurShape
from focusrange.processing.defocus.wiener import corrections
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.networks import run_network
from focusrange.progress import Progress, silent

RESTORED_SIGMA_PX = (0.55, 0.7, 5.0, 6.5)
"""Restoring fades in and out between these. Less is sharp, and more lies under the noise."""
SPARED_SIGMA_PX = 0.8
"""In the in-focus region, this much may be the softness of the subject itself."""
GAUSSIAN_TRIM = ((1.0, 2.2), (1.08, 0.92))
"""Two sigmas, and the factor on each. No zeros tell a Gaussian blur from a soft subject, so a wide
reading is more often too wide, and a narrow one too narrow."""
LEAST_NOISE = 0.7
"""In squared grey levels: what rounding, a tone curve and JPEG leave even in a clean picture."""
SHARED_DETAIL = 0.85
"""Channels are deblurred as one if their mean explains this share of their detail."""

_TILE_PX, _MARGIN_PX = 256, 20
_CORE_PX = _TILE_PX - 2 * _MARGIN_PX
_SEEN_PX = 6  # the part of the margin that the network is given


def deblur(image: np.ndarray, blur: DefocusMap, progress: Progress = silent) -> np.ndarray:
    """The image with its own channels and type. Alpha and sharp parts keep their values."""
    result = image.copy()
    sigma, in_focus, shape = blur
    if in_focus.all() and np.median(sigma[::4, ::4]) < SPARED_SIGMA_PX:
        return result
    source, target = (np.atleast_3d(one)[..., :3] for one in (image, result))
    count = source.shape[2]
    groups = [slice(count)] if _share_detail(source) else [slice(n, n + 1) for n in range(count)]
    levels = [noise_and_grey_level(source[..., group]) for group in groups]

    def restore(corner: tuple[int, ...]) -> None:
        widths = _tile(sigma, corner).clip(max=RESTORED_SIGMA_PX[-1])
        widths[_tile(in_focus, corner) & (widths < SPARED_SIGMA_PX)] = 0
        widths = softened(widths)
        strength = np.interp(_inner(widths, _MARGIN_PX), RESTORED_SIGMA_PX, (0, 1, 1, 0))
        if not strength.any():
            return
        if shape == "gaussian":
            widths *= np.interp(widths, *GAUSSIAN_TRIM)
        for group, (noise, grey_level) in zip(groups, levels, strict=True):
            pixels = _tile(source[..., group], corner).transpose(2, 0, 1)
            pixels = pixels.astype(np.result_type(pixels, np.float32), order="C")
            tile = ((pixels - pixels[:, :1, :1]) / grey_level).astype(np.float32, copy=False)
            change = _change(tile, widths, shape, noise) * np.float32(grey_level * strength)
            total = _inner(pixels, _MARGIN_PX) + change
            if image.dtype.kind in "iu":
                total = np.rint(total).clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
            core = target[corner[0] :, corner[1] :, group][:_CORE_PX, :_CORE_PX]
            for channel, plane in enumerate(total):
                core[..., channel] = plane[: core.shape[0], : core.shape[1]]

    corners = list(product(*(range(0, side, _CORE_PX) for side in sigma.shape)))
    for done, _ in enumerate(threaded(restore, corners)):
        progress("Deblurring", done, len(corners))
    return result


def noise_and_grey_level(channels: np.ndarray) -> tuple[float, float]:
    """The noise's variance in squared grey levels, and a grey level in the image's own values."""
    bands = measure_bands(channels, cells=2000)
    return max(float(bands.noise[:2].max()), LEAST_NOISE), bands.grey_level


def softened(sigma: np.ndarray) -> np.ndarray:
    """The map without steps. An outline is as sharp as its sharper side."""
    return cv2.blur(cv2.erode(sigma, np.ones((13, 13), np.uint8)), (13, 13))


def features(
    tile: np.ndarray, sigma: np.ndarray, shape: BlurShape, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """The network's eight planes for a tile in grey levels, and the local contrast.

    The network reads and answers in units of that contrast, so one rule serves every edge.
    """
    planes = np.empty((8, *tile.shape), np.float32)
    planes[:4] = corrections(tile, sigma, shape, noise)
    planes[4] = _detail(tile)
    contrast = cv2.sqrt(_smoothed(planes[4] ** 2, 9) + 4 * noise)
    planes[1:3] -= planes[0]
    planes[:5] /= contrast
    planes[5] = np.log(contrast / np.float32(4 * noise**0.5))
    planes[6] = np.log(sigma + 0.3) - 0.7
    planes[7] = 0.5 if shape == "disc" else -0.5
    return planes, contrast


def _change(tile: np.ndarray, sigma: np.ndarray, shape: BlurShape, noise: float) -> np.ndarray:
    """What to add to the core of a (channels, rows, columns) tile.

    The channels' mean is deblurred. Each takes as much of that change as it has of the detail.
    """
    mean = tile.mean(axis=0)
    planes, contrast = features(mean, sigma, shape, noise)
    planes, contrast, seen, sigma = (
        _inner(one, _MARGIN_PX - _SEEN_PX) for one in (planes, contrast, mean, sigma)
    )
    change = limited(run_network("deblur", planes)[0] * contrast, seen, sigma, noise)
    change = _inner(change, _SEEN_PX)[None]
    if len(tile) == 1:
        return change
    details = np.array([_detail(channel) for channel in _inner(tile, _MARGIN_PX - _SEEN_PX)])
    together = np.array([_smoothed(one, 6) for one in details * details.mean(axis=0)])
    # Where there is little but noise, the shares are those of the whole tile.
    usual = together.mean(axis=(1, 2), keepdims=True) / (together.mean() + 1e-6)
    shares = _inner(together, _SEEN_PX) + 4 * noise * usual
    return change * shares / (shares.mean(axis=0) + 1e-6)


def _share_detail(channels: np.ndarray) -> bool:
    """True of a photograph, and not of fluorescence, where each channel shows other things."""
    stride = max(1, round((channels[..., 0].size / 1e5) ** 0.5))
    steps = channels[::stride, 6::stride].astype(np.float32) - channels[::stride, :-6:stride]
    steps /= abs(steps).max() or 1
    mean = steps.mean(axis=2, keepdims=True)
    energy = cv2.blur(np.square(mean[..., 0]), (5, 5)) + 1e-12
    explained = np.square(cv2.blur(steps * mean, (5, 5))).reshape(steps.shape) / energy[..., None]
    return bool(explained.sum() >= SHARED_DETAIL * np.square(steps).sum())


def _detail(plane: np.ndarray) -> np.ndarray:
    return plane - _smoothed(plane, 7)


def _smoothed(plane: np.ndarray, side: int) -> np.ndarray:
    """As by two box filters, which take longer."""
    triangle = np.float32(np.convolve(np.ones(side), np.ones(side)) / side**2)
    return cv2.sepFilter2D(plane, -1, triangle, triangle)


def _tile(values: np.ndarray, corner: tuple[int, ...]) -> np.ndarray:
    """A copy of the core at this corner with its margin, mirrored where it leaves the picture."""
    starts = [start - _MARGIN_PX for start in corner]
    part = values[tuple(slice(max(start, 0), start + _TILE_PX) for start in starts)]
    before = [max(-start, 0) for start in starts]
    padding = [(n, _TILE_PX - n - side) for n, side in zip(before, part.shape, strict=False)]
    return np.pad(part, padding + [(0, 0)] * (values.ndim - 2), "symmetric")


def _inner(planes: np.ndarray, margin: int) -> np.ndarray:
    return planes[..., margin:-margin, margin:-margin]
