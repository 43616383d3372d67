"""A few frames of a sweep, from which its brightness, its noise and its view are judged."""

import math
from dataclasses import dataclass

import numpy as np

from focusrange.errors import InputError
from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.grids import shrink
from focusrange.processing.intake.noise import block_noise, sampled_pairs
from focusrange.processing.stack import Stack

MOST_PIXELS = 300_000  # that are kept of a frame
CLIPPED = 0.97  # of white
CLIPPED_SHARE = 1e-4  # no scene has so many pixels of exactly its highest value


@dataclass(frozen=True)
class SweepSample:
    sweep: Stack
    indices: np.ndarray
    pixels: np.ndarray
    """Every few pixels of those frames, as they were stored."""
    greys: np.ndarray
    """float32: the frames, reduced by `factor`."""
    factor: int
    noise_blocks: np.ndarray
    """As `fit_noise` takes them."""

    @classmethod
    def of(cls, sweep: Stack) -> "SweepSample":
        indices = sampled_pairs(len(sweep), 12)
        factor = math.ceil(math.sqrt(math.prod(sweep.shape) / MOST_PIXELS))
        pixels, greys, blocks = [], [], []
        for index in indices.tolist():
            frames = _read(sweep, index), _read(sweep, index + 1)
            grey, following = (to_grey(frame).astype(np.float32) for frame in frames)
            pixels.append(frames[0][:: 2 * factor, :: 2 * factor].copy())
            greys.append(shrink(grey, factor))
            blocks.append(block_noise(grey, following))
        return cls(sweep, indices, np.stack(pixels), np.stack(greys), factor, np.stack(blocks))

    def read(self, index: int) -> np.ndarray:
        return _read(self.sweep, index)

    @property
    def brightness(self) -> float:
        return float(self.greys.mean())


def white_level(samples: list[SweepSample]) -> int:
    """The value at which the camera clips. Twelve bits may be stored in sixteen."""
    highest = max(int(sample.pixels.max()) for sample in samples)
    clips = any(np.mean(sample.pixels == highest) > CLIPPED_SHARE for sample in samples)
    return max(highest if clips else min(2 * highest, np.iinfo(samples[0].pixels.dtype).max), 1)


def _read(sweep: Stack, index: int) -> np.ndarray:
    frame = sweep.read(index)
    if frame.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"{sweep.source} has pixels of type {frame.dtype}, which do not show where the camera "
            "clipped. Combine the sweeps as the camera gave them, in 8 to 16 bits."
        )
    return frame[..., :3] if frame.ndim == 3 else frame
