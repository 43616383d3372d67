"""A stack's noise, and the change of scale that makes it the same in light and in shade.

Where two neighbouring layers are both blurred, all that differs between them is noise. Its variance
is fitted as `floor + gain × value`, which covers read noise and shot noise, and the generalised
Anscombe transform then gives values whose noise is 1. Registration, which comes before the layers,
makes do with one figure for all values.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.imaging.filters import laplacian_energy
from focusrange.processing.imaging.grids import pick, shrink
from focusrange.processing.imaging.threads import in_parallel

BLOCK = 16  # pixels
# A difference has twice a layer's variance, and the quietest of several falls short of that.
QUIETEST = 1.5
PAIRS = 8


@dataclass(frozen=True)
class NoiseModel:
    """The variance that noise leaves in a layer's Laplacian: `floor + gain × (value − black)`."""

    black: float
    floor: float
    gain: float

    def sigma(self, value: float | np.ndarray) -> np.ndarray:
        return np.sqrt(self.floor + self.gain * np.maximum(value - self.black, 0))

    def stabilised(self, value: float | np.ndarray) -> np.ndarray:
        """The integral of 1 / sigma from black."""
        return 2 * (value - self.black) / (self.sigma(value) + np.sqrt(self.floor))

    def value(self, stabilised: np.ndarray) -> np.ndarray:
        """The way back from `stabilised`."""
        sigma = np.sqrt(self.floor) + self.gain / 4 * np.maximum(stabilised, 0)
        return self.black + stabilised * sigma


def sampled_pairs(images: int, count: int = PAIRS) -> np.ndarray:
    """The earlier image of each of a few pairs of neighbours, spread over the sweep."""
    return np.unique(np.linspace(0, images - 2, count).round().astype(int))


def rough_noise(images: np.ndarray) -> float:
    """The standard deviation in the Laplacian of float32 (frames, rows, columns), at any value."""
    changes = in_parallel(lambda k: _change(*images[k : k + 2]), sampled_pairs(len(images), 6))
    quietest = np.min(changes, 0)
    floor = (1e-4 * float(np.ptp(images[:, ::8, ::8]))) ** 2 + 1e-20
    unclipped = quietest[quietest > floor]
    return float(np.sqrt(np.median(unclipped) / 1.6 if unclipped.size else floor))


def block_noise(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """(2, blocks): the change between two float32 layers, and the value."""
    return np.stack([_change(earlier, later).ravel(), shrink(later, BLOCK).ravel()])


def _change(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """In each block, the mean squared Laplacian of the difference."""
    return shrink(laplacian_energy(cv2.subtract(later, earlier)), BLOCK)


def fit_noise(blocks: np.ndarray, least_sigma: float) -> NoiseModel:
    """`blocks` stacks `block_noise` of some pairs. `least_sigma` is what rounding alone leaves."""
    quietest = blocks[:, 0].argmin(0)
    variance, value = pick(blocks[:, 0], quietest) / QUIETEST, pick(blocks[:, 1], quietest)
    unclipped = variance > (least_sigma / 10) ** 2
    if unclipped.sum() < 4:
        return NoiseModel(float(value.min()), least_sigma**2, 0.0)
    variance, value = variance[unclipped], value[unclipped]
    dark, bright = np.array_split(value.argsort(), 2)
    low, high = (float(np.median(value[half])) for half in (dark, bright))
    quiet, loud = (float(np.median(variance[half])) for half in (dark, bright))
    black = float(value.min())
    gain = max(loud - quiet, 0) / (high - low) if high > low else 0.0
    # Texture that is never quite blurred passes for noise too. Shot noise bounds the slope.
    gain = min(gain, 0.75 * quiet / max(low - black, least_sigma))
    floor = min(quiet, float(np.median(variance))) - gain * (low - black)
    return NoiseModel(black, max(floor, least_sigma**2), gain)
