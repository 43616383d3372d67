"""Undo a blur that varies over the picture.

Each tile is deconvolved with the few blurs that it holds, and the results are blended by the map.
Wiener steps alternate with an edge-preserving filter, which takes out their noise and ringing
(half-quadratic splitting).
"""

from itertools import product

import cv2
import numpy as np

from focusrange.processing.defocus.bands import measure_bands
from focusrange.processing.defocus.result import DefocusMap
from focusrange.processing.defocus.spectrum import PIXEL_SIGMA_PX, Shape, transfer
from focusrange.processing.imaging.threads import threaded
from focusrange.progress import Progress, silent

RESTORED_SIGMA_PX = (0.6, 0.8, 5.0, 6.5)
"""Restoring fades in and out between these. Less is sharp, and more lies under the noise."""
SPARED_SIGMA_PX = 0.9
"""In the in-focus region, this much may be the softness of the subject itself."""
LAYER_STEP_PX = 0.4
MAP_ERROR = 0.15
"""Relative. Allowing for it keeps edges from ringing."""
SCENE_VARIANCE = 100.0
"""In squared grey levels: how far a sharp pixel may lie from the filtered estimate."""
LEAST_NOISE = {"gaussian": 0.5, "disc": 4.0}
"""In squared grey levels. A disc comes from a real lens, with a tone curve and often with JPEG."""
PEAK_GROWTH = 1.0
"""Only a peak or a trough may leave the range of its neighbours, by this share of its height."""
ROUNDS = 3

_TILE_PX, _MARGIN_PX = 256, 24
_WINDOW = np.ones((17, 17), np.uint8)
_NEIGHBOURS = np.ones((5, 5), np.uint8)
_CORE_PX = _TILE_PX - 2 * _MARGIN_PX


def deblur(image: np.ndarray, blur: DefocusMap, progress: Progress = silent) -> np.ndarray:
    """The image with its own channels and type. Alpha and sharp parts keep their values."""
    result = image.copy()
    sigma, in_focus, shape = blur
    if in_focus.all() and np.median(sigma[::4, ::4]) < SPARED_SIGMA_PX:
        return result
    capped = np.minimum(sigma, np.float32(RESTORED_SIGMA_PX[-1]))
    capped[in_focus & (sigma < SPARED_SIGMA_PX)] = 0
    # An outline is as sharp as its best side, and the rounds would diverge at a step in sigma.
    sigma = cv2.blur(cv2.erode(capped, _WINDOW), _WINDOW.shape)
    channels = np.moveaxis(np.atleast_3d(result)[..., :3], -1, 0)
    for done, channel in enumerate(channels):
        progress("Deblurring", done, len(channels))
        _deblur_in_place(channel, sigma, shape)
    return result


def _deblur_in_place(channel: np.ndarray, sigma: np.ndarray, shape: Shape) -> None:
    bands = measure_bands(channel, cells=2000)
    noise = max(float(bands.noise[:2].max()), LEAST_NOISE[shape])
    filters = _filters(shape, noise)
    padding = [(_MARGIN_PX, _MARGIN_PX + -side % _CORE_PX) for side in sigma.shape]
    seen, sigma = np.pad(channel, padding, "reflect"), np.pad(sigma, padding, "reflect")

    def restore(corner: tuple[int, ...]) -> None:
        top, left = corner
        tile = np.s_[top : top + _TILE_PX, left : left + _TILE_PX]
        levels = ((seen[tile] - seen[tile].mean()) / bands.grey_level).astype(np.float32)
        change = _change(levels, sigma[tile], filters, noise)[_MARGIN_PX:, _MARGIN_PX:]
        core = channel[top : top + _CORE_PX, left : left + _CORE_PX]
        total = core + bands.grey_level * change[: core.shape[0], : core.shape[1]]
        if core.dtype.kind in "iu":
            total = np.rint(total).clip(np.iinfo(core.dtype).min, np.iinfo(core.dtype).max)
        core[:] = total

    list(threaded(restore, product(*(range(0, side, _CORE_PX) for side in channel.shape))))


