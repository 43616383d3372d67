"""The largest deviation, and its ±.

Each sample's distance has an interval. The true largest lies between the largest of their lower
ends and the largest of their upper ends, and the ± reaches the farther of those two.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from focusrange.processing.budget import COVERAGE, Term, combined
from focusrange.processing.imaging.grids import square
from focusrange.processing.imaging.pictures import stretch
from focusrange.processing.inspection.measuring.error import OF_DEPTH, SOURCES
from focusrange.processing.inspection.measuring.fitting import (
    least_squares,
    on_grid,
    within_scatter,
)
from focusrange.processing.inspection.measuring.instrument import LATERAL_SOURCES, lateral_errors
from focusrange.processing.inspection.measuring.patch import Patch
from focusrange.processing.inspection.nominal.maps import (
    SPILL_PX,
    WALL_GAP_PX,
    WORST_OF_MANY,
    DeviationMaps,
)
from focusrange.processing.inspection.nominal.shape import places_of, points_of

WALL_PX = 1.5  # a wall may stand so far beyond where the farthest of its samples puts it
FIT_PX = 0.4  # how well walls fix a place
NARROW_PX, ROUNDING = 16, 0.5  # a narrower peak may be higher than it reads, by this share
LEAST_FLAW_PX, MOST_STRAYS = 9, 500  # fewer pixels at one depth are a stray, as at a glint


class Largest(NamedTuple):
    value: float
    bounds: tuple[float, float]
    budget: dict[Term, float]
    sample: tuple[int, int]
    """Its row and column on the patch's grid."""


def height_errors(compared: DeviationMaps, face: Patch | None) -> dict[Term, np.ndarray]:
    """Maps of 95% bounds on a height, less the plane that the fit has taken up. That plane is the
    datum face's, or else that of what fits the nominal."""
    patch = compared.patch
    few, every = patch.thinned()
    residuals, used = compared.distance[::every, ::every], compared.counted[::every, ::every]
    used = used & ~compared.open[::every, ::every]
    used = used if used.sum() >= 9 else few.measured
    used = on_grid(within_scatter(residuals[used], few.depth[used]), used) > 0
    fitted_on, heights = few, compared.points[::every, ::every, 2]
    if face:
        fitted_on, used, heights = face, face.measured, compared.pose(points_of(face))[..., 2]

    def terms(of: Patch) -> np.ndarray:
        return np.stack(np.broadcast_arrays(*of.pixels, 1.0), -1)

    plane = least_squares(terms(fitted_on)[used], heights[used])
    weights = on_grid(plane.sensitivity, used)
    covariance = fitted_on.covariance(
        weights, on_grid(plane.residuals, used) if face else residuals
    )
    variances: dict[Term, np.ndarray] = defaultdict(lambda: np.zeros(few.shape))
    variances["levelling"] += np.einsum("...i,ij,...j", terms(few), covariance, terms(few))
    taken_up = terms(few) @ fitted_on.shared_error(weights)
    for index, term in enumerate(SOURCES[OF_DEPTH]):
        if term != "step" and few.shared_errors[index].any():
            variances[term] += (few.shared_errors[index] - taken_up[..., index]) ** 2 * few.measured
    errors = {
        term: stretch(cv2.dilate(np.sqrt(one.clip(0), dtype="f4"), square(1)), patch.shape)
        * COVERAGE
        for term, one in variances.items()
    }
    if percent := patch.geometry.allowances.step_percent:  # it follows even the smallest feature
        (rows, columns), (down, across, level) = patch.pixels, plane.coefficients
        above = compared.height - (down * rows + level + across * columns).astype(np.float32)
        errors["step"] = np.abs(above) * np.float32(percent / 100)
    return errors


