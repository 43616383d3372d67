"""A sweep's motion where its frames are too blurred to show it.

A lone spot blurs into a disc that grows from frame to frame, which looks just like a zoom. A
regular pattern blurs into another one, which seems to slide. But a lens breathes evenly, and a
stage drifts evenly. So a pair that shows its motion poorly takes the rate of the clear pairs, if it
departs from that by far more than they do.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from focusrange.processing.imaging.grids import weighted_quantile
from focusrange.processing.intake.registration.link import Link
from focusrange.processing.intake.registration.matching import match
from focusrange.processing.intake.registration.motion import (
    as_motion,
    as_warp,
    motion_at,
    motion_fields,
)
from focusrange.processing.intake.registration.pairs import Pyramid, RegisteredPair
from focusrange.processing.intake.registration.parameters import REGISTRATION

ZOOM = 2  # its place in a motion


def steadied(
    pairs: Sequence[RegisteredPair],
    pyramids: Sequence[Pyramid],
    gaps: np.ndarray,
    shape: tuple[int, int],
) -> list[RegisteredPair]:
    """`gaps` is each pair's change of focus, on any scale along which blur grows evenly."""
    motions = np.array([as_motion(pair.link.warp, shape) for pair in pairs])
    covariances = np.array([_covariance(pair, shape) for pair in pairs])
    errors = np.sqrt(covariances[:, ZOOM, ZOOM])
    clear = errors <= REGISTRATION.clear_zoom * max(errors.min(), REGISTRATION.best_zoom)
    unexplained = np.array([pair.matches.unexplained if pair.matches else 1 for pair in pairs])
    clear &= unexplained <= max(REGISTRATION.clear_match, 2 * unexplained[errors.argmin()])
    clear[errors.argsort()[:2]] = True  # one pair cannot show how steady the camera is
    rates = (motions.T / gaps)[:, clear]
    even = np.outer(gaps, [weighted_quantile(one, errors[clear] ** -2, 0.5) for one in rates])
    # A hand or a loose stage shows in the clear pairs too.
    room = REGISTRATION.jolt * np.abs(motions - even)[clear].max(0) + REGISTRATION.harmless_motion
    # Where frames are missing or out of order, the focus jumps by up to the sweep, either way.
    room += 2 * np.abs(even.sum(0))

    def steady(k: int) -> RegisteredPair:
        pair, motion = pairs[k], motions[k]
        if abs(excess := motion[ZOOM] - even[k, ZOOM]) > room[ZOOM]:
            # About a spot that is off the centre, a false zoom came with a false shift.
            motion = motion - excess * covariances[k, ZOOM] / errors[k] ** 2
        if (np.abs(motion - even[k]) > room).any():
            unshifted = even[k] + motions[k] - motion
            if _was_bumped(pyramids[k], pyramids[k + 1], pair.link, _link(pair, unshifted, shape)):
                return pair
            motion = even[k]
        if not (pair.matches and (false := motions[k] - motion).any()):
            return pair
        shifts = pair.matches.shifts - motion_at(pair.matches.points, shape, false)
        matches = replace(pair.matches, shifts=shifts)
        return replace(pair, link=_link(pair, motion, shape), matches=matches)

    return [steady(k) for k in range(len(pairs))]


def _covariance(pair: RegisteredPair, shape: tuple[int, int]) -> np.ndarray:
    """Of the shift, zoom and turn, if the cells' errors were independent."""
    precision = np.eye(4) / max(shape) ** 2
    if matches := pair.matches:
        whitened = (matches.roots @ motion_fields(matches.points, shape, 4)).reshape(-1, 4)
        precision += whitened.T @ whitened
    return np.linalg.inv(precision)


def _link(pair: RegisteredPair, motion: np.ndarray, shape: tuple[int, int]) -> Link:
    return Link(as_warp(motion, shape), pair.link.gain)


def _was_bumped(first: Pyramid, second: Pyramid, found: Link, even: Link) -> bool:
    """A real bump leaves frames that match far better with it than without."""
    level = max(len(first) - 2, 0)  # where noise hardly shows
    (factor, fixed), moving = first[level], second[level][1]
    matched = (match(fixed, moving, link, factor) for link in (found, even))
    bumped, steady = (matches.unexplained if matches else 1 for matches in matched)
    return bumped < REGISTRATION.bump * steady
