"""Spread evidence through regions of one colour, and bring coarse maps back to the pixels."""

import cv2
import numpy as np

from focusrange.processing.defocus.bands import cell_means
from focusrange.processing.imaging.filters import to_grey


def cell_colours(image: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """CIE Lab of each cell of a (columns, rows) grid, with the picture's range stretched."""
    cells = cell_means(_channels(image), grid).astype(np.float32)
    cells = (cells - cells.min()) / max(float(np.ptp(cells)), 1e-12)
    rgb = cells if cells.ndim == 3 else cv2.cvtColor(cells, cv2.COLOR_GRAY2RGB)
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)


def spread(values: np.ndarray, guide: np.ndarray, reach: float, contrast: float) -> np.ndarray:
    """Average over about `reach` cells, or until the guide has changed by `contrast` on the way.

    This is the recursive domain transform of Gastal and Oliveira (2011). `values` may have any
    axes after its rows and columns.
    """
    result = values.reshape(*guide.shape[:2], -1).astype(np.float32)
    distances = [
        1 + reach / contrast * np.sqrt(np.mean(np.diff(guide, axis=axis) ** 2, -1, keepdims=True))
        for axis in (0, 1)
    ]
    for share in (2, 1):  # the second, shorter round removes the streaks of the first
        for distance in (distances[0], distances[1].swapaxes(0, 1)):
            carried = np.exp(-(10**0.5) / (share * reach) * distance)
            for line in range(1, len(result)):
                result[line] += carried[line - 1] * (result[line - 1] - result[line])
            for line in reversed(range(len(result) - 1)):
                result[line] += carried[line] * (result[line + 1] - result[line])
            result = np.ascontiguousarray(result.swapaxes(0, 1))
    return result.reshape(values.shape)


def to_pixels_along_edges(cells: np.ndarray, image: np.ndarray) -> np.ndarray:
    """A map at the image's size whose steps lie on the image's edges: He's guided filter."""
    pixels = np.atleast_3d(_channels(image))
    guide = np.atleast_3d(cell_means(pixels, cells.shape[::-1])).astype(np.float64)
    count = guide.shape[2]

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values.reshape(*cells.shape, -1), (3, 3)).reshape(values.shape)

    centre, level = mean(guide), mean(cells.astype(np.float64))
    scatter = (
        mean(guide[..., None] * guide[..., None, :]) - centre[..., None] * centre[..., None, :]
    )
    scatter += np.eye(count) * ((0.03 * np.ptp(guide)) ** 2 + 1e-24)
    together = mean(guide * cells[..., None]) - centre * level[..., None]
    gains = np.linalg.solve(scatter, together[..., None])[..., 0]

    result = to_pixels(mean(level - np.sum(gains * centre, -1)), image)
    for channel in range(count):
        gain = to_pixels(mean(gains[..., channel]), image)
        result += np.multiply(gain, pixels[..., channel], out=gain, casting="unsafe")
    return result


def to_pixels(cells: np.ndarray, image: np.ndarray) -> np.ndarray:
    """A float32 map at the image's size, interpolated linearly."""
    return cv2.resize(cells.astype(np.float32), image.shape[1::-1])


def _channels(image: np.ndarray) -> np.ndarray:
    colour = image.ndim == 3 and image.shape[2] >= 3
    return image[..., :3] if colour else to_grey(image)
