"""The outline of a boss or a hole inside a box, and how far it may lie from its place."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.doubts import Doubt
from focusrange.processing.imaging.grids import blurred, magnitude, square
from focusrange.processing.inspection.measuring.blanks import ramp_error, spill_error
from focusrange.processing.inspection.measuring.detection import too_narrow
from focusrange.processing.inspection.measuring.error import Error
from focusrange.processing.inspection.measuring.fitting import scatter
from focusrange.processing.inspection.measuring.gaps import Gaps, bridged
from focusrange.processing.inspection.measuring.grain import is_printed
from focusrange.processing.inspection.measuring.patch import (
    MOST_MISSING,
    Patch,
    require_within_sweep,
)
from focusrange.processing.inspection.measuring.plane import Plane, fit_plane, height_error, heights
from focusrange.processing.inspection.places import Box
from focusrange.processing.inspection.recipe import Feature
from focusrange.processing.result import Result

AREA_SAMPLES = 120_000
RIM_SHARE = 0.06  # of a box's side
EDGE_ERROR = 0.07  # of the detail: how far a whole cliff may stand from where it is found
LOWEST_SHOULDER = 0.05  # of the highest point
SURROUND_WEIGHT = 0.02
LEAST_RISE = 5.0  # of a feature, in standard errors of a pixel
LEAST_CONTRAST = 2.0  # of a hole in the picture, over the grain around it
MOST_GAPS = 2.0  # beside a feature, over its own area
ALIKE = 0.1  # of that contrast


@dataclass(frozen=True)
class Outline:
    """The line on which a map crosses a level."""

    patch: Patch
    plane: Plane
    excess: np.ndarray
    """float32: the map less the level. Positive inside."""
    inside: np.ndarray
    """uint8"""
    error: float
    """How far the whole line may lie from its place, as a standard error in samples."""
    depth: float
    """Of the surface that the edge belongs to, which sets the scale under a lens."""
    cliff: bool
    """Whether the line is a wall, and not a level on a slope."""
    note: str = ""
    doubts: tuple[Doubt, ...] = ()
    spill: float = 0.0
    """The part of `error` that only a wall which the picture shows all around can remove."""


def rim_plane(result: Result, box: Box) -> Plane:
    patch = Patch.of_box(result, box)
    rim = patch.measured & _rim(patch.shape)
    if np.count_nonzero(rim) < max(9, patch.shape[1], RIM_SHARE * rim.size):
        raise InputError("Too little was measured along the box's rim. Draw it on a flat surface.")
    return fit_plane([(patch, rim)])


def _rim(shape: tuple[int, int]) -> np.ndarray:
    rim = np.ones(shape, bool)
    down, across = (max(1, round(RIM_SHARE * side)) for side in shape)
    rim[down:-down, across:-across] = False
    return rim


def feature_outline(result: Result, box: Box, feature: Feature | None = None) -> Outline:
    """The boss or hole that fills the most of the box, at half its height above the rim."""
    patch, plane = Patch.of_box(result, box, AREA_SAMPLES), rim_plane(result, box)
    height, gap = bridged(patch, heights(patch, plane))
    height = cv2.medianBlur(height, 3)
    signs: dict[Feature, int] = {"boss": 1, "hole": -1}
    least = LEAST_RISE * patch.noise
    bodies = {kind: _body(sign * height, least, kind) for kind, sign in signs.items()}
    kind = feature or max(bodies, key=lambda kind: _fill_score(bodies[kind][0], kind))
    unmeasured = cv2.morphologyEx((~patch.measured).view(np.uint8), cv2.MORPH_OPEN, square(1))
    (body, top), void = bodies[kind], _widest(unmeasured.view(bool), "hole")
    is_solid = void.sum() > max((2 * patch.detail) ** 2, _filled(void).sum() / 2)
    if is_solid and void.sum() > np.sum(_filled(body) & patch.measured):
        if feature == "boss":
            raise InputError("Its top was not measured, so it may as well be a hole.")
        return _void(patch, plane, void)
    if not body.any():
        raise InputError(
            f"There is no {feature or 'boss or hole'} in that box. Draw it around one."
        )
    _require_enclosed(body)
    level = Error.of("noise", patch.noise / 2)
    outline = _outline(patch, plane, signs[kind] * height - top / 2, body, gap, level)
    outline = _vouched(_with_noise(outline), body.sum())
    other: Feature = "hole" if kind == "boss" else "boss"
    if feature is None and np.sum(bodies[other][0] & _filled(body)) > (2 * patch.detail) ** 2:
        note = f'Of the {kind}. For the {other} inside it, add feature = "{other}".'
        return replace(outline, note=note)
    return outline


def _body(height: np.ndarray, least: float, kind: Feature) -> tuple[np.ndarray, float]:
    """The widest thing that rises by over `least`, cut at half its height, and that height.
    A flat top or shoulder is known better than a highest point."""
    smooth = cv2.blur(height, (3, 3))
    base = _widest(height > max(least, LOWEST_SHOULDER * float(smooth.max())), kind)
    if not base.any() or (peak := float(smooth[base].max())) <= least:
        return np.zeros_like(base), 0.0
    shoulder = float(np.median(height[base]))
    is_flat = np.mean(np.abs(height[base] - shoulder) < max(0.15 * shoulder, least / 3)) > 0.5
    top = shoulder if is_flat and not _reaches_edge(base) else peak
    middle = float(np.median(height[_widest(base & (height > top / 2), kind)]))
    top = middle if middle > 0.85 * top else top
    body = _widest(_filled(base) & (height > top / 2), kind)
    # Half the height of a low thing is under `least`, so its outline lies outside that base.
    labels = cv2.connectedComponents((height > top / 2).view(np.uint8))[1]
    return labels == labels[body][0], top


def _widest(mask: np.ndarray, kind: Feature) -> np.ndarray:
    """The connected part with the highest `_fill_score`."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    largest = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:4]
    return (
        max((labels == n for n in largest), key=lambda part: _fill_score(part, kind))
        if count > 1
        else mask
    )


