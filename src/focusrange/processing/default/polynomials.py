"""A plane or a quadric for each region, by weighted least squares."""

import numpy as np

from focusrange.processing.imaging.compiled import kernel

PLANE, QUADRIC = 3, 6  # terms: 1, x, y, x², xy, y²
POWER_OF_X = (0, 1, 0, 2, 1, 0)
USUAL_OFFSET_PX, USUAL_SLOPE, USUAL_CURVATURE = 2.0, 0.02, 0.0005  # in pixels of blur, a site


def stiffness(blur_per_step: float) -> np.ndarray:
    """One over the variance that each term has on usual surfaces."""
    usual = np.repeat([USUAL_OFFSET_PX, USUAL_SLOPE, USUAL_CURVATURE], [1, 2, 3])
    return (blur_per_step / usual) ** 2


def fit_polynomials(
    regions: np.ndarray, value: np.ndarray, weight: np.ndarray, resistance: np.ndarray
) -> np.ndarray:
    """The fitted value at each site. `resistance` holds each term's coefficient near zero."""
    regions = np.ascontiguousarray(regions, np.int32)
    centres, moments = _moments(regions, int(regions.max()) + 1, value, weight)
    terms = len(resistance)
    normal = moments[:, :terms, :terms] + np.diag(resistance)
    coefficients = np.zeros((len(centres), QUADRIC))
    coefficients[:, :terms] = np.linalg.solve(normal, moments[:, QUADRIC, :terms, None])[..., 0]
    return _evaluate(regions, centres, coefficients)


@kernel
def _moments(
    regions: np.ndarray, count: int, value: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each region's centre, and the weighted sums of the products of its terms and its value."""
    rows, columns = regions.shape
    centres, moments = np.zeros((count, 3)), np.zeros((count, QUADRIC + 1, QUADRIC))
    for row in range(rows):
        for column in range(columns):
            region, w = regions[row, column], weight[row, column]
            centres[region, 0] += w * column
            centres[region, 1] += w * row
            centres[region, 2] += w
    for region in range(count):
        centres[region, 0] /= centres[region, 2] + 1e-30
        centres[region, 1] /= centres[region, 2] + 1e-30
    for row in range(rows):
        column = 0
        while column < columns:  # y is constant along a run, so only powers of x are summed
            region = regions[row, column]
            w0 = w1 = w2 = w3 = w4 = v0 = v1 = v2 = 0.0
            while column < columns and regions[row, column] == region:
                x, w = column - centres[region, 0], np.float64(weight[row, column])
                w0, w1, w2, w3, w4 = w0 + w, w1 + w * x, w2 + w * x**2, w3 + w * x**3, w4 + w * x**4
                w *= value[row, column]
                v0, v1, v2 = v0 + w, v1 + w * x, v2 + w * x**2
                column += 1
            y = row - centres[region, 1]
            of_x, of_value, of_y = (w0, w1, w2, w3, w4), (v0, v1, v2), (1.0, 1.0, y, 1.0, y, y * y)
            for i in range(QUADRIC):
                moments[region, QUADRIC, i] += of_value[POWER_OF_X[i]] * of_y[i]
                for j in range(QUADRIC):
                    moments[region, i, j] += of_x[POWER_OF_X[i] + POWER_OF_X[j]] * of_y[i] * of_y[j]
    return centres, moments


@kernel
def _evaluate(regions: np.ndarray, centres: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    out = np.empty(regions.shape, np.float32)
    for row in range(regions.shape[0]):
        for column in range(regions.shape[1]):
            region = regions[row, column]
            x, y, c = column - centres[region, 0], row - centres[region, 1], coefficients[region]
            out[row, column] = c[0] + x * (c[1] + c[3] * x + c[4] * y) + y * (c[2] + c[5] * y)
    return out
