"""A frame at the working size, in one pass over its pixels."""

import numpy as np

from focusrange.processing.imaging.compiled import kernel

RED, GREEN, BLUE = 0.299, 0.587, 0.114  # their shares in grey
GAMMA = 2.2  # of 8-bit pictures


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


def reduced(frame: np.ndarray, factor: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean grey of each block and, on blocks twice as wide, red and blue less green."""
    frame = np.ascontiguousarray(np.atleast_3d(plain(frame)))
    rows, columns, channels = frame.shape
    grey = np.empty((-(-rows // factor), -(-columns // factor)), np.float32)
    tints = np.zeros((2 * (channels >= 3), *((side + 1) // 2 for side in grey.shape)), np.float32)
    _reduce(frame.reshape(rows, -1), channels, factor, grey, tints)
    return grey, tints


@kernel
def _reduce(
    frame: np.ndarray, channels: int, factor: int, grey: np.ndarray, tints: np.ndarray
) -> None:
    """Blocks that overhang the edge repeat its pixels."""
    rows, width = frame.shape
    columns, block = grey.shape[1], factor * channels
    line = np.empty(columns * block, np.float32)
    sums = np.empty((3, columns + 1), np.float32)
    share = np.float32(1 / factor**2)
    for row in range(len(grey) + len(grey) % 2):
        at = min(row, len(grey) - 1)
        line[:width] = 0
        for source in range(at * factor, (at + 1) * factor):
            pixels = frame[min(source, rows - 1)]
            for x in range(width):
                line[x] += np.float32(pixels[x])
        for x in range(width, columns * block):
            line[x] = line[x - channels]
        for channel in range(3 if len(tints) else 1):
            total = sums[channel]
            total[:] = 0
            for offset in range(channel, block, channels):
                values = line[offset:]
                for x in range(columns):
                    total[x] += share * values[np.uint32(x * block)]
            total[columns] = total[columns - 1]
        red, green, blue, out = sums[0], sums[1], sums[2], grey[at]
        if not len(tints):
            out[:] = red[:columns]
            continue
        for x in range(columns):
            out[x] = (
                np.float32(RED) * red[x] + np.float32(GREEN) * green[x] + np.float32(BLUE) * blue[x]
            )
        for tint in range(2):
            colour, out = sums[2 * tint], tints[tint, row // 2]
            for x in range(len(out)):
                pair = colour[2 * x] + colour[2 * x + 1] - green[2 * x] - green[2 * x + 1]
                out[x] += np.float32(0.25) * pair
