"""Pictures whose blur is known."""

from functools import cache

import cv2
import numpy as np


@cache
def leaves(seed=0, side=256):
    """Discs of every size piled up: sharp, and with the statistics of a photograph. float32 RGB."""
    rng = np.random.default_rng(seed)
    canvas = np.full((4 * side, 4 * side, 3), 128, np.uint8)
    for radius in np.minimum(6 / np.sqrt(rng.random(side**2 // 6)), side / 2):
        centre = rng.integers(0, 4 * side, 2).tolist()
        colour = rng.uniform(55, 200) + rng.uniform(-20, 20, 3)
        cv2.circle(canvas, centre, int(radius), colour.tolist(), -1)
    return cv2.resize(canvas.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)


def gaussian(image, sigma):
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma else image


def disc(image, radius):
    side = 2 * int(np.ceil(radius)) + 1
    y, x = (np.mgrid[: 8 * side, : 8 * side] + 0.5) / 8 - side / 2
    kernel = (np.hypot(x, y) <= radius).reshape(side, 8, side, 8).mean(axis=(1, 3))
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def shaken(image, length, degrees):
    kernel = np.zeros((41, 41), np.float32)
    along = np.linspace(-length / 2, length / 2, 200)
    rows, columns = (np.rint(20 + along * f(np.radians(degrees))) for f in (np.sin, np.cos))
    np.add.at(kernel, (rows.astype(int), columns.astype(int)), 1 / 200)
    return cv2.filter2D(image, -1, kernel)


def photograph(image, noise=1.0):
    grain = np.random.default_rng(1).normal(0, noise, image.shape)
    return np.rint(image + grain).clip(0, 255).astype(np.uint8)


def portrait(side=256):
    """A sharp round subject before a blurred background, and the subject's mask."""
    y, x = np.mgrid[:side, :side] / side
    subject = np.hypot(x - 0.4, y - 0.55) < 0.27
    scene = np.where(subject[..., None], leaves(1, side), disc(leaves(2, side), 5))
    return photograph(scene), subject


def psnr(found, truth):
    return 10 * np.log10(255**2 / np.mean((found.astype(float) - truth) ** 2))
