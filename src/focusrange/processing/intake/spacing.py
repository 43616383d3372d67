"""Whether the frames lie where the depth scale says.

Detail of f cycles a pixel changes along a sweep by at most f × r cycles a step, where r is the
growth of the blur's radius in a step. That holds for any scene and any lens: it is the missing cone
of a focal stack's 3-D spectrum. So each band of detail runs smoothly from frame to frame, and a
lost frame, a stalled drive or backlash puts a kink in all the bands at once.

A band is taken as a Gaussian process along the sweep, whose pace and noise are fitted. Each gap is
tried with the slips that drives make, and the likelihoods of the bands are multiplied.
"""

from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from focusrange.processing.doubts import Doubt
from focusrange.processing.imaging.grids import blurred, quantile, shrink, square
from focusrange.processing.intake.blur import fine_gap
from focusrange.processing.intake.registration.rough_depth import RoughDepth

STEP_PX = 0.6  # of blur, to which the images are reduced
SIDE, LEAST_SIDE = 128, 48  # of the window that is read, after that
BANDS = 0.2, 0.35, 0.55, 0.8, 1.1, 1.5, 2.0, 2.6  # their borders, as 2π f r
FINEST = 0.4  # cycles a pixel. Finer detail is mostly moiré
FEWEST_WAVES = 8  # in a band
PACES = np.geomspace(0.1, 1.1, 10)  # the covariance is exp(−(pace × steps apart)²)
NOISES = np.geomspace(3e-6, 1, 12)  # as shares of a band's variance
REACH = 3  # gaps on either side of the one that is tried
BEYOND = 2.0  # frames past the outermost surfaces, from which a slip moves no depth
SLIPS = np.array(
    [
        [1, 1, 1, 1, 1, 1, 1],  # none
        *([1, 1, 1, gap, 1, 1, 1] for gap in (0, 0.5, 1.5, 2)),  # a stall, backlash or a lost frame
        [1, 1, 1, 0.5, 1.5, 1, 1],  # a frame that was taken on the move
    ]
)
SPECK = 4.0  # times the power of the kinks in three quarters of the window
FLAT = 0.95  # of the picture's detail
LEAST_EVIDENCE = 0.1, 0.4
"""On a faint grain and a strong one: the log likelihood a sample, times the slip in steps."""


def uneven_steps(rough: RoughDepth, names: list[str], step_px: float) -> list[Doubt]:
    """`names` are those of the rough depth's frames, and `step_px` is the blur between two."""
    depths = rough.depth[rough.seen][rough.clarity[rough.seen] > 0.5]
    if len(names) < 5 or not depths.size or min(rough.seen_images.shape[1:]) < LEAST_SIDE:
        return []
    if not len(products := _band_products(rough, step_px / rough.factor)):
        return []
    gaps = np.diff(rough.focus) / fine_gap(rough.focus)
    places = np.interp(depths, rough.focus, range(len(names)))
    first, last = np.quantile(places, [0.005, 0.995])
    tried = [k for k in range(len(gaps)) if first - BEYOND < k + 0.5 < last + BEYOND]
    evidence = np.array([_evidence(products, gaps, k) for k in tried])
    # A faint grain says little against a slip where there is none, and as little for a real one.
    least = np.clip(-evidence.min(0) / 2, *LEAST_EVIDENCE)
    # Two frames on either side of a flat are alike, though the drive has moved.
    within = (np.abs(places[:, None] - np.add(tried, 0.5)) < 0.75).mean(0)
    evidence[np.outer(within > FLAT, SLIPS[:, REACH] < 1)] = 0
    evidence[evidence < least] = 0
    if not evidence.any():
        return []
    place, slip = np.unravel_index(evidence.argmax(), evidence.shape)
    pair: dict[str, float | str] = {"first": names[tried[place]], "second": names[tried[place] + 1]}
    return [Doubt("stalled" if SLIPS[slip, REACH] < 1 else "skipped", pair)]