def _fill_score(body: np.ndarray, kind: Feature) -> float:
    """How much of the box it fills. A groove around a boss hardly counts, and nor does the ground
    around a part."""
    filled = np.count_nonzero(_filled(body))
    is_groove = kind == "hole" and np.count_nonzero(body) < filled / 2
    return filled * (SURROUND_WEIGHT if is_groove or _reaches_edge(body) else 1)


def contour_outline(result: Result, box: Box, plane: Plane | None, level: float) -> Outline:
    patch = Patch.of_box(result, box, AREA_SAMPLES).require_measured(MOST_MISSING)
    require_within_sweep(patch, level)
    plane = plane or rim_plane(result, box)
    height, gap = bridged(patch, heights(patch, plane))
    excess = (height - level) * (-1 if level < 0 else 1)
    error = height_error(patch, plane, patch.measured / patch.measured.sum())
    error += Error.of("noise", patch.noise / 4)
    outline = _outline(patch, plane, excess, excess > 0, gap, error)
    along = cv2.morphologyEx(outline.inside, cv2.MORPH_GRADIENT, square(1)).view(bool)
    wide = Gaps.of(patch, 2 * patch.detail, cracks=False).hiding()
    return replace(outline, doubts=wide or Gaps.of(patch, specks=True).without(along).hiding())


def _outline(
    patch: Patch, plane: Plane, excess: np.ndarray, body: np.ndarray, gap: np.ndarray, level: Error
) -> Outline:
    inside, kernel = body.view(np.uint8), np.ones((3, 3), np.uint8)
    edge = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, kernel).view(bool)
    error, slope, depth = 0.0, 0.0, patch.depth[patch.measured]
    if edge.any():
        slope = max(float(np.median(gradient_size(excess)[edge])), 1e-12)
        errors = EDGE_ERROR * patch.detail, gap[edge].mean() / 2, level.plus_minus / 2 / slope
        error = math.hypot(*errors)
        beside = cv2.dilate(edge.view(np.uint8), kernel, iterations=2).view(bool) & patch.measured
        depth = patch.depth[beside] if beside.any() else depth
    cliff = slope > np.max(excess) / patch.detail
    spill, top = spill_error(patch, edge) if cliff else 0.0, float(np.quantile(depth, 0.2))
    error = math.hypot(error, spill, ramp_error(patch, edge))
    return Outline(patch, plane, excess, inside, error, top, bool(cliff), spill=spill)


