"""What the three tracers share: the aperture, the textures and the sensor."""

from pathlib import Path

import cv2
import numba
import numpy as np
from skimage import data

TEXTURES = ("astronaut", "brick", "chelsea", "gravel", "coffee", "grass", "immunohistochemistry")
"""Sample photographs of scikit-image."""
SPARSE_TEXTURES = ("rocket", "moon", "page", "retina", "cell", "hubble_deep_field")
"""Those with blank parts."""
MARGIN_PX = 64
"""Textures reach this far past the frame, so that breathing and blur have something to show."""
GAMMA = 2.2
READ_NOISE_ELECTRONS = 3


@numba.njit(inline="always", fastmath=True)
def bilinear(image: np.ndarray, x: float, y: float) -> float:
    x = min(max(x, 0.0), image.shape[1] - 1.001)
    y = min(max(y, 0.0), image.shape[0] - 1.001)
    i, j = int(y), int(x)
    v, u = y - i, x - j
    top = image[i, j] * (1 - u) + image[i, j + 1] * u
    return top * (1 - v) + (image[i + 1, j] * (1 - u) + image[i + 1, j + 1] * u) * v


def aperture_rays(blades: int, count: int) -> np.ndarray:
    """(count, 4): a point of the unit aperture, and an offset within the pixel, for each ray.

    The points lie on a sunflower spiral. 0 blades make a round aperture.
    """
    n = np.arange(count)
    radius, angle = np.sqrt((n + 0.5) / count), n * np.pi * (3 - np.sqrt(5))
    if blades:
        sector = 2 * np.pi / blades
        radius *= np.cos(sector / 2) / np.cos(angle % sector - sector / 2)
    jitter = np.outer(n, (0.7548777, 0.5698403)) % 1 - 0.5  # the R2 sequence, which never clumps
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), jitter])


def textures(
    rng: np.random.Generator, names: tuple[str, ...], count: int, shape: tuple[int, int]
) -> list[np.ndarray]:
    """Tiled photographs, (rows, columns, 3) in linear light, each of its own contrast and tint."""
    chosen = rng.choice(names, count, replace=count > len(names))
    return [_texture(rng, name, shape) for name in chosen]


def _texture(rng: np.random.Generator, name: str, shape: tuple[int, int]) -> np.ndarray:
    photo = getattr(data, name)().astype(np.float32) / 255
    photo = photo if photo.ndim == 3 else np.dstack([photo] * 3)
    photo = np.rot90(photo, rng.integers(4))
    top, left = rng.integers(photo.shape[0]), rng.integers(photo.shape[1])
    tiled = np.pad(photo, ((0, shape[0] + top), (0, shape[1] + left), (0, 0)), "symmetric")
    patch = tiled[top : top + shape[0], left : left + shape[1]]
    contrast = rng.choice((1.0, 1.0, 0.6, 0.35))
    patch = (patch - patch.mean((0, 1))) * contrast + rng.uniform(0.3, 0.65, 3)
    return np.clip(patch, 0.02, 1) ** GAMMA


def vignette(shape: tuple[int, int], strength: float) -> np.ndarray:
    """(rows, columns, 1): the share of the light that reaches each pixel."""
    (rows, columns), (height, width) = np.indices(shape), shape
    off_axis = np.hypot(columns - width / 2, rows - height / 2) / width
    return (1 - strength * off_axis**2)[..., None]


def sensed(
    rng: np.random.Generator, light: np.ndarray, electrons: float, flicker: float
) -> np.ndarray:
    """The light with the lamp's flicker, shot noise and read noise. White is `electrons`."""
    counted = rng.poisson(light * electrons * rng.normal(1, flicker))
    return (counted + rng.normal(0, READ_NOISE_ELECTRONS, light.shape)) / electrons


def develop(light: np.ndarray) -> np.ndarray:
    """Linear RGB or grey light as 8-bit pixels in OpenCV's channel order."""
    return np.rint(255 * np.clip(light, 0, 1) ** (1 / GAMMA)).astype(np.uint8)[..., ::-1].squeeze()


def save_frame(scene: Path, index: int, picture: np.ndarray, jpeg_quality: int = 0) -> None:
    """As PNG, unless a quality is given."""
    (scene / "frames").mkdir(parents=True, exist_ok=True)
    name = scene / "frames" / f"frame_{index:03}.{'jpg' if jpeg_quality else 'png'}"
    cv2.imwrite(str(name), picture, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] * bool(jpeg_quality))
