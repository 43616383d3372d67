"""The focus measure (III), summed over the sites of a pyramid.

SSAG, the sum of squared anti-Gaussians, is the energy that a Gaussian blur would take out of a
site. Tenengrad is the energy of its Sobel gradient.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.imaging.grids import shrink
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.intake.layers import Layers

COARSEST, FINEST = 5, 1
SSAG_SIGMA = 1.0
# The paper gives no thresholds. Both are multiples of the noise in the measure's own filter.
PIXEL_THRESHOLD = 2.0
MEASURABLE = 2.0


@dataclass(frozen=True)
class FocusPyramid:
    levels: dict[int, np.ndarray]
    """F (layers, rows, columns) at each level."""
    threshold: float
    """T⁰: the F for each pixel above which a site is focus measurable."""

    @property
    def focus_curves(self) -> np.ndarray:
        return self.levels[COARSEST]

    def focus_weight(self, level: int) -> np.ndarray:
        """α (19, 45). It is 1 where a site is focus measurable."""
        return np.minimum(1, self.levels[level].max(0) / np.float32(4**level * self.threshold))

    def focus_energy(self, level: int) -> np.ndarray:
        """U_f (17) for every class."""
        measure = self.levels[level]
        best = measure.max(0)
        return (best - measure) / np.maximum(best, np.float32(1e-30))


def ssag_detail(image: np.ndarray) -> np.ndarray:
    """g², where g is what a Gaussian removes (6-9)."""
    return (image - cv2.GaussianBlur(image, (0, 0), SSAG_SIGMA)) ** 2


def tenengrad_detail(image: np.ndarray) -> np.ndarray:
    return cv2.Sobel(image, -1, 1, 0) ** 2 + cv2.Sobel(image, -1, 0, 1) ** 2


# Each measure with its noise, as a multiple of the Laplacian's.
MEASURES = {"ssag": (ssag_detail, 0.27), "tenengrad": (tenengrad_detail, 3.3)}


def measure_focus(layers: Layers, measure: str = "ssag") -> FocusPyramid:
    detail, noise_ratio = MEASURES[measure]
    noise_energy = noise_ratio**2

    def sums(layer: int) -> list[np.ndarray]:
        energy = detail(layers.image(layer))
        energy *= energy >= PIXEL_THRESHOLD**2 * noise_energy
        pyramid = [energy]
        for _ in range(COARSEST):
            pyramid.append(4 * shrink(pyramid[-1], 2))  # (35)
        return pyramid[FINEST:]

    by_level = zip(*threaded(sums, range(len(layers))), strict=True)
    levels = {level: np.stack(maps) for level, maps in enumerate(by_level, FINEST)}
    return FocusPyramid(levels, MEASURABLE * noise_energy)