def _with_noise(outline: Outline) -> Outline:
    """A low feature's outline follows the noise. It then moves far if its level moves by that."""

    def area(level: float) -> int:
        labels = cv2.connectedComponents((outline.excess > level).view(np.uint8))[1]
        own = np.unique(labels[outline.inside > 0])
        return int(np.isin(labels, own[own > 0]).sum())

    both_sides = cv2.morphologyEx(outline.inside, cv2.MORPH_GRADIENT, square(1)).sum()
    moved = (area(-outline.patch.noise) - area(outline.patch.noise)) / max(both_sides, 1)
    return replace(outline, error=math.hypot(outline.error, moved))


def _vouched(outline: Outline, area: float) -> Outline:
    """In doubt if it may be only a trace of the box's feature: it is under the detection limit,
    or the gaps beside it are larger. `area` is in samples."""
    patch = outline.patch
    if doubts := too_narrow(patch, math.sqrt(4 / math.pi * area) * patch.spacing):
        return replace(outline, doubts=doubts)
    return replace(outline, doubts=_among_gaps(outline))


def _among_gaps(outline: Outline) -> tuple[Doubt, ...]:
    patch = outline.patch
    gaps = (Gaps.of(patch, patch.detail, cracks=False).labels > 0) & ~_filled(outline.inside)
    is_among = np.count_nonzero(gaps) > MOST_GAPS * np.count_nonzero(outline.inside)
    return (Doubt("unseen", {"share": float(gaps.mean())}),) if is_among else ()


def _void(patch: Patch, plane: Plane, void: np.ndarray) -> Outline:
    """A hole whose floor lies beyond the sweep, or in the dark."""
    _require_enclosed(void)
    note = "Its inside was not measured, so its edge is where the measured surface ends."
    if (alike := _alike(patch, void)) is not None:
        void, note = alike, "Its inside was not measured, so its edge is the picture's."
    excess = cv2.blur(void.astype(np.float32), (3, 3)) - 0.5
    depth = float(np.median(patch.depth[patch.measured]))
    outline = Outline(
        patch, plane, excess, void.view(np.uint8), patch.detail / 2, depth, True, note
    )
    # Blanks among print are unmeasured too, however round, and narrow gaps may join up. So a rim
    # in the picture cannot lift a void's doubts, as it does those of a feature that depth shows.
    if _among_gaps(outline):
        raise InputError("That box holds several blanks, and none was seen to be a hole.")
    width = 2 * float(cv2.distanceTransform(outline.inside, cv2.DIST_L2, 5).max())
    doubts, printed = too_narrow(patch, width * patch.spacing), is_printed(patch)
    if printed and doubts:
        raise InputError("That blank is no wider than the print's own, and may be no hole.")
    return replace(outline, doubts=doubts, spill=outline.error * printed)


def _alike(patch: Patch, void: np.ndarray) -> np.ndarray | None:
    """A void with all around it that is as dark or as bright, if the box's rim is not. A rim's
    focus spills over a faint floor, so what is unmeasured may be only the middle of a hole."""
    grey = blurred(patch.grey, patch.detail / 2)
    grey, rim = grey - np.median(grey[void]), _rim(patch.shape)
    contrast = float(np.median(grey[rim]))
    if abs(contrast) <= LEAST_CONTRAST * scatter(grey[rim] - contrast):
        return None
    labels = cv2.connectedComponents((void | (grey / contrast < 0.5)).view(np.uint8))[1]
    alike = _filled(labels == labels[void][0])
    # A dark stain around a black hole has a shade of its own.
    added = grey[alike & ~void]
    shade = abs(float(np.median(added))) if added.size else 0.0
    is_stain = shade > max(3 * scatter(grey[void]), ALIKE * abs(contrast))
    return None if is_stain or _reaches_edge(alike) else alike


def _require_enclosed(body: np.ndarray) -> None:
    if _reaches_edge(body):
        raise InputError("The boss or hole reaches the box's edge. Draw the box wider around it.")


def _reaches_edge(body: np.ndarray) -> bool:
    return bool(body[[0, -1]].any() or body[:, [0, -1]].any())


def _filled(body: np.ndarray) -> np.ndarray:
    """With all that it encloses."""
    borders = cv2.findContours(body.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(np.zeros(body.shape, np.uint8), borders, -1, 1, cv2.FILLED).view(bool)


def gradient_size(values: np.ndarray) -> np.ndarray:
    """Its size, for a step of one sample."""
    across, down = (cv2.Sobel(values, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    return magnitude(across, down)