def _band_products(rough: RoughDepth, step_px: float) -> np.ndarray:
    """(bands, frames, frames): the inner products of the frames in each band."""
    most = min(rough.seen_images.shape[1:]) // LEAST_SIDE
    factor = int(np.clip(round(step_px / STEP_PX), 1, most))
    window = rough.fullest_window(np.ptp(rough.detail, axis=0) * rough.clarity, factor * SIDE)
    images = np.array([shrink(image, factor) for image in window])
    # A hard border would spill fine detail into the coarse bands.
    taper = np.outer(*map(_taper, images.shape[1:])) * _without_specks(images)
    images -= images.mean(0)
    images -= (images * taper).sum((1, 2), keepdims=True) / taper.sum()
    spectra = np.fft.rfft2(images * taper)
    cycles = np.hypot(np.fft.fftfreq(len(taper))[:, None], np.fft.rfftfreq(taper.shape[1]))
    borders = np.minimum(np.array(BANDS) / (2 * np.pi * step_px / factor), FINEST)
    rings = (spectra[:, (cycles >= low) & (cycles < high)] for low, high in pairwise(borders))
    bands = [ring.astype(complex) for ring in rings if ring.shape[1] >= FEWEST_WAVES]
    return np.array([(band @ band.conj().T).real for band in bands])


def _without_specks(images: np.ndarray) -> np.ndarray:
    """Weights from 0 to 1. A slip kinks every place, and a floating speck or a stamp only a few."""
    smooth = np.array([blurred(image, 1) for image in images])
    kinks = blurred(np.square(np.diff(smooth, 4, axis=0)).max(0), 2)
    weights = np.minimum(SPECK * quantile(kinks.ravel(), 0.75) / (kinks + 1e-20), 1)
    return blurred(cv2.erode(weights.astype(np.float32), square(2)), 2)


def _taper(length: int) -> np.ndarray:
    from_end = 1 - np.abs(np.linspace(-1, 1, length, dtype=np.float32))
    return np.sin(np.pi * np.minimum(from_end, 0.5)) ** 2


def _evidence(products: np.ndarray, gaps: np.ndarray, k: int) -> np.ndarray:
    """For each of SLIPS at gap `k`: how much likelier it is than none, times its size."""
    start = max(min(k - REACH, len(gaps) - 2 * REACH - 1), 0)
    own = gaps[start : start + 2 * REACH + 1]
    frames = np.s_[start : start + len(own) + 1]
    modes, variances = _processes(tuple(own.round(2)), k - start)
    powers = ((products[:, None, None, frames, frames] @ modes) * modes).sum(-2)
    misfits = np.log((1 / variances) @ powers[..., None] + 1e-30)[..., 0]
    costs = (misfits + np.log(variances).mean(-1)).min((2, 3)).sum(0)
    return (costs[0] - costs) * len(own) / SLIPS.shape[1] * np.abs(SLIPS[:, REACH] - 1)


@lru_cache(16)
def _processes(gaps: tuple[float, ...], k: int) -> tuple[np.ndarray, np.ndarray]:
    """The modes (slips, paces, frames, modes) of a band without its mean, and their variances
    (slips, paces, noises, modes)."""
    slipped = np.array(gaps) * SLIPS.take(np.arange(len(gaps)) - k + REACH, 1, mode="clip")
    focus = np.pad(slipped.cumsum(1), ((0, 0), (1, 0)))
    apart = focus[:, None, :, None] - focus[:, None, None]
    contrasts = np.linalg.svd(np.ones((1, len(gaps) + 1)))[2][1:]
    covariances = contrasts @ np.exp(-np.square(PACES[:, None, None] * apart)) @ contrasts.T
    variances, modes = np.linalg.eigh(covariances)
    return contrasts.T @ modes, variances[..., None, :] + NOISES[:, None]
