"""Registration of two neighbouring frames, whose blur is nearly the same: motion and gain."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from focusrange.processing.imaging.grids import blurred, median, shrink
from focusrange.processing.imaging.robust import cauchy
from focusrange.processing.intake.registration.dust import Dust
from focusrange.processing.intake.registration.link import Link
from focusrange.processing.intake.registration.matching import CellMatches, match
from focusrange.processing.intake.registration.motion import (
    as_motion,
    as_warp,
    fit_motion,
    motion_fields,
)
from focusrange.processing.intake.registration.parameters import REGISTRATION
from focusrange.processing.intake.registration.resampling import resample, valid_box

FINEST_PIXELS = 200_000  # a larger picture is halved, unless it is a small part of its frame
COARSEST_SIDE = 24
MOST_ITERATIONS = 8

PyramidLevel = tuple[int, np.ndarray]
"""The factor by which a smoothed copy of a frame is reduced, and that copy."""
Pyramid = list[PyramidLevel]
"""The coarsest first."""


@dataclass(frozen=True)
class RegisteredPair:
    link: Link
    """A scale, a turn and a shift. Its gain is one of light, not of stored values."""
    matches: CellMatches | None
    difference: float
    detail: float
    """The energy of the pictures' difference, and the sum of their own, in a band so coarse that
    blur hardly shows. Both are relative to the light."""


def pyramid(light: np.ndarray, factor: int) -> Pyramid:
    """Of a picture that is linear in light. In any other, blur would make bright things grow."""
    if light.size > FINEST_PIXELS and factor < 4 and min(light.shape) >= 2 * COARSEST_SIDE:
        light, factor = shrink(blurred(light, 0.9), 2), 2 * factor
    levels = [(factor, blurred(light, REGISTRATION.finest_sigma))]
    while min(levels[0][1].shape) >= 2 * COARSEST_SIDE:
        levels.insert(0, (2 * levels[0][0], blurred(shrink(levels[0][1], 2), 0.8)))
    return levels


def register(
    first: Pyramid, second: Pyramid, shape: tuple[int, ...], align: bool = True
) -> RegisteredPair:
    """From coarse to fine. `shape` is that of the frames."""
    (factor, fixed), moving = first[-1], second[-1][1]
    darkest, brightest = cv2.minMaxLoc(fixed)[:2]
    means = float(first[0][1].mean()), float(second[0][1].mean())
    lit = zero_is_black(darkest, brightest) and min(means) > 0
    still = Link(np.eye(3), means[0] / means[1] if lit else 1.0)
    if not align:
        link, matches = still, match(fixed, moving, still, factor)
    else:
        link, matches = _best_motion(first, second, still, shape)
        if matches and matches.unexplained > REGISTRATION.whole:
            link, matches = _subject_motion(first, second, link, shape) or (link, matches)
    if matches and lit:
        link = Link(link.warp, link.gain * _further_gain(matches))
    return RegisteredPair(link, matches, *_difference(first[0], second[0], link))


def without_dust(
    pair: RegisteredPair, first: Pyramid, second: Pyramid, shape: tuple[int, ...], dust: Dust
) -> RegisteredPair:
    """The pair's motion, fitted again to the cells between the specks."""
    motion = as_motion(pair.link.warp, shape)
    link, matches = _descend(first[-1:], second[-1:], motion, pair.link.gain, shape, dust)
    return replace(pair, link=link, matches=matches) if matches else pair


def zero_is_black(darkest: float, brightest: float) -> bool:
    """Only then is a ratio of means a ratio of light. Signed pixels may straddle zero."""
    return darkest > -0.02 * brightest


def share_fine_detail(first: Pyramid, second: Pyramid, link: Link) -> bool:
    difference, detail = _difference(first[-1], second[-1], link)
    return difference < REGISTRATION.same_detail * detail


def _best_motion(
    first: Pyramid, second: Pyramid, still: Link, shape: tuple[int, ...]
) -> tuple[Link, CellMatches | None]:
    """The descent through the levels, unless another start ends better."""

    def unexplained(found: tuple[Link, CellMatches | None]) -> float:
        return found[1].unexplained if found[1] else 1.0

    found = _descend(first, second, np.zeros(4), still.gain, shape)
    # The frame may have jumped out of the coarsest level's reach.
    if unexplained(found) > REGISTRATION.lost:
        level = min(1, len(first) - 1)
        (factor, fixed), moving = first[level], second[level][1]
        if np.hypot(*(jump := _jump(fixed, moving))) > 2:
            start = factor * np.array([*jump, 0, 0], float)
            other = _descend(first[level:], second[level:], start, still.gain, shape)
            # A regular pattern whose contrast blur has reversed matches itself half a period away.
            # Only a true jump also mends the coarsest level.
            before, after = (_difference(first[0], second[0], one[0])[0] for one in (found, other))
            if after < 0.25 * before and unexplained(other) < REGISTRATION.lost:
                found = other
    # A regular pattern also matches itself a period away, or half of one where blur has reversed
    # its contrast. Then it matches as well with the shift turned round, and better than unshifted.
    motion, (factor, fixed), moving = as_motion(found[0].warp, shape), first[-1], second[-1][1]
    if np.hypot(*motion[:2]) > factor:
        turned = Link(as_warp(motion * (-1, -1, 1, 1), shape), still.gain)
        unmoved, other = ((link, match(fixed, moving, link, factor)) for link in (still, turned))
        regular = unexplained(other) < min(unexplained(unmoved) - 0.05, unexplained(found) + 0.1)
        before, after = (_difference(first[0], second[0], link)[0] for link in (still, found[0]))
        if regular or (unexplained(found) > REGISTRATION.lost and after > 0.5 * before):
            return unmoved
        if REGISTRATION.clearly_better * unexplained(unmoved) < unexplained(found):
            other = _descend(first[-1:], second[-1:], np.zeros(4), still.gain, shape)
            if unexplained(found) >= REGISTRATION.clearly_better * unexplained(other):
                found = other
    return found


