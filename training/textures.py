"""Sharp textures for the training pictures: mostly drawn, and a few of scikit-image's photographs.

No photograph that a benchmark scores is among them.
"""

import string
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from skimage import data

SIDE_PX = 384
DRAWN = 96


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_field(rng: Generator, shape: tuple[int, ...], waves: int) -> np.ndarray:
    """float32 (rows, columns), of about unit variance, with so many rises and falls a side."""
    knots = rng.standard_normal((waves + 1, waves + 1), np.float32)
    return cv2.resize(knots, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def texture(rng: Generator, shape: tuple[int, ...], photographs: float = 0.3) -> np.ndarray:
    """float32 (rows, columns, 3) from 0 to 1. With the given chance it is a photograph."""
    if rng.random() < photographs:
        source = _photographs()[rng.integers(len(_photographs()))]
    else:
        source = _drawn(int(rng.integers(DRAWN)))
    if rng.random() < 0.5:
        source = source.swapaxes(0, 1)
    # Whole pixels, since interpolation would blur it.
    rows, columns = (
        abs((np.arange(want) + rng.integers(2 * have)) % (2 * have - 2) - (have - 1))
        for want, have in zip(shape[:2], source.shape, strict=False)
    )
    return source.take(rows, 0).take(columns, 1).take(rng.permutation(3), 2)


@cache
def _photographs() -> list[np.ndarray]:
    motorcycle = data.stereo_motorcycle()[0]
    reduced = [(motorcycle, scale) for scale in (1, 1, 0.8, 0.6, 0.5)]
    reduced += [(data.chelsea(), 1), (data.chelsea(), 0.6), (data.immunohistochemistry(), 0.5)]
    reduced += [(np.dstack([data.brick()] * 3), 0.6)]
    return [
        cv2.resize(photo.astype(np.float32) / 255, None, None, scale, scale, cv2.INTER_AREA)
        for photo, scale in reduced
    ]


@cache
def _drawn(seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    kind = (_leaves, _leaves, _leaves, _strands, _stone, _stone, _stone, _print)[seed % 8]
    fine = kind(rng, 2 * SIDE_PX).astype(np.float32) / 255
    drawn = cv2.resize(fine, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    grain = _fractal(rng, SIDE_PX, rng.uniform(0.6, 1.4)) * log_uniform(rng, 0.01, 0.2)
    return (drawn * np.exp(grain)[..., None]).clip(0, 1)


def _colours(rng: Generator, count: int) -> list[list[float]]:
    tints = rng.normal(0, log_uniform(rng, 3, 35), (count, 3))
    return (rng.uniform(15, 230, (count, 1)) + tints).clip(0, 255).tolist()


def _leaves(rng: Generator, side: int) -> np.ndarray:
    """Shapes of every size piled up, which have the statistics of a photograph."""
    canvas = np.full((side, side, 3), 110, np.uint8)
    least = log_uniform(rng, 2, 30)
    count = min(int(0.25 * (side / least) ** 2) + 30, 9000)
    corners = rng.choice([3, 4, 4, 6, 24])
    turns = np.linspace(0, 2 * np.pi, corners, endpoint=False) + np.pi / 4
    squash, disorder = log_uniform(rng, 0.2, 1), rng.choice([0.02, 3, 3])
    for colour in _colours(rng, count):
        radius = min(least / np.sqrt(rng.random()), side / 4)
        outline = (np.cos(turns) + 1j * squash * np.sin(turns)) * radius
        outline = outline * np.exp(1j * rng.normal(0, disorder)) + complex(*rng.uniform(0, side, 2))
        points = np.stack([outline.real, outline.imag], -1) * 16
        cv2.fillConvexPoly(canvas, points.astype(np.int32), colour, cv2.LINE_8, 4)
    return canvas


def _strands(rng: Generator, side: int) -> np.ndarray:
    """Fur, grass or twigs."""
    canvas = np.full((side, side, 3), rng.integers(20, 200), np.uint8)
    length, disorder = log_uniform(rng, 15, 200), log_uniform(rng, 0.1, 2)
    flow, thickest = smooth_field(rng, (side, side), 3), rng.integers(2, 7)
    for colour in _colours(rng, int(log_uniform(rng, 3e4, 2e5) / length)):
        x, y = rng.integers(side, size=2).tolist()
        step = length * rng.uniform(0.3, 1) * np.exp(1j * rng.normal(flow[y, x], disorder))
        end = (int(x + step.real), int(y + step.imag))
        cv2.line(canvas, (x, y), end, colour, int(rng.integers(1, thickest)), cv2.LINE_AA)
    return canvas


def _stone(rng: Generator, side: int) -> np.ndarray:
    """Rough relief under a slanting light, with stains."""
    relief = _fractal(rng, side, rng.uniform(1.4, 2.1))
    if rng.random() < 0.6:
        relief = abs(relief - 0.3)  # creases
    lit = cv2.Sobel(relief, -1, 1, 0)
    stains = np.tanh(_fractal(rng, side, rng.uniform(1, 1.7)) * log_uniform(rng, 0.5, 20))
    grey = 120 + 35 * lit / lit.std() * rng.uniform(0.3, 1)
    return grey[..., None] + stains[..., None] * rng.normal(rng.uniform(0, 45), 8, 3)


def _print(rng: Generator, side: int) -> np.ndarray:
    paper, ink = rng.permutation([rng.uniform(170, 245), rng.uniform(10, 90)]).tolist()
    canvas = np.full((side, side, 3), paper, np.uint8)
    size = log_uniform(rng, 0.7, 3)
    for baseline in range(0, side, int(size * rng.uniform(30, 70))):
        line = "".join(rng.choice(list(string.ascii_letters + " " * 12), 70))
        cv2.putText(canvas, line, (0, baseline), 0, size, [ink] * 3, int(size + 1), cv2.LINE_AA)
    return canvas


def _fractal(rng: Generator, side: int, slope: float) -> np.ndarray:
    """Noise of unit variance whose amplitude falls as the frequency to minus `slope`."""
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)).astype(np.float32)
    spectrum = np.fft.rfft2(rng.standard_normal((side, side), np.float32))
    noise = np.fft.irfft2(spectrum * (frequency + 4 / side) ** -slope)
    return ((noise - noise.mean()) / noise.std()).astype(np.float32)
