"""The smoothest surface that the measurements allow.

    U = Σ pixels precision × (depth − measured)² + Σ links (rise − slope)² / variance

Along one line a Kalman smoother solves this exactly. Rows and columns take turns, in both orders.
A pixel's window is about 1 / √(precision × variance) wide: narrow where the evidence is good or the
surface rough, and as wide as need be across a blank. A link with a huge variance is a cut.
"""

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import kernel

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
    first, weight = map(turn, _smooth(*map(turn, _smooth(measured, precision, *down)), *across))
    second, other = _smooth(*map(turn, _smooth(turn(measured), turn(precision), *across)), *down)
    return cv2.blendLinear(first, second, weight * F(1e9), other * F(1e9)), cv2.addWeighted(
        weight, 0.5, other, 0.5, 0
    )


@kernel
def _smooth(
    measured: np.ndarray,
    precision: np.ndarray,
    variance: np.ndarray,
    slope: np.ndarray,
    roughness: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Down each column and up again. A message is a precision, and that times a mean."""
    rows, width = measured.shape
    means, weights = np.empty((rows, width), F), np.empty((rows, width), F)
    known, told = np.zeros(width, F), np.zeros(width, F)
    for row in range(rows):
        y, w, q, g = measured[row], precision[row], variance[row], slope[row]
        mean, weight = means[row], weights[row]
        for x in range(width):
            mean[x], weight[x] = told[x] + w[x] * y[x], known[x] + w[x]
        for x in range(width):
            kept = F(1) / (F(1) + q[x] * weight[x])
            known[x], told[x] = weight[x] * kept, (mean[x] + weight[x] * g[x]) * kept
    known, told = np.zeros(width, F), np.zeros(width, F)
    for row in range(rows - 1, -1, -1):
        y, w, q, g = (
            measured[row],
            precision[row],
            variance[max(row - 1, 0)],
            slope[max(row - 1, 0)],
        )
        mean, weight, rough = means[row], weights[row], roughness[row]
        for x in range(width):
            total = weight[x] + known[x]
            mean[x] = (mean[x] + told[x]) / total
            # The even precision a pixel that would add up to this total.
            window = total * rough[x]
            weight[x] = total * window / (np.sqrt(F(4) + window * window) + F(2))
        for x in range(width):
            total = known[x] + w[x]
            kept = F(1) / (F(1) + q[x] * total)
            known[x], told[x] = total * kept, (told[x] + w[x] * y[x] - total * g[x]) * kept
    return means, weights