def place_errors(compared: DeviationMaps, datums: Sequence[Patch]) -> dict[Term, np.ndarray]:
    """Maps of 95% bounds on a place in X and Y, less the shift and turn that the fit took up."""
    patch, pixel = compared.patch, compared.pixel
    few, every = patch.thinned()

    def pixels(of: Patch) -> np.ndarray:
        return np.stack(np.broadcast_arrays(*of.pixels[::-1]), -1).reshape(-1, 2).astype(float)

    def moves(at: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return places_of(lateral_errors(patch.result, at, classes.ravel()))

    walls = (compared.from_wall[::every, ::every] < patch.spacing * every).ravel()
    places, own = places_of(pixels(few)), moves(pixels(few), few.classes)
    walls = walls if walls.sum() > 1 else np.ones_like(walls)
    anchors, at_anchors = places[walls], own[:, walls]
    first, at_first = anchors, at_anchors
    if datums:
        held = [(places_of(pixels(one)), moves(pixels(one), one.classes)) for one in datums]
        first, at_first = held[0]
        anchors, at_anchors = (
            map(np.hstack, zip(*held, strict=True)) if held[1:] else (anchors, at_anchors)
        )
    arms = anchors - anchors.mean()
    spread = float(np.mean(np.abs(arms) ** 2))
    turns = (at_anchors * arms.conjugate()).imag.mean(1, keepdims=True) / spread
    left = own - at_first.mean(1, keepdims=True) - 1j * turns * (places - first.mean())
    errors = dict(zip(LATERAL_SOURCES, COVERAGE * np.abs(left), strict=True))
    errors["edges"] = FIT_PX * np.sqrt(1 + np.abs(places - first.mean()) ** 2 / spread)
    return {
        term: stretch((pixel * one).astype(np.float32).reshape(few.shape), patch.shape)
        for term, one in errors.items()
        if one.any()
    }


def largest(
    compared: DeviationMaps,
    of_height: dict[Term, np.ndarray],
    of_place: dict[Term, np.ndarray],
    misplaced: float,
) -> Largest:
    """`misplaced` is the most that a wrong pose could account for."""
    patch, pixel, nominal = compared.patch, compared.pixel, compared.plan.nominal
    size, counted, sideways = np.abs(compared.distance), compared.counted, compared.sideways
    scans = 2**0.5 if nominal.is_scan else 1.0  # a good part was seen through an instrument too
    at_wall = compared.from_wall < (1.5 * patch.stride + 1) * pixel
    # Where the nearest place lies sideways, an error in height hardly changes the distance.
    upright, lateral = np.sqrt(1 - sideways**2), np.where(at_wall, np.float32(1), sideways)
    sigma = (
        np.hypot(np.maximum(patch.sigma, compared.on_crests), nominal.noise, dtype=np.float32)
        * upright
    )
    shared = {term: scans * one * upright for term, one in of_height.items()}
    shared |= {term: scans * one * lateral for term, one in of_place.items()}
    variance = sum(one * one for one in shared.values())
    narrow = cv2.morphologyEx(size, cv2.MORPH_TOPHAT, square(round(NARROW_PX / 2 / patch.stride)))
    rounded = ROUNDING * narrow * (compared.from_wall > SPILL_PX * pixel)
    raising = {"noise": COVERAGE * sigma, "smoothing": rounded, "edges": WALL_PX * pixel * lateral}
    upper = (size + np.sqrt(variance + sum(one * one for one in raising.values()))) * counted
    if (shadow := compared.shadowed & (compared.from_wall > (WALL_GAP_PX - 1) * pixel)).any():
        reach = compared.from_wall[shadow] + (1 + WALL_PX) * pixel  # a sample has a width too
        upper[shadow] = raising["edges"][shadow] = reach
    spill = SPILL_PX * scans
    beyond = np.maximum(compared.beyond_spill(spill), compared.beyond_part(spill))
    sure = np.minimum(size - spill * pixel * sideways, beyond)
    # A glint or a speck of dust has a false depth, or its own.
    is_speck = compared.unseen & patch.measured & (compared.on_crests == 0)
    sure = np.where(compared.may_be_spill() | is_speck, 0, sure)
    lowering = {"noise": WORST_OF_MANY * sigma, "edges": size - sure.clip(0)}
    lower = (sure - np.sqrt(variance + lowering["noise"] ** 2)) * counted

    worst, highest = (np.unravel_index(one.argmax(), patch.shape) for one in (size, upper))
    value, low, high = float(size[worst]), _surely_reached(patch, lower), float(upper[highest])
    low *= low > misplaced
    at, own = (highest, raising) if high - value > value - low else (worst, lowering)
    terms = {term: float(one[at]) for term, one in shared.items()}
    terms |= {term: math.hypot(terms.get(term, 0), one[at]) for term, one in own.items()}
    factor = (1 + 1e-9) * max(high - value, value - low) / (combined(terms) or 1)
    ordered = sorted(terms.items(), key=lambda item: -item[1])
    budget = {term: factor * one for term, one in ordered if one}
    return Largest(value, (low, high), budget, (int(worst[0]), int(worst[1])))


def _surely_reached(patch: Patch, lower: np.ndarray) -> float:
    """The highest of the lower ends, but for strays."""
    count = min(MOST_STRAYS, lower.size)
    highest = np.argpartition(lower.ravel(), -count)[-count:]
    ends, near = lower.ravel()[highest], np.mgrid[-3:4, -3:4].reshape(2, 1, -1)
    rows, columns = (
        (np.broadcast_to(axis, patch.shape).flat[highest][:, None] + offsets).clip(0, side - 1)
        for axis, offsets, side in zip(patch.pixels, near, patch.geometry.shape, strict=True)
    )
    depths = patch.geometry.depth(patch.result.range_class[rows, columns], rows, columns)
    alike = np.abs(depths - patch.depth.flat[highest][:, None]) < ends[:, None] / 2
    return max(float(ends[alike.sum(1) >= LEAST_FLAW_PX].max(initial=ends.min())), 0.0)
