"""Whether stored sweeps belong together, and which of them had the same light."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.combining.samples import CLIPPED, SweepSample
from focusrange.processing.imaging.filters import laplacian_energy
from focusrange.processing.imaging.grids import blurred, shrink, square
from focusrange.processing.stack import Stack

MOST_SWEEPS = 32
SAME_POSITION = 0.1  # of a step
MOST_SHIFT_PX = 1.0
SIGNIFICANT = 8.0  # standard deviations of the correlation
MOST_LAG = 0.25  # frames
BLOCK = 16  # pixels
LEAST_RATIO = 1.25  # in stored values: sweeps that are more alike are no bracket
STRAYING = 0.06  # of white: a place is this much too bright or too dark for the same light
STRAY_SHARE = 2e-4


def require_alike(sweeps: Sequence[Stack]) -> None:
    """By what they state, and by their first frames."""
    if not 2 <= len(sweeps) <= MOST_SWEEPS:
        raise InputError(f"Combine 2 to {MOST_SWEEPS} sweeps, not {len(sweeps)}.")

    def described(sweep: Stack) -> str:
        frame, (rows, columns) = sweep.read(0), sweep.shape
        kind = f"{8 * frame.itemsize}-bit {'colour' if frame.ndim == 3 else 'grey'}"
        return f"{len(sweep)} frames of {columns} × {rows} pixels in {kind}"

    first, wanted = sweeps[0], described(sweeps[0])
    for sweep in sweeps[1:]:
        if (found := described(sweep)) != wanted:
            raise InputError(
                f"{sweep.source} has {found}, but {first.source} has {wanted}. "
                "Combine only sweeps that match frame for frame."
            )
        own, others = _planes(sweep), _planes(first)
        for at in own.keys() & others.keys():
            if abs(own[at] - others[at]).max() > SAME_POSITION * np.ptp(own[at]) / len(sweep):
                raise InputError(
                    f"{sweep.source} was not taken at the positions of {first.source}. "
                    "Combine only sweeps that match frame for frame."
                )


def require_same_view(samples: Sequence[SweepSample], white: int) -> None:
    """Each is held against the next in brightness, with which it shares the most detail."""
    for one, other in pairwise(sorted(samples, key=lambda sample: sample.brightness)):
        names = f"{one.sweep.source} and {other.sweep.source}"
        shift = _shift_px(one, other, white)
        if shift is None:
            raise InputError(f"{names} share no detail. Combine only sweeps of one place.")
        if shift > MOST_SHIFT_PX:
            raise InputError(
                f"{names} lie {shift:.0f} pixel{'s' * (shift >= 1.5)} apart. Hold the sample "
                "still, or take the sweeps in one scan."
            )
        if (lag := _lag(one, other, white)) > MOST_LAG:
            raise InputError(
                f"{names} come into focus {lag:.1f} frames apart. Sweep the same positions in the "
                "same order, or take the sweeps in one scan."
            )


def by_light(samples: Sequence[SweepSample], white: int) -> list[list[int]]:
    """The indices of the sweeps that differ only in their exposure, for each light."""
    groups: list[list[int]] = []
    for index in sorted(range(len(samples)), key=lambda n: samples[n].brightness):
        alike = (one for one in groups if _is_longer(samples[index], samples[one[-1]], white))
        if group := next(alike, None):
            group.append(index)
        else:
            groups.append([index])
    return groups


def _planes(sweep: Stack) -> dict[str, np.ndarray]:
    """Where its frames were focused, in each way that it states."""
    stated = {"positions": np.array(sweep.positions)} if sweep.positions else {}
    if sweep.step_mm:
        stated["mm"] = sweep.step_mm * np.array(sweep.planes or range(len(sweep)))
    return stated


def _shift_px(one: SweepSample, brighter: SweepSample, white: int) -> float | None:
    """By the phase correlation of all their frames together. None if it has no peak."""
    shape = one.greys.shape[1:]
    window = cv2.createHanningWindow(shape[::-1], cv2.CV_32F) ** 0.5
    cross = np.zeros(1, np.complex64)
    for dark, bright in zip(one.greys, brighter.greys, strict=True):
        # Clipping moves an outline, so both are cut off at the same share of their pixels.
        pair = np.minimum(dark, np.quantile(dark, np.mean(bright < CLIPPED * white))), bright
        first, second = (np.fft.rfft2((grey - grey.mean()) * window) for grey in pair)
        product = first * second.conj()
        cross = cross + product / (abs(product) + 1e-9)
    match = blurred(np.fft.fftshift(np.fft.irfft2(cross, shape)), 0.8)
    row, column = np.unravel_index(match.argmax(), shape)
    if not match[row, column] > SIGNIFICANT * match.std():
        return None
    peak = np.maximum(np.roll(match, (1 - row, 1 - column), (0, 1))[:3, :3], 0)
    fraction = (np.indices((3, 3)) - 1).reshape(2, -1) @ peak.ravel() / peak.sum()
    return one.factor * float(np.hypot(*(fraction + (row, column) - np.array(shape) // 2)))  # noqa: RUF005


def _lag(one: SweepSample, other: SweepSample, white: int) -> float:
    """In frames, where both show texture and neither clips. 0 if there is no such place."""
    peaks, fair = [], np.array(True)
    for sample in one, other:
        energy = np.stack([shrink(laplacian_energy(grey, 1), BLOCK) for grey in sample.greys])
        clipped = shrink((sample.greys.max(0) >= CLIPPED * white).astype(np.float32), BLOCK)
        fair = fair & (energy.max(0) > 8 * energy.min(0)) & (clipped == 0)
        weights = np.maximum(energy - 0.3 * energy.max(0), 1e-12)
        peaks.append(np.tensordot(sample.indices, weights, 1) / weights.sum(0))
    lags = (peaks[0] - peaks[1])[fair]
    if len(lags) < 0.05 * fair.size:
        return 0.0
    # A sweep that runs backward lags both ways.
    return float(max(abs(np.median(lags)), np.median(abs(lags)) / 3))


def _is_longer(bright: SweepSample, dark: SweepSample, white: int) -> bool:
    """Whether one sweep's values are a rising function of another's, as under the same light."""
    if bright.brightness < LEAST_RATIO * dark.brightness:
        return False
    longer, shorter = (np.stack([shrink(grey, 2) for grey in one.greys]) for one in (bright, dark))
    ranks = np.linspace(0, 1, 1025)
    knots, at_knots = (np.quantile(one, ranks) for one in (shorter, longer))
    strays = 0
    for own, other in zip(longer, shorter, strict=True):
        # Noise, and an outline within a pixel, leave a range of values that would fit.
        low = np.interp(cv2.erode(other, square(1)) - 0.01 * white, knots, at_knots, left=0)
        high = np.interp(cv2.dilate(other, square(1)) + 0.01 * white, knots, at_knots, right=white)
        strays += int(np.sum(np.maximum(low - own, own - high) > STRAYING * white))
    return strays < STRAY_SHARE * longer.size
