"""The registered grey frames on which depth is found, and what they reveal about the optics."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from focusrange.processing.chain import Chain
from focusrange.processing.geometry import Geometry
from focusrange.processing.grids import moved, rescaled, shrink
from focusrange.processing.first_pass import Glance
from focusrange.processing.parallel import threaded
from focusrange.processing.resampling import resample_evenly

BLOCK = 16
CURVE_WIDTH_PX = 3.9  # how far a blur's radius grows across the focus curve of a natural texture


@dataclass(frozen=True)
class Layers:
    images: np.ndarray
    """float32 (layers, rows, columns), at the working size, on the reference frame's grid."""
    tints: np.ndarray
    """float32 (2 or 0, layers, rows, columns): colour differences, at half that size."""
    indices: np.ndarray
    """Each layer's index in the stack."""
    focus: np.ndarray
    """Where each layer is focused: rising, linear in blur, and about 1 a step.
    The methods give depth on this scale."""
    factor: int
    """Frame pixels to a working pixel."""
    geometry: Geometry
    noise: float
    """The standard deviation that noise leaves in a layer's Laplacian."""
    blur_per_step: float
    """The growth of the blur's radius, in working pixels, for each unit of `focus`."""

    def __len__(self) -> int:
        return len(self.images)

    @property
    def shape(self) -> tuple[int, int]:
        return self.images.shape[1], self.images.shape[2]

    def reversed(self) -> "Layers":
        focus = self.focus[-1] - self.focus[::-1]
        images, tints = self.images[::-1].copy(), self.tints[:, ::-1].copy()
        return replace(self, images=images, tints=tints, indices=self.indices[::-1], focus=focus)

    def range_class(self, depth: np.ndarray) -> np.ndarray:
        return np.interp(depth, self.focus, self.indices).astype(np.float32)

    def nearest_layer(self, depth: np.ndarray) -> np.ndarray:
        return np.searchsorted((self.focus[1:] + self.focus[:-1]) / 2, depth)

    def xyz(self, depth: np.ndarray, site: int) -> np.ndarray:
        """The 3-D point of each site, for sites that are `site` working pixels wide."""
        rows, columns = (np.indices(depth.shape) + 0.5) * site * self.factor - 0.5
        return self.geometry.xyz(self.range_class(depth), rows, columns)


def build_layers(
    glances: list[Glance], chain: Chain, axis: np.ndarray, factor: int, geometry: Geometry
) -> Layers:
    """`axis` is each frame's focus on any scale along which blur grows evenly."""
    indices = np.array(sorted(chain.links))
    images = np.empty((len(indices), *glances[0].grey.shape), np.float32)
    rows, columns = ((side + 1) // 2 for side in images.shape[1:])
    tints = np.empty((len(glances[0].tints), len(indices), rows, columns), np.float32)

    def place(layer: int) -> np.ndarray:
        link, glance = chain.links[indices[layer]], glances[indices[layer]]
        resample_evenly(glance.grey, link.warp, np.float32(link.gain), images[layer])
        for tint, out in zip(glance.tints, tints[:, layer], strict=True):
            out[:] = link.gain * moved(tint, rescaled(link.warp, 0.5), out.shape)
        detail = cv2.Laplacian(cv2.GaussianBlur(images[layer], (5, 5), 1), -1)
        return shrink(cv2.multiply(detail, detail), BLOCK).ravel()

    curves = np.stack(list(threaded(place, range(len(indices)))))
    focus = np.abs(axis[indices] - axis[indices[0]]) / np.median(np.abs(np.diff(axis)))
    noise, blur = _noise(images), _blur_per_step(curves, focus)
    return Layers(images, tints, indices, focus.astype(np.float32), factor, geometry, noise, blur)


def _noise(images: np.ndarray) -> float:
    """Where two neighbouring layers are both blurred, all that differs between them is noise."""

    def change(layer: int) -> np.ndarray:
        difference = cv2.Laplacian(images[layer + 1] - images[layer], -1)
        return shrink(cv2.multiply(difference, difference), BLOCK)

    layers = np.unique(np.linspace(0, len(images) - 2, 6).round().astype(int))
    quietest = np.min(list(threaded(change, layers)), 0)
    floor = (1e-4 * float(np.ptp(images[:, ::8, ::8]))) ** 2 + 1e-20
    unclipped = quietest[quietest > floor]
    return float(np.sqrt(np.median(unclipped) / 1.6 if unclipped.size else floor))


def _blur_per_step(curves: np.ndarray, focus: np.ndarray) -> float:
    """From the width of the clearest focus curves, each an area over a height."""
    peaks = curves - curves.min(0)
    height = peaks.max(0)
    clarity = height / (curves.max(0) + 0.05 * curves.max(0).mean() + 1e-20)
    clear = (clarity >= np.quantile(clarity, 0.7)) & (height > 0)
    if not clear.any():
        return 1.0
    width = np.median(np.gradient(focus) @ peaks[:, clear] / height[clear])
    return float(CURVE_WIDTH_PX / width)
