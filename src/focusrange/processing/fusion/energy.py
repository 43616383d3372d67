"""How much detail a band holds around each place."""

from collections.abc import Sequence

import numpy as np

from focusrange.processing.imaging.compiled import kernel


def energy(band: np.ndarray) -> np.ndarray:
    """The mean square around each place, on the next coarser grid."""
    return mixed_energy(band[None], (1.0,))


def mixed_energy(bands: np.ndarray, shares: Sequence[float] | np.ndarray) -> np.ndarray:
    """The `energy` of the sum of the first few bands, each times its share."""
    out = np.empty(((bands.shape[1] + 1) // 2, (bands.shape[2] + 1) // 2), np.float32)
    _energy(np.ascontiguousarray(bands), np.array(shares, np.float32), out)
    return out


@kernel
def _energy(bands: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    """Mix, square and halve as the pyramid does, then blur by half a pixel. Edges mirror.
    Only the last few rows of `squares` and `halves` are kept, so all stays in the cache."""
    rows, columns, width = bands.shape[1], bands.shape[2], out.shape[1]
    squares, halves = np.empty((8, columns), np.float32), np.empty((4, width), np.float32)
    line, done = np.empty(columns + 4, np.float32), 0
    four, six, side = np.float32(4), np.float32(6), np.float32(np.exp(-2))
    scale = np.float32(1 / (16 * (1 + 2 * side)) ** 2)
    for row in range(len(out) + 1):
        while done < min(2 * row + 3, rows):
            a, share = done & 7, shares[0]
            for n in range(columns):
                squares[a, n] = share * bands[0, done, n]
            for channel in range(1, len(shares)):
                share = shares[channel]
                for n in range(columns):
                    squares[a, n] += share * bands[channel, done, n]
            for n in range(columns):
                squares[a, n] *= squares[a, n]
            done += 1
        if row < len(out):
            y, last, period = 2 * row, rows - 1, max(2 * rows - 2, 1)
            a, b, c = abs(y - 2) % period & 7, abs(y - 1) % period & 7, y & 7
            d = abs(last - abs(last - y - 1)) % period & 7
            e = abs(last - abs(last - y - 2)) % period & 7
            for n in range(columns):
                inner = four * (squares[b, n] + squares[d, n]) + six * squares[c, n]
                line[n + 2] = inner + squares[a, n] + squares[e, n]
            for n in range(1, 3):
                line[2 - n] = line[2 + n % max(2 * columns - 2, 1)]
                line[columns + 1 + n] = line[2 + min(abs(columns - 1 - n), columns - 1)]
            for n in range(width):
                inner = four * (line[2 * n + 1] + line[2 * n + 3]) + six * line[2 * n + 2]
                halves[row & 3, n] = inner + line[2 * n] + line[2 * n + 4]
        if row:
            y, last = row - 1, len(out) - 1
            a, b, c = min(abs(y - 1), last) & 3, y & 3, max(last - abs(last - row), 0) & 3
            for n in range(width):
                line[n + 1] = halves[b, n] + side * (halves[a, n] + halves[c, n])
            line[0], line[width + 1] = line[min(2, width)], line[max(width - 1, 1)]
            for n in range(width):
                out[y, n] = scale * (line[n + 1] + side * (line[n] + line[n + 2]))


def above_noise(energies: np.ndarray, variance: float) -> np.ndarray:
    """The share of each energy that is not noise: Wiener's gain."""
    return 1 - np.float32(variance) / np.maximum(energies, np.float32(variance))
