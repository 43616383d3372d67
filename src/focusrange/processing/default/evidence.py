"""What the default method measures."""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.diffusion import Band, measure_band
from focusrange.processing.grids import shrink
from focusrange.processing.layers import Layers
from focusrange.processing.parallel import threaded

S0, S1 = 0.0, 1.3
POOLED_BLUR_PX = 0.35  # layers whose blur differs by less than this are pooled against noise


@dataclass(frozen=True)
class Evidence:
    images: np.ndarray
    """The layers, pooled where the sweep is finer than the depth of field."""
    site: int
    site_images: np.ndarray
    bands: list[Band]
    noise: float
    tints: np.ndarray
    """Of the Laplacian of `images`."""

    @property
    def focus_curves(self) -> np.ndarray:
        rising = np.cumsum(self.bands[-1].sharpening, 0)
        curves = np.concatenate([np.zeros_like(rising[:1]), rising])
        return curves - curves.min(0)


def measure_focus(layers: Layers) -> Evidence:
    images = _pooled(layers)
    site = 1 if images is not layers.images and images.size < 8e6 else 2
    bands = [measure_band(images, sigma, site, layers.noise) for sigma in (S0, S1)]
    site_images = np.stack(list(threaded(lambda image: shrink(image, site), images)))
    return Evidence(images, site, site_images, bands, layers.noise, layers.tints if site == 2 else np.array([[cv2.resize(x, images.shape[:0:-1]) for x in t] for t in layers.tints]))


def _pooled(layers: Layers) -> np.ndarray:
    apart = np.subtract.outer(layers.focus, layers.focus) * layers.blur_per_step / POOLED_BLUR_PX
    weights = np.exp(-(apart**2) / 2)
    if weights.sum(1).max() < 1.2:
        return layers.images
    weights /= weights.sum(1, keepdims=True)
    return np.tensordot(weights.astype(np.float32), layers.images, 1)
