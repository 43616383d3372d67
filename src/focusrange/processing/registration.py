"""Registration of two neighbouring frames, whose blur is nearly the same: motion and gain."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

FINEST_PIXELS = 70_000
COARSEST_SIDE = 20
PATCH = (9, 9)
MOST_ITERATIONS = 12
CONVERGED_PX = 0.05
LEAST_LIKENESS = 0.4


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


class Level(NamedTuple):
    factor: int
    doubled: np.ndarray
    """The frame reduced by the factor, smoothed, and then enlarged by two."""


Pyramid = list[Level]
"""The coarsest first."""


def pyramid(light: np.ndarray) -> Pyramid:
    """Of a picture that is linear in light. In any other, blur would make bright things grow."""
    levels: Pyramid = []
    factor = 1
    while not levels or min(light.shape) >= COARSEST_SIDE:
        if light.size <= FINEST_PIXELS or min(light.shape) < 2 * COARSEST_SIDE:
            level = cv2.GaussianBlur(light, (5, 5), 0.6)
            # Bilinear sampling exaggerates small shifts. Sampling a doubled copy all but cures it.
            levels.append(Level(factor, cv2.pyrUp(level)))
        light, factor = cv2.pyrDown(light), 2 * factor
    return levels[::-1]


def register(first: Pyramid, second: Pyramid, *, align: bool = True) -> Link:
    """Fit scale, rotation, shift and gain from coarse to fine, or the gain alone."""
    link = SAME
    for (factor, fixed), (_, moving) in zip(first, second, strict=True):
        fixed = fixed[::2, ::2].copy()
        to_level = np.diag([1 / factor, 1 / factor, 1])
        start = warp = to_level @ link.warp @ np.linalg.inv(to_level)
        for _ in range(MOST_ITERATIONS):
            step, likeness = _improve(fixed, moving, warp, align)
            warp = warp @ step.warp
            if largest_shift(step.warp, fixed.shape) < CONVERGED_PX:
                break
        if likeness < LEAST_LIKENESS:  # noise alone would wander
            warp = start
        link = replace(step, warp=np.linalg.inv(to_level) @ warp @ to_level)
    return link


def largest_shift(warp: np.ndarray, shape: tuple[int, ...]) -> float:
    """How far a warp moves the picture's corners, in pixels."""
    corners = np.array([[0, shape[1], 0, shape[1]], [0, 0, shape[0], shape[0]], [1, 1, 1, 1]])
    return float(np.hypot(*(warp @ corners - corners)[:2]).max())


def _improve(
    fixed: np.ndarray, doubled: np.ndarray, warp: np.ndarray, align: bool
) -> tuple[Link, float]:
    """One robust Gauss-Newton step, and the correlation of the two pictures' slopes."""
    rows, columns = fixed.shape
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(doubled, 2 * warp[:2], (columns, rows), flags=flags)
    overlap = np.zeros(fixed.shape, np.uint8)
    overlap[2:-2, 2:-2] = 1
    inside = overlap & cv2.warpAffine(
        overlap, warp[:2], (columns, rows), flags=cv2.WARP_INVERSE_MAP
    )
    if 4 * cv2.countNonZero(inside) < inside.size:
        return Link(np.eye(3), 1.0, 1.0), 0.0
    (fixed_mean, spread), warped_mean = cv2.meanStdDev(fixed, mask=inside), cv2.mean(warped, inside)
    lit = min(fixed_mean.item(), warped_mean[0]) > 0
    gain = fixed_mean.item() / warped_mean[0] if lit else 1.0
    warped = cv2.copyTo(warped * gain, inside, fixed.copy())

    mean, residual = cv2.addWeighted(fixed, 0.5, warped, 0.5, 0), fixed - warped
    floor = 1e-7 * (fixed_mean.item() ** 2 + spread.item() ** 2) + 1e-20
    misfit = np.abs(cv2.blur(residual * residual, PATCH))
    mismatch = cv2.mean(misfit, inside)[0] / (2 * spread.item() ** 2 + floor)
    if not align:
        return Link(np.eye(3), gain, mismatch), 0.0

    radius = np.float32(np.hypot(rows, columns) / 2)
    x = (np.arange(columns, dtype=np.float32) - (columns - 1) / 2) / radius
    y = (np.arange(rows, dtype=np.float32)[:, None] - (rows - 1) / 2) / radius
    weight = inside / np.sqrt(misfit + np.float32(0.3 * np.median(misfit[::4, ::4]) + floor))
    dx, dy = (slope * weight for slope in _slopes(mean))
    by_motion = [dx * x + dy * y, dy * x - dx * y, dx, dy]
    by_gain, by_blur = mean * weight, cv2.Laplacian(mean, -1) * weight
    design = np.stack([*by_motion, by_gain, by_blur, residual * weight]).reshape(7, -1)
    moments = (design @ design.T).astype(np.float64)
    normal = moments[:6, :6] + np.eye(6)
    zoom, turn, right, down, brighten, _ = np.linalg.solve(normal, moments[:6, 6])

    linear = np.eye(2) + np.array([[zoom, -turn], [turn, zoom]]) / radius
    centre = np.array([columns - 1, rows - 1]) / 2
    step = np.eye(3)
    step[:2, :2], step[:2, 2] = linear, centre - linear @ centre + (right, down)
    shared = moments[2, 2] + moments[3, 3]
    unshared = sum(cv2.norm(slope * weight, cv2.NORM_L2SQR) for slope in _slopes(residual)) / 4
    likeness = (shared - unshared) / (shared + unshared + 1e-20)
    return Link(step, gain * max(1 + brighten, 0.5), mismatch), likeness


def _slopes(image: np.ndarray) -> list[np.ndarray]:
    return [cv2.Sobel(image, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1))]
