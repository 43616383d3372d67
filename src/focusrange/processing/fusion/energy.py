"""How much detail a band holds around each place."""

import math
from collections.abc import Sequence

import numpy as np

from focusrange.processing.fusion.bands import halve_row, mirrored
from focusrange.processing.imaging.compiled import Map, Maps, Vector, kernel, scratch

SIDE = math.exp(-2)  # a neighbour's weight in a Gaussian of half a pixel


def energy(band: np.ndarray) -> np.ndarray:
    """The mean square around each place, on the next coarser grid."""
    return mixed_energy(band[None], (1.0,))


def mixed_energy(bands: np.ndarray, shares: Sequence[float] | np.ndarray) -> np.ndarray:
    """The `energy` of the sum of the first few bands, each times its share."""
    out = np.empty(((bands.shape[1] + 1) // 2, (bands.shape[2] + 1) // 2), np.float32)
    _energy(np.ascontiguousarray(bands), np.array(shares, np.float32), out)
    return out


@kernel
def _energy(bands: Maps, shares: Vector, out: Map) -> None:
    """Mix, square and halve as the pyramid does, then blur by half a pixel. Edges mirror.
    Only the last few rows of `squares` and `halves` are kept, so all stays in the cache."""
    rows, columns, width = bands.shape[1], bands.shape[2], out.shape[1]
    squares, halves = scratch((8, columns), np.float32), scratch((4, width), np.float32)
    line, done = scratch(columns + 4, np.float32), 0
    scale = 1.0 / ((1.0 + 2.0 * SIDE) * (1.0 + 2.0 * SIDE))
    for row in range(len(out) + 1):
        while done < min(2 * row + 3, rows):
            a, last = done & 7, len(shares) - 1
            for n in range(columns):
                squares[a, n] = 0.0
            for channel in range(last):
                for n in range(columns):
                    squares[a, n] += shares[channel] * bands[channel, done, n]
            for n in range(columns):
                mixed = squares[a, n] + shares[last] * bands[last, done, n]
                squares[a, n] = mixed * mixed
            done += 1
        if row < len(out):
            halve_row(squares, rows, 7, row, line, halves[row & 3])
        if row:
            y = row - 1
            a, b, c = mirrored(y - 1, len(out)) & 3, y & 3, mirrored(y + 1, len(out)) & 3
            for n in range(width):
                line[n + 1] = halves[b, n] + SIDE * (halves[a, n] + halves[c, n])
            line[0], line[width + 1] = line[min(2, width)], line[max(width - 1, 1)]
            for n in range(width):
                out[y, n] = scale * (line[n + 1] + SIDE * (line[n] + line[n + 2]))


def above_noise(energies: np.ndarray, variance: float) -> np.ndarray:
    """The share of each energy that is not noise: Wiener's gain."""
    return 1 - np.float32(variance) / np.maximum(energies, np.float32(variance))
