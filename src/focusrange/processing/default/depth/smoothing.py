"""The smoothest surface that the measurements allow.

    U = Σ pixels precision × (depth − measured)² + Σ links (rise − slope)² / variance

Along one line a Kalman smoother solves this exactly. Rows and columns take turns, in both orders.
A pixel's window is about 1 / √(precision × variance) wide: narrow where the evidence is good or the
surface rough, and as wide as need be across a blank. A link with a huge variance is a cut.
"""

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import Map, PerPixel, kernel, pointwise, scratch

F = np.float32
Links = list[np.ndarray]
"""float32 (rows, columns) for the link from each pixel down, and for the one across."""


def smoothed(
    measured: np.ndarray,
    precision: np.ndarray,
    roughness: np.ndarray,
    variances: Links,
    slopes: Links,
) -> tuple[np.ndarray, np.ndarray]:
    """The surface, and the mean precision within each pixel's window. All are float32 (rows,
    columns). `roughness` is the variance of a link that is not cut."""
    turn = cv2.transpose
    down = variances[0], slopes[0], roughness
    across = turn(variances[1]), turn(slopes[1]), turn(roughness)
    first = map(turn, _smooth(*map(turn, _smooth(measured, precision, *down)), *across))
    second = _smooth(*map(turn, _smooth(turn(measured), turn(precision), *across)), *down)
    return _mean_of_orders(*first, *second)


@pointwise
def _mean_of_orders(
    first: PerPixel, weight: PerPixel, second: PerPixel, other: PerPixel
) -> tuple[float, float]:
    return (first * weight + second * other) / (weight + other + 1e-30), 0.5 * (weight + other)


def _smooth(measured: np.ndarray, *others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means, weights = np.empty_like(measured), np.empty_like(measured)
    _down_and_up(measured, *others, means, weights)
    return means, weights


@kernel
def _down_and_up(
    measured: Map,
    precision: Map,
    variance: Map,
    slope: Map,
    roughness: Map,
    means: Map,
    weights: Map,
) -> None:
    """Along each column, as an information filter: a message is a precision, and that times a
    mean."""
    rows, width = measured.shape
    info, info_mean = scratch(width, F), scratch(width, F)
    info[:], info_mean[:] = 0.0, 0.0
    for row in range(rows):
        for x in range(width):
            weight = info[x] + precision[row, x]
            mean = info_mean[x] + precision[row, x] * measured[row, x]
            kept = 1.0 / (1.0 + variance[row, x] * weight)
            info[x], info_mean[x] = weight * kept, (mean + weight * slope[row, x]) * kept
            means[row, x], weights[row, x] = mean, weight
    info[:], info_mean[:] = 0.0, 0.0
    for row in range(rows - 1, -1, -1):
        link = max(row - 1, 0)
        for x in range(width):
            total = weights[row, x] + info[x]
            means[row, x] = (means[row, x] + info_mean[x]) / total
            # The even precision a pixel that would add up to this total.
            window = total * roughness[row, x]
            weights[row, x] = total * window / (np.sqrt(4.0 + window * window) + 2.0)
            weight = info[x] + precision[row, x]
            mean = info_mean[x] + precision[row, x] * measured[row, x]
            kept = 1.0 / (1.0 + variance[link, x] * weight)
            info[x], info_mean[x] = weight * kept, (mean - weight * slope[link, x]) * kept
