"""Registration of two neighbouring frames, whose blur is nearly the same: motion and gain."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from focusrange.processing.imaging.compiled import kernel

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


Pyramid = list[tuple[int, np.ndarray]]
"""Smoothed copies of a frame with their reduction factors, the coarsest first."""


def pyramid(light: np.ndarray) -> Pyramid:
    """Of a picture that is linear in light. In any other, blur would make bright things grow."""
    levels: Pyramid = []
    factor = 1
    while not levels or min(light.shape) >= COARSEST_SIDE:
        if light.size <= FINEST_PIXELS or min(light.shape) < 2 * COARSEST_SIDE:
            levels.append((factor, cv2.GaussianBlur(light, (5, 5), 0.6)))
        light, factor = cv2.pyrDown(light), 2 * factor
    return levels[::-1]


def register(first: Pyramid, second: Pyramid, *, align: bool = True) -> Link:
    """Fit scale, rotation, shift and gain from coarse to fine, or the gain alone."""
    link = SAME
    for (factor, fixed), (_, moving) in zip(first, second, strict=True):
        # Bilinear sampling exaggerates small shifts. Sampling a doubled copy all but cures that.
        fixed, moving = cv2.pyrUp(fixed)[::2, ::2].copy(), cv2.pyrUp(moving)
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


def zero_is_black(darkest: float, brightest: float) -> bool:
    """Only then is a ratio of means a ratio of light. Signed pixels may straddle zero."""
    return darkest > -0.02 * brightest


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
    lit = warped_mean[0] > 0 and zero_is_black(*cv2.minMaxLoc(fixed)[:2])
    gain = fixed_mean.item() / warped_mean[0] if lit else 1.0
    warped = cv2.copyTo(warped * gain, inside, fixed.copy())

    mean, residual = cv2.addWeighted(fixed, 0.5, warped, 0.5, 0), fixed - warped
    floor = 1e-7 * (fixed_mean.item() ** 2 + spread.item() ** 2) + 1e-20
    misfit = np.abs(cv2.blur(residual * residual, PATCH))
    mismatch = cv2.mean(misfit, inside)[0] / (2 * spread.item() ** 2 + floor)
    if not align:
        return Link(np.eye(3), gain, mismatch), 0.0

    radius, softness = np.hypot(rows, columns) / 2, 0.3 * np.median(misfit[::4, ::4]) + floor
    moments = _moments(mean, residual, misfit + np.float32(softness), inside, radius)
    normal = moments[:6, :6] + np.eye(6)
    zoom, turn, right, down, brighten, _ = np.linalg.solve(normal, moments[:6, 6])

    linear = np.eye(2) + np.array([[zoom, -turn], [turn, zoom]]) / radius
    centre = np.array([columns - 1, rows - 1]) / 2
    step = np.eye(3)
    step[:2, :2], step[:2, 2] = linear, centre - linear @ centre + (right, down)
    shared = moments[2, 2] + moments[3, 3]
    unshared = (moments[7, 7] + moments[8, 8]) / 4
    likeness = (shared - unshared) / (shared + unshared + 1e-20)
    return Link(step, gain * max(1 + brighten, 0.5), mismatch), likeness


@kernel
def _moments(
    mean: np.ndarray, residual: np.ndarray, variance: np.ndarray, inside: np.ndarray, radius: float
) -> np.ndarray:
    """Weighted products of what zoom, turn, two shifts, gain and a change of blur would each do
    to the picture, of the residual, and of the residual's two slopes."""
    rows, columns = mean.shape
    moments, terms = np.zeros((9, 9)), np.empty((9, columns - 2), np.float32)
    half, left, pitch = np.float32(0.5), np.float32((3 - columns) / 2), np.float32(1 / radius)
    weight, dx, dy = np.empty(columns - 2, np.float32), terms[2], terms[3]
    for i in range(1, rows - 1):
        y = np.float32(i - (rows - 1) / 2) * pitch
        for j in range(columns - 2):
            weight[j] = np.float32(inside[i, j + 1]) / np.sqrt(variance[i, j + 1])
        for image, first in ((mean, 2), (residual, 7)):
            for j in range(columns - 2):
                terms[first, j] = half * weight[j] * (image[i, j + 2] - image[i, j])
            for j in range(columns - 2):
                terms[first + 1, j] = half * weight[j] * (image[i + 1, j + 1] - image[i - 1, j + 1])
        for j in range(columns - 2):
            x = (left + np.float32(j)) * pitch
            terms[0, j], terms[1, j] = dx[j] * x + dy[j] * y, dy[j] * x - dx[j] * y
        for j in range(columns - 2):
            around = mean[i, j] + mean[i, j + 2] + mean[i - 1, j + 1] + mean[i + 1, j + 1]
            terms[4, j] = weight[j] * mean[i, j + 1]
            terms[5, j] = weight[j] * (around - np.float32(4) * mean[i, j + 1])
            terms[6, j] = weight[j] * residual[i, j + 1]
        for a in range(9):
            for b in range(a if a > 6 else 0, a + 1):
                total = np.float32(0)
                for j in range(columns - 2):
                    total += terms[a, j] * terms[b, j]
                moments[a, b] = moments[b, a] = moments[a, b] + total
    return moments
