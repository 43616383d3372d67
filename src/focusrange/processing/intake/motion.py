"""Models of the motion between two frames, and their robust fit to the cells' shifts.

A model is a sum of fields of shifts. Each moves the picture's corners by about a pixel, so that
its coefficient reads in pixels.
"""

import numpy as np

OUTLIER = 3.0  # a cell with this many times the usual χ² counts half
REWEIGHTINGS = 2
CLEAR = 4.0  # standard errors
HARMLESS_PX = 0.1


def centred(points: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Columns and rows from the picture's centre, with its corners at a radius of 1."""
    radius = np.hypot(shape[0], shape[1]) / 2
    x, y = points[..., 0] - (shape[1] - 1) / 2, points[..., 1] - (shape[0] - 1) / 2
    return x / radius, y / radius


def motion_fields(points: np.ndarray, shape: tuple[int, ...], count: int) -> np.ndarray:
    """(points, 2, count): the first few of two shifts, zoom, turn, two shears, two keystones."""
    x, y = centred(points, shape)
    fields = np.empty((*x.shape, 2, count))
    zero, one = np.zeros_like(x), np.ones_like(x)
    across, down = (one, zero, x, -y, x, y, x * x, x * y), (zero, one, y, x, -y, x, x * y, y * y)
    for n in range(count):
        fields[..., 0, n], fields[..., 1, n] = across[n], down[n]
    return fields


def as_warp(coefficients: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The 3 × 3 warp of a model that has no keystones."""
    right, down, zoom, turn, stretch, shear = (*coefficients, 0, 0)[:6]
    linear = np.array([[zoom + stretch, shear - turn], [shear + turn, zoom - stretch]])
    linear /= np.hypot(shape[0], shape[1]) / 2
    warp = np.eye(3)
    warp[:2, :2] += linear
    warp[:2, 2] = (right, down) - linear @ ((shape[1] - 1) / 2, (shape[0] - 1) / 2)
    return warp


def as_motion(warp: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The way back from `as_warp`, for shift, zoom and turn."""
    centre, radius = np.array([shape[1] - 1, shape[0] - 1, 2]) / 2, np.hypot(shape[0], shape[1]) / 2
    return np.array([*(warp @ centre - centre)[:2], radius * (warp[0, 0] - 1), radius * warp[1, 0]])


def fit_motion(
    fields: np.ndarray, shifts: np.ndarray, roots: np.ndarray, prior: np.ndarray, mean: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and their precision matrix, by least squares with Cauchy's weights.
    `prior` is the precision with which they are expected at `mean`."""
    design = (roots @ fields).reshape(-1, fields.shape[2])
    target = (roots * shifts[:, None]).sum(2).ravel() - design @ mean
    strength = (roots**2).sum((1, 2))
    telling, weights = strength >= 0.5 * strength.mean(), np.ones(len(roots))
    for _ in range(REWEIGHTINGS + 1):
        weighted = design.T * weights.repeat(2)
        precision = weighted @ design + prior
        change = np.linalg.solve(precision, weighted @ target)
        errors = (target - design @ change) ** 2
        chi2 = errors[::2] + errors[1::2]
        usual = np.partition(chi2[telling], middle := telling.sum() // 2)[middle]
        weights = 1 / (1 + chi2 / (OUTLIER * max(usual, 0.3)))
    # Noise alone would wander. Each independent direction moves only as far as it is clear of its
    # own error, or is so well known that the error does no harm.
    strengths, directions = np.linalg.eigh(precision)
    moves = directions.T @ change
    expected = np.maximum(moves**2 * strengths - CLEAR**2, HARMLESS_PX**2 * strengths)
    return mean + directions @ (moves * expected / (1 + expected)), precision


def misfit(errors: np.ndarray, roots: np.ndarray) -> float:
    """The cost that `fit_motion` lowers, of (cells, 2) errors of shift."""
    return float(np.log1p(((roots * errors[:, None]).sum(2) ** 2).sum(1) / OUTLIER).sum())
