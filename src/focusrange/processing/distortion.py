"""Where a pixel would lie through a perfect lens.

A place is a complex number here, right + i × down, from the picture's centre. The corners lie at
radius 1. The model is Brown's, to second order, with unequal and skewed axes and a tilted sensor.
"""

import msgspec
import numpy as np
from numpy.typing import ArrayLike

RADIAL = 2
"""The place of the usual barrel or pincushion among `distortion_terms`."""
UNEVEN_MAGNIFICATION = 1.25  # times the change that the frames show, until a grid has measured it


def distortion_terms(place: np.ndarray) -> list[np.ndarray]:
    """Aspect and skew, two radial orders, two keystones, and two of a centre that lies aside.
    None changes the mean scale at the centre."""
    outward, mirrored = place.real**2 + place.imag**2, place.conj()
    radial = place * outward
    keystones = place * place.real, place * place.imag
    return [mirrored, 1j * mirrored, radial, radial * outward, *keystones, outward, 1j * outward]


def magnifications(warps: np.ndarray) -> np.ndarray:
    """How many times as large as the reference each frame is, by its (2, 3) warp."""
    return np.sqrt(np.abs(np.linalg.det(warps[:, :, :2].astype(float))))


class Lateral(msgspec.Struct, frozen=True):
    """What a calibration corrects across the picture."""

    distortion: tuple[float, ...] = ()
    """`distortion_terms` times these is added to a place. Those left out are 0."""
    depths: tuple[float, ...] = ()
    magnifications: tuple[float, ...] = ()
    """On a stage, a pixel has its size in the frame where a place is sharp. That frame is so many
    times as large as the reference, at each of the rising `depths`."""

    def in_frames(self, depths: np.ndarray, warps: np.ndarray) -> "Lateral":
        """With the magnifications of a stack's (frames, 2, 3) warps. Even a warp that is off moves
        the picture by just what it says, so this undoes it exactly."""
        depths, first = np.unique(depths, return_index=True)
        scales = magnifications(warps[first])
        return Lateral(self.distortion, tuple(depths.tolist()), tuple(scales.tolist()))

    def ideal(self, place: np.ndarray, depth: ArrayLike) -> np.ndarray:
        if self.depths:
            place = place * np.interp(np.asarray(depth), self.depths, self.magnifications)
        terms = distortion_terms(place) if self.distortion else ()
        return sum((k * term for k, term in zip(self.distortion, terms, strict=False) if k), place)
