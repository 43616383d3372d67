"""What the blur of a round aperture leaves of a wave."""

from functools import cache

import numpy as np


def disc_transfer(phase: np.ndarray) -> np.ndarray:
    """The share of the amplitude, where `phase` is 2π × the frequency × the disc's radius."""
    return np.interp(phase, *_table(), right=0)


@cache
def _table() -> tuple[np.ndarray, np.ndarray]:
    """A table of 2 J1(x) / x, as the Fourier transform of a disc's chords."""
    step, size = 1 / 128, 1 << 14
    across = np.fft.fftfreq(size, 1 / size) * step
    spectrum = np.fft.rfft(np.sqrt(np.maximum(1 - across**2, 0))).real
    return 2 * np.pi * np.fft.rfftfreq(size, step), spectrum / spectrum[0]
