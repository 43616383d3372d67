"""The last touch: the blur of a surface between two focal planes is undone, and noise damped."""

from typing import Any

import numpy as np

from focusrange.processing.fusion.bands import expand_row, split_each
from focusrange.processing.fusion.composite import BLUR_STEPS, Seen
from focusrange.processing.fusion.energy import above_noise, mixed_energy
from focusrange.processing.fusion.parameters import FUSION
from focusrange.processing.imaging.compiled import Map, Maps, Vector, kernel, scratch
from focusrange.processing.imaging.filters import LUMA

SHARPENING = FUSION.sharpening  # for the kernels
RED_LESS_GREY, _, BLUE_LESS_GREY = np.eye(3) - LUMA


def sharpen(
    picture: np.ndarray, seen: np.ndarray, shares: tuple[float, ...], variance: float
) -> None:
    """In place. `seen` is the composite's, and gives each pixel's blur. What is no more than noise
    of this variance is damped."""
    bands = split_each(picture[: len(shares)])[0]
    real = colour = above_noise(mixed_energy(bands, shares), variance)
    if shares == LUMA:  # colour has less fine detail than brightness, and more noise
        chroma = mixed_energy(bands, RED_LESS_GREY) + mixed_energy(bands, BLUE_LESS_GREY)
        colour = above_noise(chroma, FUSION.chroma_noise * variance)
    _scale_bands(bands, np.array(shares, np.float32), seen, real, colour, picture)


@kernel
def _scale_bands(
    bands: Maps,
    shares: Vector,
    seen: Seen,
    real: Map,
    colour: Map,
    picture: Maps,
) -> None:
    """`real` and `colour` are the shares to keep of the grey and of the rest, at half the size."""
    width = seen.shape[1]
    line, grey = scratch(width + 4, np.float32), scratch(width + 1, np.float32)
    of_grey, of_rest = scratch(width + 1, np.float32), scratch(width + 1, np.float32)
    for row in range(len(seen)):
        expand_row(real, row, line, of_grey)
        expand_row(colour, row, line, of_rest)
        for x in range(width):
            blur: Any = max((np.float32(seen[row, x]) - 1.0) / BLUR_STEPS, 0.0)
            gain, grey[x] = 1.0 + SHARPENING * blur * blur, 0.0
            of_grey[x], of_rest[x] = gain * (of_grey[x] - of_rest[x]), gain * of_rest[x] - 1.0
        for k in range(len(bands)):
            for x in range(width):
                grey[x] += shares[k] * bands[k, row, x]
        for k in range(len(bands)):
            for x in range(width):
                picture[k, row, x] += of_rest[x] * bands[k, row, x] + of_grey[x] * grey[x]
