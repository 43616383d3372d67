"""Seeded textures. A random one is float32 RGB: the logarithm of reflectance about its mean."""

import cmath
import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

Size = tuple[int, int]

FINEST_GRAIN_MM = 0.0007


def fractal(size: Size, rng: Generator, stretch: float = 1.0) -> np.ndarray:
    """Unit noise with equal power in every octave: the 1/f spectrum of natural pictures."""
    total = np.zeros(size, np.float32)
    cells = (1.4, 2.8, 5.6, 11, 22, 45, 90)
    for cell in cells:
        coarse_size = (int(size[0] / cell / stretch) + 2, int(size[1] / cell) + 2)
        coarse = rng.standard_normal(coarse_size, np.float32)
        total += cv2.resize(coarse, size[::-1], interpolation=cv2.INTER_CUBIC)
    return total / len(cells) ** 0.5


def endless_noise(place_mm: np.ndarray, pixel_mm: float, seed: tuple[int, ...]) -> np.ndarray:
    """`fractal` at complex places on a plane. It never repeats, and any view of it agrees.

    Each octave interpolates random numbers on a lattice that is fixed in mm. Only the octaves
    from about 1 to 100 pixels are summed, since finer ones would alias.
    """
    finest = math.ceil(math.log2(1.2 * pixel_mm / FINEST_GRAIN_MM))
    total = np.zeros(place_mm.shape, np.float32)
    for octave in range(finest, finest + 7):
        # Each lattice is turned another way, so that no direction stands out.
        cells = place_mm * cmath.rect(2.0**-octave / FINEST_GRAIN_MM, 2.4 * octave)
        left, top = math.floor(cells.real.min()) - 2, math.floor(cells.imag.min()) - 2
        rows, columns = np.ogrid[
            top : math.ceil(cells.imag.max()) + 3, left : math.ceil(cells.real.max()) + 3
        ]
        lattice = _hashed(rows, columns, hash((*seed, octave + 100)))
        across, down = (cells.real - left).astype("f4"), (cells.imag - top).astype("f4")
        total += cv2.remap(lattice, across, down, cv2.INTER_CUBIC)
    return total / 7**0.5


def _hashed(rows: np.ndarray, columns: np.ndarray, seed: int) -> np.ndarray:
    """Uniform numbers of unit variance that depend only on the arguments (SplitMix64's mixer)."""
    bits = ((rows << 32) + columns + seed // 4).astype(np.uint64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> shift) * np.uint64(factor)
    return ((bits >> 40).astype(np.float32) / 2**24 - 0.5) * 12**0.5


def noise(size: Size, rng: Generator) -> np.ndarray:
    tint = np.dstack([fractal(size, rng) for _ in range(3)])
    return 0.42 * fractal(size, rng)[..., None] + 0.08 * tint


def pebbles(size: Size, rng: Generator) -> np.ndarray:
    """The dead-leaves model: overlapping discs with radii distributed as r⁻³."""
    canvas = np.full((*size, 3), 128, np.uint8)
    count = size[0] * size[1] // 25
    radii = np.minimum(2.5 / np.sqrt(1 - rng.random(count)), 14)
    centres = rng.random((count, 2)) * size[::-1]
    shades = 128 + 30 * rng.standard_normal((count, 1)) + 12 * rng.standard_normal((count, 3))
    for (x, y), radius, shade in zip(centres * 16, radii * 16, shades.tolist(), strict=True):
        cv2.circle(canvas, (int(x), int(y)), int(radius), shade, -1, cv2.LINE_AA, shift=4)
    return (canvas.astype(np.float32) - 128) / 75 + 0.12 * fractal(size, rng)[..., None]


def wood(size: Size, rng: Generator) -> np.ndarray:
    wander = cv2.GaussianBlur(fractal(size, rng, stretch=3), None, 6)
    rings = (np.arange(size[1], dtype=np.float32) / 17 + 2.2 * wander) % 1
    grain = 0.6 * (0.5 - rings) + 0.22 * fractal(size, rng, stretch=7) + 0.1 * fractal(size, rng)
    return grain[..., None] * np.array([0.85, 1.0, 1.15], np.float32)


def bricks(size: Size, rng: Generator) -> np.ndarray:
    height = max(size[0] / 13, 4)
    rows, columns = np.ogrid[: size[0], : size[1]]
    course, down = np.divmod(rows / height + 0.4, 1)
    brick, across = np.divmod(columns / height / 2.6 + course / 2, 1)
    shades = rng.standard_normal((16, 64, 1)) * 0.16 + rng.standard_normal((16, 64, 3)) * 0.035
    to_joint = np.minimum(0.5 - abs(down - 0.5), (0.5 - abs(across - 0.5)) * 2.6) * height
    mortar = np.clip(0.05 * height + 0.5 - to_joint, 0, 1)[..., None]
    pattern = shades[course.astype(int) % 16, brick.astype(int) % 64] - 0.75 * mortar
    return (pattern + 0.24 * fractal(size, rng)[..., None]).astype(np.float32)


def checkerboard(size: Size, square_px: float) -> np.ndarray:
    """Reflectance itself, from -1 to 1 and averaged over each pixel. A corner is at the centre."""

    def square_wave(length: int) -> np.ndarray:
        edges = np.arange(length + 1) - length / 2
        return np.diff(np.abs(edges % (2 * square_px) - square_px))

    return np.outer(square_wave(size[0]), square_wave(size[1])).astype(np.float32)[..., None]


RANDOM_TEXTURES: dict[str, Callable[[Size, Generator], np.ndarray]] = {
    "noise": noise,
    "pebbles": pebbles,
    "wood": wood,
    "bricks": bricks,
}
