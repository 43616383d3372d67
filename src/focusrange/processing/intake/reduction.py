"""A frame at the working size, in one pass over its pixels."""

from typing import Annotated

import numpy as np

from focusrange.processing.imaging.compiled import Map, Maps, kernel, scratch
from focusrange.processing.imaging.filters import BLUE, GREEN, RED


def usual_gamma(dtype: np.dtype) -> float:
    """Pictures of 8 bits have a display's curve, and deeper ones are mostly linear."""
    return 2.2 if dtype == np.uint8 else 1.0


def plain(frame: np.ndarray) -> np.ndarray:
    """In one of three types, with finite values."""
    if frame.dtype in (np.uint8, np.uint16):
        return frame
    return np.nan_to_num(frame.astype(np.float32), copy=False, posinf=0, neginf=0)


def as_light(values: np.ndarray, gamma: float) -> np.ndarray:
    """Linear in light, on no particular scale. The cubic is within 1% of white of the power law."""
    if gamma == 1:
        return values
    light = values * np.float32(1 / 650)
    light += 1
    light *= values
    light *= values
    return light


def measured_channels(frame: np.ndarray) -> np.ndarray:
    """(rows, columns, 3 or 1): red, green and blue, or else the first channel."""
    frame = np.atleast_3d(plain(frame))
    return frame[..., : 3 if frame.shape[2] >= 3 else 1]


def reduced(frame: np.ndarray, factor: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean grey of each block and, on blocks twice as wide, red and blue less green.
    There are none of those for a grey frame."""
    frame = np.ascontiguousarray(measured_channels(frame))
    rows, columns, channels = frame.shape
    grey = np.empty((-(-rows // factor), -(-columns // factor)), np.float32)
    halves = ((side + 1) // 2 for side in grey.shape)
    chroma = np.empty((2 * (channels == 3), *halves), np.float32)
    _reduce(frame.reshape(rows, -1), channels, factor, grey, chroma)
    return grey, chroma


@kernel
def _reduce(
    frame: Annotated[np.ndarray, np.uint8, 2], channels: int, factor: int, grey: Map, chroma: Maps
) -> None:
    """Blocks that overhang the edge repeat its pixels. Rows are summed first, which is fastest."""
    rows, width, last = len(grey), frame.shape[1], len(frame) - 1
    pixels, share = 2 * factor * chroma.shape[2], 1.0 / np.float32(factor * factor)
    line, mixed = scratch(pixels * channels, np.float32), scratch(pixels, np.float32)
    red, blue = scratch(pixels, np.float32), scratch(pixels, np.float32)
    for row in range(rows + rows % 2):
        at = min(row, rows - 1)
        top = at * factor
        one, other = frame[top], frame[min(top + 1, last)]
        for x in range(width):
            line[x] = np.float32(one[x]) + (0.0 if factor % 2 else np.float32(other[x]))
        for source in range(top + 2 - factor % 2, top + factor, 2):
            one, other = frame[min(source, last)], frame[min(source + 1, last)]
            for x in range(width):
                line[x] += np.float32(one[x]) + np.float32(other[x])
        for x in range(width, len(line)):
            line[x] = line[x - channels]
        if row % 2 == 0:
            red[:], blue[:] = 0.0, 0.0
        for x in range(pixels if channels == 3 else 0):
            r, g, b = line[3 * x], line[3 * x + 1], line[3 * x + 2]
            mixed[x] = RED * r + GREEN * g + BLUE * b
            red[x], blue[x] = red[x] + r - g, blue[x] + b - g
        _block_sums(mixed if channels == 3 else line, factor, share, grey[at])
        for n in range(len(chroma) * (row % 2)):
            _block_sums(blue if n else red, 2 * factor, 0.25 * share, chroma[n, row // 2])


def _block_sums(line: np.ndarray, factor: int, share: np.float32, out: np.ndarray) -> None:
    """The usual widths are spelled out, since only a known stride vectorises."""
    if factor == 1:
        _sum_blocks(line, 1, share, out)
    elif factor == 2:
        _sum_blocks(line, 2, share, out)
    elif factor == 3:
        _sum_blocks(line, 3, share, out)
    elif factor == 4:
        _sum_blocks(line, 4, share, out)
    elif factor == 6:
        _sum_blocks(line, 6, share, out)
    elif factor == 8:
        _sum_blocks(line, 8, share, out)
    else:
        _sum_blocks(line, factor, share, out)


def _sum_blocks(line: np.ndarray, factor: int, share: np.float32, out: np.ndarray) -> None:
    for x in range(len(out)):
        total = 0.0
        for offset in range(factor):
            total += line[factor * x + offset]
        out[x] = share * total
