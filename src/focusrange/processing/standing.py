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

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.grids import nearest_inside, square
from focusrange.processing.result import MEASURED

TOP = 0.995  # the quantile of its heights that counts as an object's top
OUTLINE_PX = 0.5  # the standard error of an outline's place, besides the resolution's share
FEWEST_SAMPLES = 12


@dataclass(frozen=True)
class Patch:
    """Every `stride`-th pixel of a segment's box. The arrays broadcast to (rows, columns)."""

    geometry: Geometry
    stride: int
    rows: np.ndarray
    columns: np.ndarray
    classes: np.ndarray
    errors: np.ndarray
    """The standard errors of the range classes."""
    confidence: np.ndarray
    own: np.ndarray
    """Which samples are the segment's."""

    @property
    def measured(self) -> np.ndarray:
        return self.own & (self.confidence >= MEASURED)

    def depth_error(self) -> float:
        """A typical standard error, in the depth's unit."""
        classes, errors = self.classes[self.measured], self.errors[self.measured]
        return self.geometry.uncertainty(float(np.median(classes)), float(np.median(errors)))


@dataclass(frozen=True)
class Support:
    label: int
    point: np.ndarray
    normal: np.ndarray
    """Toward the camera. Without a lateral scale it is not of length 1, but has a Z of −1."""
    error: float
    """Of the plane, in the depth's unit."""

    @classmethod
    def fit(cls, label: int, patch: Patch) -> "Support | None":
        """None where too little was measured, or where heights would have no meaning."""
        geometry = patch.geometry
        if patch.measured.sum() < FEWEST_SAMPLES or (
            geometry.perspective and not _to_scale(geometry)
        ):
            return None
        points = geometry.xyz(patch.classes, patch.rows, patch.columns)[patch.measured]
        points = points[:: 1 + len(points) // 4000]
        kept = np.ones(len(points), bool)
        for _ in range(3):
            centre = points[kept].mean(0)
            if _to_scale(geometry):
                normal = np.linalg.eigh(np.cov(points[kept].T))[1][:, 0]
                normal *= -np.sign(normal @ centre if geometry.perspective else normal[2])
            else:
                around = points[kept] - centre
                normal = np.append(np.linalg.lstsq(around[:, :2], around[:, 2])[0], -1)
            misses = np.abs((points - centre) @ normal)
            kept = misses <= 4 * np.median(misses)
        return cls(label, centre, normal, 1.48 * float(np.median(misses)))


def standing_on(supports: list[Support], patch: Patch, resolution_px: float) -> dict[str, Any]:
    """The fields of a `Segment` that tell of its support, the one that it comes nearest."""
    geometry = patch.geometry
    if patch.measured.sum() < FEWEST_SAMPLES:
        return {}
    # The rim may hold the support's depth, so it takes that of the samples just inside.
    inner = cv2.erode(patch.own.view(np.uint8), square(1)).view(bool)
    inner = inner if (inner & patch.measured).sum() >= FEWEST_SAMPLES else patch.own
    points = geometry.xyz(patch.classes.take(nearest_inside(inner)[0]), patch.rows, patch.columns)
    seen = inner & patch.measured
    support = min(
        supports, key=lambda s: np.quantile(np.abs((points[seen] - s.point) @ s.normal), 0.05)
    )
    heights = (points - support.point) @ support.normal
    rise = float(np.quantile(heights[seen], TOP if np.median(heights[seen]) > 0 else 1 - TOP))
    if not _to_scale(geometry):
        error = math.hypot(patch.depth_error(), support.error)
        return {
            "support": support.label,
            "rise": rise,
            "rise_plus_minus": 1.96 * math.sqrt(2) * error,
        }

    sight = points[seen].mean(0) if geometry.perspective else np.array([0, 0, 1.0])
    facing = abs(sight @ support.normal) / np.linalg.norm(sight)
    aslant, pixel = (
        math.sqrt(max(1 - facing**2, 0)),
        float(geometry.pixel_size(np.median(points[seen][:, 2]))),
    )
    along, outline = patch.depth_error(), pixel * math.hypot(OUTLINE_PX, resolution_px / 50)
    error = math.hypot(along * facing, outline * aslant, support.error)
    # The highest samples are high by their noise too, which doubles the variance.
    fields = {
        "support": support.label,
        "rise": rise,
        "rise_plus_minus": 1.96 * math.sqrt(2) * error,
    }
    if min(patch.own.shape) < 2:
        return fields
    areas = (np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1)) @ support.normal)[
        patch.own
    ]
    areas *= np.sign(areas.sum())
    footprint, volume = float(areas.sum()), float(areas @ heights[patch.own])
    rim = (
        patch.own
        & ~cv2.erode(
            patch.own.view(np.uint8),
            np.eye(3, dtype=np.uint8)[1] | np.eye(3, dtype=np.uint8)[1][:, None],
            borderValue=0,
        ).view(bool)
    ).sum()
    spread = rim * patch.stride * pixel * math.hypot(outline, along * aslant)
    # As much may lie hidden behind an object as its height throws into shadow.
    hidden = min(abs(rise) * aslant / max(facing, 0.1) * math.sqrt(footprint), footprint) / 1.96
    share = math.hypot(spread, hidden) / max(footprint, 1e-30)
    return fields | {
        "footprint": footprint,
        "footprint_plus_minus": 1.96 * share * footprint,
        "volume": volume,
        "volume_plus_minus": 1.96 * math.hypot(share * volume, error * footprint),
    }


def _to_scale(geometry: Geometry) -> bool:
    """Whether X, Y and Z are all in millimetres."""
    return geometry.metric and geometry.lateral_unit == "mm"
