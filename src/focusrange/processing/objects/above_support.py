"""How an object stands on its support: its height, its footprint and its volume.

Each sample of the object's visible surface is dropped onto the support's plane. The footprint is
the area that the samples cover there, and the volume is that area times their heights. A camera
that looks on from the side does not see the whole of an object, and the ± grows to say so.
"""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from focusrange.processing.budget import COVERAGE, Term, combined
from focusrange.processing.geometry import Geometry, field_terms
from focusrange.processing.imaging.grids import median, nearest_inside, quantile, square
from focusrange.processing.result import MEASURED

TOP = 0.995  # the quantile of its heights that counts as an object's top
OUTLINE_PX = 0.5  # the standard error of an outline's place, besides the resolution's share
FEWEST_SAMPLES = 12
LIP_PX = 2
SKIRT_PX = 6  # around an object, in which a low foot may have been taken for its support


@dataclass(frozen=True)
class SegmentSamples:
    """Every `stride`-th pixel of a segment's box and skirt. The arrays broadcast together."""

    geometry: Geometry
    stride: int
    rows: np.ndarray
    columns: np.ndarray
    classes: np.ndarray
    errors: np.ndarray
    """The standard errors of the range classes."""
    confidence: np.ndarray
    labels: np.ndarray
    own: np.ndarray
    """Which samples are the segment's."""

    @property
    def measured(self) -> np.ndarray:
        return self.own & (self.confidence >= MEASURED)

    def depth_error(self) -> float:
        """A typical standard error, in the depth's unit."""
        classes, errors = self.classes[self.measured], self.errors[self.measured]
        return self.geometry.uncertainty(float(median(classes)), float(median(errors)))

    def focal_depth(self) -> float:
        """The depth of field there, in the depth's unit."""
        geometry, middle = self.geometry, median(self.classes[self.own])
        return geometry.focal_depth / (geometry.on_axis(middle) ** 2 if geometry.perspective else 1)

    def outward(self) -> float:
        """The mean square of its distance from the picture's centre, where a corner's is 1."""
        return float(field_terms(self.geometry.shape, self.rows, self.columns)[2][self.own].mean())