def _subject_motion(
    first: Pyramid, second: Pyramid, link: Link, shape: tuple[int, ...]
) -> tuple[Link, CellMatches | None] | None:
    """The motion of what is sharp, if `link` has missed it. The coarse levels see mainly a soft
    background, which slides behind the subject when the camera sways."""
    (factor, fixed), moving = first[-2:][0], second[-2:][0][1]
    start = factor * np.array([*_jump(fixed, moving), 0, 0], float)
    missed = np.hypot(*(start - as_motion(link.warp, shape))[:2])
    if not start.any() or missed < 1.5 * factor or share_fine_detail(first, second, link):
        return None
    found = _descend(first[-1:], second[-1:], start, link.gain, shape)
    turned = Link(as_warp(as_motion(found[0].warp, shape) * (-1, -1, 1, 1), shape), link.gain)
    regular = share_fine_detail(first, second, turned)
    return found if share_fine_detail(first, second, found[0]) and not regular else None


def _jump(first: np.ndarray, second: np.ndarray) -> tuple[int, int]:
    """The whole shift, of up to a quarter of the picture, at which two pictures correlate best.
    It is 0 if another does about as well, as a period away in a regular pattern."""
    first, second = (picture - blurred(picture, 3) for picture in (first, second))
    top, left = first.shape[0] // 4, first.shape[1] // 4
    middle = first[top : first.shape[0] - top, left : first.shape[1] - left]
    likeness = cv2.matchTemplate(second, middle, cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(likeness)
    peaks = (
        cv2.connectedComponents((likeness > REGISTRATION.rival_jump * best).view(np.uint8))[0] - 1
    )
    return (x - left, y - top) if best > 0.5 and peaks == 1 else (0, 0)


def _descend(
    first: Pyramid,
    second: Pyramid,
    motion: np.ndarray,
    gain: float,
    shape: tuple[int, ...],
    dust: Dust | None = None,
) -> tuple[Link, CellMatches | None]:
    link, precision, matches = Link(as_warp(motion, shape), gain), np.zeros((4, 4)), None
    for (factor, fixed), (_, moving) in zip(first, second, strict=True):
        prior, mean = REGISTRATION.carried * precision + np.eye(4) / (3 * factor) ** 2, motion
        for _ in range(MOST_ITERATIONS):
            if not (matches := match(fixed, moving, link, factor)):
                return Link(np.eye(3), gain), None
            matches = dust.avoided(matches) if dust else matches
            fields, before = motion_fields(matches.points, shape, 4), motion
            motion, precision = fit_motion(fields, matches.shifts, matches.roots, prior, mean)
            link = Link(as_warp(motion, shape), gain)
            finest = factor == first[-1][0]
            if np.linalg.norm(motion - before) < REGISTRATION.converged * factor * (
                0.15 if finest else 1
            ):
                break
    return link, matches


def _further_gain(matches: CellMatches) -> float:
    """Bright, even cells tell most: blur moves light in and out of the others, and clips less."""
    first, second = matches.means.T
    level, change = (first + second) / 2, first - second
    variance = matches.contrast + median(matches.contrast) + 1e-8 * np.mean(level**2) + 1e-30
    weights = 1 / variance
    for _ in range(3):
        ratio = (weights * level) @ change / ((weights * level) @ level + 1e-30)
        chi2 = (change - ratio * level) ** 2 / variance
        weights = cauchy(chi2 / (6 * median(chi2) + 1e-12), 1 / variance)
    ratio = np.clip(ratio, -1, 1)
    return float((2 + ratio) / (2 - ratio))


def _difference(one: PyramidLevel, other: PyramidLevel, link: Link) -> tuple[float, float]:
    (factor, first), second = one, other[1]
    left, top, right, bottom = np.maximum(valid_box(link, first.shape, factor), 0)
    pictures = np.empty((2, *first.shape), np.float32)
    resample(Link(np.eye(3), 1.0), first, factor, pictures[0])
    resample(link, second, factor, pictures[1])
    bands = np.stack([cv2.Laplacian(picture, -1) for picture in pictures])
    bands = bands[:, top + 2 : max(bottom - 1, 0), left + 2 : max(right - 1, 0)].astype(float)
    if not bands.size:
        return 0.0, 0.0
    light = np.mean(pictures.astype(float) ** 2) + 1e-30
    return np.mean((bands[0] - bands[1]) ** 2) / light, 2 * np.mean(bands**2) / light
