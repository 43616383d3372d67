"""Registration of two neighbouring frames, whose blur is nearly the same: motion and gain."""

from dataclasses import dataclass

import cv2
import numpy as np

FINEST_PIXELS = 70_000
COARSEST_SIDE = 20
PATCH = (9, 9)
MOST_ITERATIONS = 12
CONVERGED_PX = 0.02


@dataclass(frozen=True)
class Link:
    """How a second frame relates to a first."""

    warp: np.ndarray
    """3 × 3: takes (column, row, 1) in the first frame to the same place in the second."""
    gain: float
    """The second frame times this is as bright as the first."""
    mismatch: float
    """The share of the two pictures' variance that the warp leaves unexplained."""

    def then(self, onward: "Link") -> "Link":
        return Link(onward.warp @ self.warp, self.gain * onward.gain, onward.mismatch)

    def reversed(self) -> "Link":
        return Link(np.linalg.inv(self.warp), 1 / self.gain, self.mismatch)


SAME = Link(np.eye(3), 1.0, 0.0)

Pyramid = list[tuple[int, np.ndarray]]
"""Smoothed copies of a frame with their reduction factors, the coarsest first."""


def pyramid(grey: np.ndarray) -> Pyramid:
    levels, factor = [], 1
    while not levels or min(grey.shape) >= COARSEST_SIDE:
        if grey.size <= FINEST_PIXELS or min(grey.shape) < 2 * COARSEST_SIDE:
            levels.append((factor, cv2.GaussianBlur(grey, (5, 5), 0.6)))
        grey, factor = cv2.pyrDown(grey), 2 * factor
    return levels[::-1]


def register(first: Pyramid, second: Pyramid, *, align: bool = True) -> Link:
    """Fit scale, rotation, shift and gain from coarse to fine, or the gain alone."""
    link = SAME
    for (factor, fixed), (_, moving) in zip(first, second, strict=True):
        # Bilinear sampling exaggerates small shifts. Sampling a doubled copy all but cures that.
        fixed, moving = cv2.pyrUp(fixed)[::2, ::2].copy(), cv2.pyrUp(moving)
        to_level = np.diag([1 / factor, 1 / factor, 1])
        warp = to_level @ link.warp @ np.linalg.inv(to_level)
        for _ in range(MOST_ITERATIONS):
            step = _improve(fixed, moving, warp, align)
            warp = warp @ step.warp
            if largest_shift(step.warp, fixed.shape) < CONVERGED_PX:
                break
        link = Link(np.linalg.inv(to_level) @ warp @ to_level, step.gain, step.mismatch)
    return link


def largest_shift(warp: np.ndarray, shape: tuple[int, ...]) -> float:
    """How far a warp moves the picture's corners, in pixels."""
    corners = np.array([[0, shape[1], 0, shape[1]], [0, 0, shape[0], shape[0]], [1, 1, 1, 1]])
    return float(np.hypot(*(warp @ corners - corners)[:2]).max())


def _improve(fixed: np.ndarray, doubled: np.ndarray, warp: np.ndarray, align: bool) -> Link:
    """One robust Gauss-Newton step."""
    rows, columns = fixed.shape
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(doubled, 2 * warp[:2], (columns, rows), flags=flags)
    overlap = np.zeros_like(fixed)
    overlap[2:-2, 2:-2] = 1
    overlap *= cv2.warpAffine(overlap, warp[:2], (columns, rows), flags=flags)
    inside = (overlap > 0.99).view(np.uint8)
    (fixed_mean, spread), warped_mean = cv2.meanStdDev(fixed, mask=inside), cv2.mean(warped, inside)
    if 4 * cv2.countNonZero(inside) < inside.size:
        return Link(np.eye(3), 1.0, 1.0)
    lit = min(fixed_mean.item(), warped_mean[0]) > 0
    gain = fixed_mean.item() / warped_mean[0] if lit else 1.0
    warped = np.where(inside, warped * gain, fixed)

    mean, residual = cv2.addWeighted(fixed, 0.5, warped, 0.5, 0), fixed - warped
    floor = 1e-7 * (fixed_mean.item() ** 2 + spread.item() ** 2) + 1e-20
    misfit = np.abs(cv2.blur(residual**2, PATCH))
    mismatch = cv2.mean(misfit, inside)[0] / (2 * spread.item() ** 2 + floor)
    if not align:
        return Link(np.eye(3), gain, mismatch)

    radius = np.float32(np.hypot(rows, columns) / 2)
    x = (np.arange(columns, dtype=np.float32) - (columns - 1) / 2) / radius
    y = (np.arange(rows, dtype=np.float32)[:, None] - (rows - 1) / 2) / radius
    weight = inside / np.sqrt(misfit + np.float32(0.3 * np.median(misfit[::4, ::4]) + floor))
    dx = cv2.Sobel(mean, -1, 1, 0, ksize=1, scale=0.5) * weight
    dy = cv2.Sobel(mean, -1, 0, 1, ksize=1, scale=0.5) * weight
    columns_of_fit = [dx * x + dy * y, dy * x - dx * y, dx, dy, mean * weight, residual * weight]
    design = np.stack(columns_of_fit).reshape(6, -1)
    moments = (design @ design.T).astype(np.float64)
    normal = moments[:5, :5] + np.eye(5)  # a blank picture holds still
    zoom, turn, right, down, brighten = np.linalg.solve(normal, moments[:5, 5])

    linear = np.eye(2) + np.array([[zoom, -turn], [turn, zoom]]) / radius
    centre = np.array([columns - 1, rows - 1]) / 2
    step = np.eye(3)
    step[:2, :2], step[:2, 2] = linear, centre - linear @ centre + (right, down)
    return Link(step, gain * max(1 + brighten, 0.5), mismatch)
