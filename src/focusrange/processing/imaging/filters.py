"""The two filters that every focus measure starts from: grey, and the Laplacian."""

import cv2
import numpy as np

LUMA = RED, GREEN, BLUE = 0.299, 0.587, 0.114  # their shares in grey


def to_grey(image: np.ndarray) -> np.ndarray:
    """(rows, columns) luma of a grey, two-channel, RGB or RGBA image, in the image's own values.

    uint8, uint16 and float32 keep their type, and any other becomes float32. A grey image of
    those types is returned itself, not copied. Two channels are averaged, and alpha is ignored.
    """
    if image.dtype not in (np.uint8, np.uint16, np.float32):
        image = image.astype(np.float32)
    if image.ndim == 2:
        return image
    if image.shape[2] < 3:
        first, last = (np.ascontiguousarray(image[..., channel]) for channel in (0, -1))
        return cv2.addWeighted(first, 0.5, last, 0.5, 0)
    return cv2.cvtColor(image if image.shape[2] <= 4 else image[..., :3], cv2.COLOR_RGB2GRAY)


def laplacian_energy(image: np.ndarray, sigma_px: float = 0.0) -> np.ndarray:
    """The squared 4-neighbour Laplacian of a float32 (rows, columns) image, at each pixel.

    `sigma_px` is the width of a Gaussian that smooths the image first, against noise.
    """
    if sigma_px:
        side = 2 * max(1, round(2 * sigma_px)) + 1
        image = cv2.GaussianBlur(image, (side, side), sigma_px)
    laplacian = cv2.Laplacian(image, -1)
    return cv2.multiply(laplacian, laplacian, laplacian)


def laplacian_at(images: np.ndarray, k: int, row: int, x: int) -> float:
    """For kernels: the same Laplacian, at one pixel of image `k`. The images have a rim."""
    return around_pixel(images, k, row, x) - 4.0 * images[k, row + 1, x + 1]


def around_pixel(images: np.ndarray, k: int, row: int, x: int) -> float:
    """For kernels: the sum of a pixel's four neighbours."""
    beside = images[k, row + 1, x] + images[k, row + 1, x + 2]
    return beside + images[k, row, x + 1] + images[k, row + 2, x + 1]