@dataclass(frozen=True)
class Support:
    label: int
    point: np.ndarray
    normal: np.ndarray
    """Toward the camera. Without a lateral scale it is not of length 1, but has a Z of −1."""
    error: float
    """Of the plane, in the depth's unit."""

    @classmethod
    def fit(cls, label: int, samples: SegmentSamples) -> "Support | None":
        """None where too little was measured, or where heights would have no meaning."""
        geometry = samples.geometry
        if samples.measured.sum() < FEWEST_SAMPLES or (
            geometry.perspective and not geometry.all_in_mm
        ):
            return None
        points = geometry.xyz(samples.classes, samples.rows, samples.columns)[samples.measured]
        points = points[:: 1 + len(points) // 4000]
        kept = np.ones(len(points), bool)
        for _ in range(3):
            centre = points[kept].mean(0)
            if geometry.all_in_mm:
                normal = np.linalg.eigh(np.cov(points[kept].T))[1][:, 0]
                normal *= -np.sign(normal @ centre if geometry.perspective else normal[2])
            else:
                around = points[kept] - centre
                normal = np.append(np.linalg.lstsq(around[:, :2], around[:, 2])[0], -1)
            misses = np.abs((points - centre) @ normal)
            kept = misses <= 4 * median(misses)
        return cls(label, centre, normal, 1.48 * float(median(misses)))


def above_support(
    supports: list[Support],
    samples: SegmentSamples,
    resolution_px: float,
    depth_error: float,
    warps: np.ndarray | None,
) -> dict[str, Any]:
    """The fields of a `Segment` that tell of its support, the one that it comes nearest.
    `depth_error` is the standard error of the object's depth as a whole."""
    geometry = samples.geometry
    if samples.measured.sum() < FEWEST_SAMPLES:
        return {}
    # The rim may hold the support's depth, so it takes that of the samples just inside.
    inner = cv2.erode(samples.own.view(np.uint8), square(1)).view(bool)
    inner = inner if (inner & samples.measured).sum() >= FEWEST_SAMPLES else samples.own
    points = geometry.xyz(
        samples.classes.take(nearest_inside(inner)[0]), samples.rows, samples.columns
    )
    seen = inner & samples.measured
    support = min(
        supports, key=lambda s: quantile(np.abs((points[seen] - s.point) @ s.normal), 0.05)
    )
    heights = (points - support.point) @ support.normal
    # An outline's spill raises a false lip inside it, which must not count as the top.
    clear = seen & cv2.erode(inner.view(np.uint8), square(-(-LIP_PX // samples.stride))).view(bool)
    tops = heights[clear if clear.sum() > seen.sum() / 2 else seen]
    rise = float(quantile(tops, TOP if median(tops) > 0 else 1 - TOP))
    allowed, along = geometry.allowances, max(samples.depth_error(), depth_error)
    # The object and its support lie at other places in the field, and may be of other finishes.
    height_terms: dict[Term, float] = {
        "step": allowed.step_percent / 100 * abs(rise),
        "field": samples.focal_depth() * allowed.field_curvature * max(samples.outward(), 0.5),
        "finish": samples.focal_depth() * math.hypot(allowed.finish, allowed.colour / 2),
        "linearity": samples.focal_depth() * allowed.linearity * 2**0.5,
    }
    facing, aslant, outline = 1.0, 0.0, 0.0
    if geometry.all_in_mm:
        sight = points[seen].mean(0) if geometry.perspective else np.array([0, 0, 1.0])
        facing = abs(sight @ support.normal) / np.linalg.norm(sight)
        aslant = math.sqrt(max(1 - facing**2, 0))
        pixel = float(geometry.pixel_size(median(points[seen][:, 2])))
        outline = pixel * math.hypot(OUTLINE_PX, resolution_px / 50)
    noise = COVERAGE * math.hypot(along * facing, outline * aslant, support.error)
    # The highest samples are high by their noise too, which doubles the variance.
    rise_plus_minus = combined(height_terms | {"noise": math.sqrt(2) * noise})
    fields = {"support": support.label, "rise": rise, "rise_plus_minus": rise_plus_minus}
    if not geometry.all_in_mm or min(samples.own.shape) < 2:
        return fields

    areas = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1)) @ support.normal
    areas = areas[samples.own] * np.sign(areas[samples.own].sum())
    footprint, volume = float(areas.sum()), float(areas @ heights[samples.own])
    cross, cell = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), samples.stride * pixel
    core = cv2.erode(samples.own.view(np.uint8), cross, borderValue=0).view(bool)
    rim, least = (samples.own & ~core).sum(), math.copysign(min(noise, abs(rise) / 2), rise)
    skirt = _raised_skirt(samples, support, least) * cell**2
    area_terms: dict[Term, float] = {
        "edges": COVERAGE * rim * cell * math.hypot(outline, along * aslant) + skirt,
        # As much may lie hidden behind an object as its height throws into shadow.
        "gaps": min(abs(rise) * aslant / max(facing, 0.1) * math.sqrt(footprint), footprint),
        "pixel size": 2 * allowed.pixel_size_percent / 100 * footprint,
        "distortion": 4 * allowed.distortion_percent / 100 * samples.outward() * footprint,
    }
    if warps is not None:
        grown = geometry.perspective_errors(warps, median(samples.classes[seen]))
        area_terms["perspective"] = 2 * abs(float(grown)) * footprint
    share = combined(area_terms) / max(footprint, 1e-30)
    unseen = rise * footprint * np.mean(~samples.measured[inner]) / 2
    lift = combined(height_terms | {"noise": noise})
    return fields | {
        "footprint": footprint,
        "footprint_plus_minus": share * footprint,
        "volume": volume,
        "volume_plus_minus": math.hypot(share * volume, lift * footprint, unseen),
    }


def _raised_skirt(samples: SegmentSamples, support: Support, least: float) -> int:
    """The samples around an object that the support has, though they stand off it by `least`."""
    points = samples.geometry.xyz(samples.classes, samples.rows, samples.columns)
    off = (points - support.point) @ support.normal * math.copysign(1, least) > abs(least)
    around = cv2.dilate(samples.own.view(np.uint8), square(-(-SKIRT_PX // samples.stride))).view(
        bool
    )
    unseen = samples.confidence < MEASURED
    return int(np.count_nonzero(around & (samples.labels == support.label) & (off | unseen)))