def _filters(shape: Shape, noise: float) -> np.ndarray:
    """(3, layers, rows, columns) over a tile's cosine transform: the blur and two inverses.

    The first inverse expects small gradients, and the second a small change to the estimate.
    """
    axis = np.arange(_TILE_PX) / (2 * _TILE_PX)
    frequency = np.hypot(axis[:, None], axis).astype(np.float32)
    slope = 4 * np.sin(np.pi * axis) ** 2
    gradient = slope[:, None] + slope
    filters = []
    for sigma in np.arange(0, RESTORED_SIGMA_PX[-1] + LAYER_STEP_PX, LAYER_STEP_PX).tolist():
        kept = [transfer(shape, sigma * (1 + MAP_ERROR * side), frequency) for side in (-1, 0, 1)]
        if shape == "disc":  # no lens gives a perfect one
            kept.append(transfer("gaussian", sigma, frequency))
        blur, power = np.mean(kept, axis=0), np.mean(np.square(kept), axis=0)
        # The wider a real lens's blur, the less it resembles either shape.
        caution = noise / SCENE_VARIANCE * max(sigma / 2.2, 1) ** 6
        filters.append([blur, blur / (power + caution * gradient), blur / (power + caution)])
    return np.array(filters, np.float32).swapaxes(0, 1)


def _change(tile: np.ndarray, sigma: np.ndarray, filters: np.ndarray, noise: float) -> np.ndarray:
    """What to add to a tile. Only the misfit is inverted, so sharp parts send out no ripples."""
    low, high = cv2.erode(tile, _WINDOW), cv2.dilate(tile, _WINDOW)
    strength = np.interp(sigma, RESTORED_SIGMA_PX, (0, 1, 1, 0)).astype(np.float32)
    strength *= _agreement(tile, sigma, high - low, noise)
    if not strength.any():
        return strength
    excess = np.sqrt(np.maximum(sigma**2 - PIXEL_SIGMA_PX**2, 0))
    layer = excess / LAYER_STEP_PX
    layers = range(int(layer.min()), int(np.ceil(layer.max())) + 1)
    weights = {index: np.maximum(1 - abs(layer - index), 0) for index in layers}

    def filtered(plane: np.ndarray, bank: np.ndarray) -> np.ndarray:
        spectrum, total = cv2.dct(plane), np.zeros_like(plane)
        for index, weight in weights.items():
            cv2.accumulateProduct(weight, cv2.idct(spectrum * bank[index]), total)
        return total

    blur, first, later = filters
    sharp = tile.copy()
    for inverse in [first] + [later] * ROUNDS:
        sharp += strength * (_flatten(sharp, SCENE_VARIANCE * noise) - sharp)
        sharp += strength * filtered(tile - filtered(sharp, blur), inverse)
    trough, peak = cv2.erode(high, _WINDOW) - tile, tile - cv2.dilate(low, _WINDOW)
    low, high = cv2.erode(tile, _NEIGHBOURS), cv2.dilate(tile, _NEIGHBOURS)
    return sharp.clip(low - PEAK_GROWTH * trough, high + PEAK_GROWTH * peak) - tile


def _agreement(
    tile: np.ndarray, sigma: np.ndarray, contrast: np.ndarray, noise: float
) -> np.ndarray:
    """From 1 down to 0 where the picture is sharper than the map says: hairs, and burnt-out lights.

    A blurred picture seldom bends by more than half its contrast over sigma squared.
    """
    across, down = (abs(cv2.Sobel(tile, -1, *order, ksize=1)) for order in ((2, 0), (0, 2)))
    bend = cv2.dilate(cv2.max(across, down), _WINDOW) - np.float32(4 * np.sqrt(6 * noise))
    return cv2.blur(np.clip(2 - 2 * bend * sigma**2 / (contrast + 1), 0, 1), (9, 9))


def _flatten(tile: np.ndarray, variance: float) -> np.ndarray:
    """Smooth away ripples of less than this variance, and keep edges: a self-guided filter."""
    mean = cv2.blur(tile, (3, 3))
    local = np.maximum(cv2.blur(tile * tile, (3, 3)) - mean * mean, 0)
    kept = local / (local + variance)
    return cv2.blur(kept, (3, 3)) * tile + cv2.blur(mean - kept * mean, (3, 3))
