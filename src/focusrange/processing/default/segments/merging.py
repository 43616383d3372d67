"""Merging: from depth to segments, as a person would part them.

What lies on a support belongs to it. The rest is parted at steps and at concave creases, where one
thing stands on or leans against another. Convex creases and smooth slopes stay whole. A segment
joins its neighbour if too little of it stands off the supports, or if their border is mostly no
step or crease. This takes the place of Yim and Bovik's equations 29 to 33.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from focusrange.processing.default.depth.estimate import DepthEstimate
from focusrange.processing.default.parameters import DEFAULT, Parameters
from focusrange.processing.default.segments.backdrop import find_backdrop
from focusrange.processing.default.segments.quadrics import Quadric
from focusrange.processing.default.segments.samples import Samples
from focusrange.processing.default.segments.supports import find_supports
from focusrange.processing.imaging.grids import nearest_inside, square
from focusrange.processing.imaging.regions import borders, equal_regions, region_sums
from focusrange.processing.imaging.threads import submit

F = np.float32
CREASE = 4  # samples on either side, over which a crease is measured
NECK = 3  # samples: a gap of twice this in an outline does not join two things
HEIGHT_SHARE = 0.01  # of the range of depths: no real floor is flatter than this
ROUGH_CREASE = 4  # times the usual hollow
FEWEST_SAMPLES = 250  # of a segment, however small the picture
SLOPE_ERROR_PX = 0.15  # a greater error than this comes of a step, and must not hide it
LEAST_WALL = 0.08  # of the picture
BACKDROP = 0


@dataclass(frozen=True)
class Merged:
    samples: Samples
    segments: np.ndarray
    """int32: BACKDROP, then a label for each support, then the objects'. Some may be unused."""
    supports: list[Quadric]
    tolerance: np.ndarray
    """float32: how far each sample may lie from a surface and be on it, in pixels of blur."""
    boundary: np.ndarray
    """float32: 1 or more at a step or a concave crease."""
    clearance: np.ndarray
    """float32, from 0 to 1: how clearly a sample was seen to stand off every support."""

    @property
    def first_object(self) -> int:
        return 1 + len(self.supports)


def merge(
    found: DepthEstimate, model: Parameters = DEFAULT, backdrop: np.ndarray | None = None
) -> Merged:
    samples = Samples.of(found, model)
    depth = samples.depth
    backdrop = find_backdrop(samples, model) if backdrop is None else backdrop
    measured = samples.measured & ~backdrop
    usual = float(np.median(samples.error[measured][::7])) if measured.any() else 0.0
    least = max(model.least_height, HEIGHT_SHARE * float(np.ptp(depth[::5, ::5])))
    tolerance = F(least) + np.minimum(samples.error, F(usual))
    boundary = submit(_boundary_strength, samples, usual, model)
    supports = find_supports(depth, tolerance, measured, model)

    segments = np.where(backdrop, BACKDROP, -1).astype(np.int32)
    heights = np.array([support.over(depth.shape) - depth for support in supports])
    for label, (support, above) in enumerate(zip(supports, heights, strict=True), 1):
        if backdrop.any() and _is_wall(np.where(measured, above, np.nan), support, tolerance):
            segments[backdrop] = label  # nothing shows behind a wall: this is a blank part of it
    clearance = np.minimum(samples.belief, 3 * samples.confidence)
    if supports:
        away = np.abs(heights, out=heights)
        nearest = away.min(0)
        on = nearest < np.maximum(tolerance, np.minimum(2 * samples.error, 1) * ~measured)
        for label, own in reversed(list(enumerate(away, 1))):
            segments[on & ~backdrop & (own == nearest)] = label
        off = np.minimum(nearest / (F(model.clear_height) * tolerance), 1)
        clearance *= off * off * off
    free = (segments < 0) & (boundary.result() < 1)
    count, cores = cv2.connectedComponents(
        cv2.erode(free.view(np.uint8), square(NECK)), connectivity=4
    )
    segments = _grown(
        np.where(cores > 0, cores + len(supports), segments), depth, count + len(supports)
    )
    first = 1 + len(supports)
    segments = join(segments, boundary.result(), clearance, first, model)
    return Merged(samples, segments, supports, tolerance, boundary.result(), clearance)


def _is_wall(heights: np.ndarray, support: Quadric, tolerance: np.ndarray) -> bool:
    """Whether things stand before a support by more than it slopes across the whole picture."""
    before, seen = heights[heights > 3 * tolerance], np.mean(np.abs(heights) < tolerance)
    if seen < LEAST_WALL or len(before) < 0.01 * heights.size:
        return False
    return bool(2 * np.abs(support.weights[1:3]).sum() < np.median(before))


