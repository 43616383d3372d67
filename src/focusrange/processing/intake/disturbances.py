"""Frames that something has disturbed, so that the depths near their focus are shifted.

A frame differs from the mean of its two neighbours by a multiple of their Laplacian, since defocus
blurs alike in all directions. Astigmatism grows evenly along the sweep, and so cancels in that
difference. What is left may follow one of these:

    a smear, by vibration:     variance / 2 × the second derivative along it
    a change of stray light:   the picture itself, since matching the brightness alters its contrast

A few specks that float through single frames only leave their places unmeasured (artefacts.py).
Many outvote the part in how fast its blur grows, which shifts every depth.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import cv2
import numpy as np

from focusrange.processing.doubts import Doubt
from focusrange.processing.imaging.grids import blurred, median, shrink, square
from focusrange.processing.intake.blur import fine_gap, linear_factor, medians_of_three
from focusrange.processing.intake.registration.rough_depth import RoughDepth

SMEAR_WINDOW, COARSE_WINDOW = 144, 96  # pixels of a rough image and of a coarse one that are read
BLOCKS = 8  # along a window's side. Each has one depth
RIM = 1 / 18  # of a window's side, which its smoothing has mirrored
NEAR_FOCUS = 0.4  # of a place's best detail
RIDGE = 0.02  # of a term's power: one that differs less from the Laplacian cannot be told from it
SMEAR_EXPLAINS, LIGHT_EXPLAINS = 0.15, 0.6  # at least
EXCESS_NOISE = 0.04  # its variance in an excess that a σ of 1 has smoothed, over the Laplacian's
MOST_NOISE = 0.7  # of an excess is ever put down to noise
MOST_VARIANCE = 0.4  # pixels² for each pixel of blur in a step: it shifts a depth by 0.08 steps
MOST_CONTRAST = 0.12  # of a frame against its neighbours
SPIKE = 3.0  # times the change a frame further on. A still part's focus has a round top
MOST_SPECKS = 2  # in the coarse window


class Fit(NamedTuple):
    """Of some terms to a frame's excess over its neighbours."""

    sizes: np.ndarray
    explained: float
    """The share of what defocus and noise leave."""


def disturbances(rough: RoughDepth, names: list[str], step_px: float) -> list[Doubt]:
    """`names` are those of the rough depth's frames, and `step_px` is the blur between two."""
    if len(names) < 4 or min(rough.seen_images.shape[1:]) < SMEAR_WINDOW // 2:
        return []
    coarse = _coarse_detail(rough)
    if _specks(coarse) > MOST_SPECKS:
        return [Doubt("specks")]
    variances = _smears(rough)
    if variances.max() > MOST_VARIANCE * max(step_px, 1):
        length = float(np.sqrt(12 * variances.max()))
        return [Doubt("smeared", {"frame": names[1 + variances.argmax()], "length": length})]
    if min(coarse.shape[1:]) < 2 * BLOCKS:
        return []
    if (contrasts := _contrasts(coarse)).max() > MOST_CONTRAST:
        return [Doubt("stray_light", {"frame": names[1 + contrasts.argmax()]})]
    return []


def _specks(coarse: np.ndarray) -> int:
    """How many places have coarse detail in one frame alone. The two frames with the most do not
    count, since a shadow or a flicker shows there."""
    spikes = np.abs(coarse - medians_of_three(list(coarse)))[1:-1]
    changes = np.pad(np.abs(np.diff(coarse, axis=0)), ((1, 1), (0, 0), (0, 0)))
    further = (cv2.dilate(one, square(1)) for one in np.maximum(changes[:-3], changes[3:]))
    found = spikes > SPIKE * np.array([one.clip(median(one.ravel())) for one in further])
    places = found[np.argsort(found.sum((1, 2)))[:-2]].any(0)
    return cv2.connectedComponents(cv2.dilate(places.view(np.uint8), square(1)))[0] - 1


