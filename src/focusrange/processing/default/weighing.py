"""How much each pixel's own measurement counts.

An outline's detail spills over the surface behind it, and its blur veils that surface in the
surface's own layers. Both make the surface seem nearer. So beside a lone edge and under a veil, an
offset toward the camera is soon taken for an outlier. In even texture no one edge can do that, and
the evidence is trusted further.
"""

from typing import NamedTuple

import cv2
import numpy as np

from focusrange.processing.default.offsets import Offsets
from focusrange.processing.default.parameters import Parameters
from focusrange.processing.imaging.compiled import kernel
from focusrange.processing.imaging.grids import blurred, enlarge, shrink, square

F = np.float32
NOISE_FLOOR = 1.4  # of detail, in units of the noise's power
CLASS_PRECISION = 4e-5  # a class alone says next to nothing, but keeps a blank place where it is


class Texture(NamedTuple):
    """What kind of detail surrounds each pixel. float32 (rows, columns), from 0 to 1."""

    even: np.ndarray
    """Detail everywhere."""
    lone: np.ndarray
    """A few edges that outshine the rest."""
    spill: np.ndarray
    """Such an edge is all that the pixel itself measures."""

    @classmethod
    def of(cls, detail: np.ndarray, model: Parameters) -> "Texture":
        """The more the detail's mean exceeds its geometric mean, the less even it is."""

        def around(values: np.ndarray) -> np.ndarray:
            small = cv2.blur(cv2.blur(shrink(values, 2), (7, 7)), (9, 9))
            return enlarge(small, 2, detail.shape, smooth=True)

        floored, close = detail + F(NOISE_FLOOR), blurred(detail, 2)
        usual = cv2.exp(around(cv2.log(floored)))
        ratio = np.square(around(floored) / (F(model.uneven) * usual))
        even = 1 / (1 + ratio * ratio)
        spill = np.maximum(close - F(model.uneven) * usual, 0) / (close + usual)
        return cls(even * np.maximum(1 - F(NOISE_FLOOR) / usual, 0), 1 - even, spill * spill)


def weighed(
    depth: np.ndarray, offsets: Offsets, texture: Texture, tolerance: float, model: Parameters
) -> np.ndarray:
    """float32 (2, rows, columns): what each pixel measured, and its weight. Offsets up to
    `tolerance` are no cause for doubt."""
    slope = F(model.veil_slope)
    veil = depth - _cones(cv2.transpose(_cones(cv2.transpose(depth), slope)), slope)
    drop = cv2.dilate(depth, square(2)) - depth
    maps = depth, offsets.offset, offsets.precision, texture.spill, texture.even, veil, drop
    terms = (
        *(tolerance, model.pixel_error**2, model.step_variance),
        *(model.outlier**-2, model.veil_outlier**-2, model.spill_outlier**-2),
    )
    out = np.empty((2, *depth.shape), F)
    _weigh(*(part.ravel() for part in maps), np.array(terms, F), out[0].ravel(), out[1].ravel())
    return out


@kernel
def _weigh(
    depth: np.ndarray,
    offset: np.ndarray,
    precision: np.ndarray,
    spill: np.ndarray,
    even: np.ndarray,
    veil: np.ndarray,
    drop: np.ndarray,
    terms: np.ndarray,
    measured: np.ndarray,
    weight: np.ndarray,
) -> None:
    tolerance, floor, step_variance = terms[0], terms[1], terms[2]
    outlier, veil_outlier, spill_outlier = terms[3], terms[4], terms[5]
    zero, one, two, prior = F(0), F(1), F(2), F(CLASS_PRECISION)
    for n in range(len(depth)):
        variance = one / precision[n]
        behind = min(max(veil[n] - tolerance, zero), two)
        before = min(max(drop[n] - tolerance - F(0.5), zero), two)
        doubt = veil_outlier * behind + spill_outlier * spill[n] if offset[n] < 0 else zero
        excess = max(abs(offset[n]) - tolerance, zero)
        misfit = one + excess * excess / (variance + one / (outlier + doubt) + even[n])
        own = one / ((variance + floor + step_variance * (behind + before)) * misfit * misfit)
        measured[n], weight[n] = depth[n] + offset[n] * own / (own + prior), own + prior


@kernel
def _cones(depth: np.ndarray, slope: float) -> np.ndarray:
    """Down each column, the least of depth + slope × distance: how near the nearest thing is whose
    blur reaches a pixel."""
    rows, width = depth.shape
    downward, lowest = depth.copy(), depth.copy()
    for row in range(1, rows):
        above, own, out = downward[row - 1], depth[row], downward[row]
        for x in range(width):
            out[x] = min(own[x], above[x] + slope)
    for row in range(rows - 1, -1, -1):
        below, own, out = lowest[min(row + 1, rows - 1)], downward[row], lowest[row]
        for x in range(width):
            out[x] = min(own[x], below[x] + slope)
    return lowest