def _boundary_strength(samples: Samples, usual_error: float, model: Parameters) -> np.ndarray:
    """How much farther a sample lies than the line between its neighbours on either side. That is
    so in a concave crease, and at the foot of a step."""
    # On a textured slope the depth is noisier than usual, and ripples must not pass for creases.
    depth, dense = samples.depth, samples.least_prominence_around > 1.5 * model.dense_prominence
    error = np.where(
        dense,
        2 * np.minimum(samples.error, F(max(usual_error, SLOPE_ERROR_PX))),
        np.minimum(samples.error, F(usual_error)),
    )
    rimmed = cv2.copyMakeBorder(depth, *[CREASE] * 4, cv2.BORDER_REPLICATE)
    rows, columns = depth.shape

    def between(down: int, across: int) -> np.ndarray:
        one, other = (
            rimmed[CREASE + s * down :, CREASE + s * across :][:rows, :columns] for s in (1, -1)
        )
        return cv2.addWeighted(one, 0.5, other, 0.5, 0)

    slant = round(CREASE * 0.7)
    lines = [between(*way) for way in ((CREASE, 0), (0, CREASE), (slant, slant), (slant, -slant))]
    hollow = depth - np.minimum.reduce(lines)
    # On a rough surface hollows are everywhere, and only one that stands out is a crease.
    usual = F(np.quantile(hollow[::5, ::5], 0.5))
    return hollow / (F(model.crease) + error / 2 + F(ROUGH_CREASE) * max(usual, F(0)))


def _grown(segments: np.ndarray, depth: np.ndarray, count: int) -> np.ndarray:
    """Each sample without a label takes the nearest one if their depths meet. What is left is too
    thin for a core, and makes segments of its own."""
    if (segments < 0).all():
        return np.full_like(segments, count)
    for _ in range(2):
        source, distance = nearest_inside(segments >= 0)
        meets = (distance <= CREASE + NECK) & (
            np.abs(depth - depth.take(source)) < F(0.3) + F(0.1) * distance
        )
        segments = np.where(
            meets & ((segments >= 0) | (segments.take(source) != BACKDROP)),
            segments.take(source),
            segments,
        )
    left = cv2.connectedComponents((segments < 0).view(np.uint8), connectivity=4)[1]
    return np.where(segments < 0, left + count, segments)


def join(
    segments: np.ndarray, boundary: np.ndarray, clearance: np.ndarray, first: int, model: Parameters
) -> np.ndarray:
    """Let objects, whose labels run from `first`, join their neighbours for as long as one is too
    small or has too weak a boundary. Those that are left are connected, and numbered from `first`,
    the largest first."""
    pieces = np.where(segments < first, segments, first + equal_regions(segments))
    here, there = borders(pieces)
    here, there = np.concatenate([here, there]), np.concatenate([there, here])
    a, b = pieces.take(here).astype(np.int64), pieces.take(there)
    strength = np.minimum(cv2.dilate(boundary, square(2)), 2).take(here)
    count = max(int(pieces.max()) + 1, first)
    area, seen = region_sums(pieces, clearance, count)
    owner, fixed = np.arange(count), np.arange(count) < first
    while len(a):
        pairs, pair = np.unique(a * count + b, return_inverse=True)
        one, other = np.divmod(pairs, count)
        length = np.bincount(pair)
        mean = np.bincount(pair, strength) / length
        size = np.bincount(owner, area, count) + np.arange(count) / count  # no two are equal
        clear_area = np.bincount(owner, seen, count)
        too_small = clear_area < max(model.least_object * segments.size, FEWEST_SAMPLES)
        # An object meets its support without a step too. Only its height parts them.
        joins = np.where(
            fixed[other], too_small[one], (size[one] < size[other]) & ((mean < 1) | too_small[one])
        )
        joins &= ~fixed[one]
        if not joins.any():
            break
        best_last = np.argsort(-((mean + 0.3) / np.sqrt(length))[joins], kind="stable")
        into = np.arange(count)
        into[one[joins][best_last]] = other[joins][best_last]
        while (into[into] != into).any():
            into = into[into]
        owner, a, b = into[owner], into[a], into[b]
        a, b, strength = a[a != b], b[a != b], strength[a != b]
    size = np.where(fixed, np.inf, np.bincount(owner, area, count))
    return np.argsort(-size, kind="stable").argsort().astype(np.int32).take(owner).take(pieces)