def _smears(rough: RoughDepth) -> np.ndarray:
    """For each inner frame, the variance of its smear in frame pixels², or 0."""
    found, best = np.zeros(len(rough.images) - 2), rough.detail.max(0)
    sigma = max(1, fine_gap(rough.focus))  # blur is linear in detail that outlasts a step
    noise = EXCESS_NOISE * (rough.noise / sigma) ** 2
    for k, detail in enumerate(rough.detail[1:-1]):
        if not (focused := detail * (detail > NEAR_FOCUS * best) * rough.clarity).any():
            continue
        window = rough.fullest_window(focused, SMEAR_WINDOW)
        own = _one_way_blur(window[k : k + 3], sigma, noise)
        if own.explained > SMEAR_EXPLAINS:
            # Ground metal blurs more one way too, but in all frames alike. Beside a smear, the
            # frames have less of it than their neighbours.
            beside = (window[n : n + 3] for n in (k - 1, k + 1) if 0 <= n < len(found))
            if own.sizes @ sum(_one_way_blur(three, sigma).sizes for three in beside) < 0:
                found[k] = 4 * np.linalg.norm(own.sizes) * rough.factor**2
    return found


def _one_way_blur(three: np.ndarray, sigma: float, noise: float = 0) -> Fit:
    mean, excess = (blurred(one, sigma) for one in _mean_and_excess(three))
    across, down = (cv2.Sobel(mean, -1, n, 2 - n, ksize=1) for n in (2, 0))
    terms = [across - down, cv2.Sobel(mean, -1, 1, 1) / 2]
    return _beyond_defocus(excess, across + down, terms, noise)


def _contrasts(coarse: np.ndarray) -> np.ndarray:
    """For each inner frame, the share by which its contrast differs from its neighbours', or 0."""
    threes = (_mean_and_excess(coarse[k : k + 3]) for k in range(len(coarse) - 2))
    fits = (_beyond_defocus(excess, cv2.Laplacian(mean, -1), [mean]) for mean, excess in threes)
    return np.array([abs(fit.sizes[0]) * (fit.explained > LIGHT_EXPLAINS) for fit in fits])


def _coarse_detail(rough: RoughDepth) -> np.ndarray:
    """(frames, rows, columns): a band that changes smoothly along the sweep."""
    factor = linear_factor(rough.images[0], fine_gap(rough.focus))
    window = rough.fullest_window(np.ptp(rough.detail, axis=0), factor * COARSE_WINDOW)
    smooth = (blurred(shrink(image, factor), 1) for image in window)
    return np.array([image - blurred(image, 3) for image in smooth])


def _mean_and_excess(three: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of three frames: their mean, and what the middle one has over its neighbours.
    The noise of the one is independent of the other's."""
    mean = three.mean(0)
    return mean, 1.5 * (three[1] - mean)


def _beyond_defocus(
    excess: np.ndarray, laplacian: np.ndarray, terms: list[np.ndarray], noise: float = 0
) -> Fit:
    rim = round(RIM * min(excess.shape))
    planes = [plane[rim:-rim, rim:-rim] for plane in (laplacian, *terms, excess)]
    sums = np.empty((len(planes), len(planes), BLOCKS, BLOCKS))
    for i, j in combinations_with_replacement(range(len(planes)), 2):
        product = planes[i] * planes[j]
        sums[i, j] = sums[j, i] = cv2.resize(product, (BLOCKS,) * 2, interpolation=cv2.INTER_AREA)
    # Each block has its own defocus, which takes all that follows the Laplacian.
    left = (sums[1:, 1:] - sums[0, 1:] * sums[1:, :1] / (sums[0, 0] + 1e-30)).sum((2, 3))
    ridge = RIDGE * np.trace(sums[1:-1, 1:-1]).sum() + 1e-30
    sizes = np.linalg.solve(left[:-1, :-1] + ridge * np.eye(len(terms)), left[:-1, -1])
    whole = max(left[-1, -1] - BLOCKS**2 * noise, (1 - MOST_NOISE) * left[-1, -1])
    return Fit(sizes, float(sizes @ left[:-1, -1] / (whole + 1e-30)))
