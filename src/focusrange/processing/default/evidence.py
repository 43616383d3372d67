"""What the default method measures."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from focusrange.processing.default.diffusion import Band, measure_band
from focusrange.processing.imaging.grids import enlarge, shrink, square
from focusrange.processing.imaging.threads import aside, threaded
from focusrange.processing.intake.layers import Layers

BAND_SIGMAS_PX = (0.0, 1.3)
POOLED_BLUR_PX = 0.35  # layers whose blur differs by less than this are pooled against noise
RATE_REACH_PX = 3.0  # of blur
MOST_SITES = 8_000_000  # over all layers, where a site is a single pixel
TINT = 0.5  # an edge in colour against one in brightness


@dataclass(frozen=True)
class Evidence:
    images: np.ndarray
    """The layers, pooled where the sweep is finer than the depth of field."""
    site: int
    """The width of a site in pixels: 1 where pooling has quietened the noise, or else 2."""
    site_images: np.ndarray
    site_tints: np.ndarray
    bands: list[Band]
    """The fine one, then the coarse one."""
    rates: list[float]
    """Of diffusion, in each band."""

    @property
    def focus_curves(self) -> np.ndarray:
        return self.bands[-1].focus_curves(8 // self.site)


def measure_focus(layers: Layers) -> Evidence:
    images = _pooled(layers)
    site = 1 if images is not layers.images and images.size < MOST_SITES else 2
    shrinking = aside(_on_sites, images, site, layers.whites)
    bands = [measure_band(images, sigma, site, layers.noise) for sigma in BAND_SIGMAS_PX]
    (site_images, glare), tints = shrinking.result(), layers.tints
    for band in bands:
        for pair, sites in enumerate(glare):
            band.sharpening[pair].put(sites, 0)
            band.detail[pair].put(sites, band.detail_noise)
    if site == 1:
        tints = np.array([[enlarge(t, 2, layers.shape, smooth=True) for t in ts] for ts in tints])
    reach = max(RATE_REACH_PX / layers.blur_per_step, 1.5)
    ideal = layers.blur_per_step**2 / 4  # aberrations feign less, and the fit would overshoot
    rates = list(
        threaded(lambda band: band.rate(layers.focus, reach, 16 // site, 0.9 * ideal), bands)
    )
    return Evidence(images, site, site_images, tints, bands, rates)


def _pooled(layers: Layers) -> np.ndarray:
    apart = np.subtract.outer(layers.focus, layers.focus) * layers.blur_per_step / POOLED_BLUR_PX
    weights = np.exp(-(apart**2) / 2)
    if np.median(weights.sum(1)) < 1.2:
        return layers.images
    weights /= weights.sum(1, keepdims=True)
    return np.tensordot(np.where(weights > 1e-4, weights, 0).astype(np.float32), layers.images, 1)


def _on_sites(
    images: np.ndarray, site: int, whites: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The layers on the sites, and for each pair the sites of glare, whose evidence is void.

    A clipped highlight swells with blur but keeps a sharp rim, which would pass for focus.
    """
    site_images = np.stack([shrink(image, site) for image in images])
    clipped = (site_images >= whites[:, None, None]).view(np.uint8)
    pairs = (cv2.dilate(earlier | later, square(1)) for earlier, later in pairwise(clipped))
    return site_images, [np.flatnonzero(pair.view(bool)) for pair in pairs]
