"""How far each sample of an aligned part lies from its nominal, and what was not seen.

Each gets the longer of two distances: from it to the nominal, and from the nominal there to the
part. The second finds a thin pin that is missing, whose foot is nowhere far from its wall.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from focusrange.processing.allowances import DEPTH_OF_FIELD_PX
from focusrange.processing.doubts import Doubt
from focusrange.processing.imaging.grids import square
from focusrange.processing.imaging.pictures import REPORT_SIDE
from focusrange.processing.inspection.measuring.gaps import Gaps, unseen_samples
from focusrange.processing.inspection.measuring.patch import Patch
from focusrange.processing.inspection.nominal.alignment import (
    PlanView,
    Pose,
)
from focusrange.processing.inspection.nominal.distances import distances
from focusrange.processing.inspection.recipe import DeviationMark

WALL_SLOPE = 1.5
SPILL_PX = 4.0  # one sample may lie so far beyond its wall
FAINT_PX, FAR_SPILL_PX = 6, 20  # or this far, beside a gap that wide
WALL_GAP_PX = 4.0  # a narrower gap along a wall is the wall itself
SHADOW_PX = 7.0  # under the least width of a pit that any reading vouches for
TRACED_PX = 5.0  # a wider flaw leaves more than a trace
WORST_OF_MANY = 5.0  # standard errors, which some of a million sound samples reach


@dataclass(frozen=True)
class DeviationMaps:
    """Maps on a patch's grid."""

    patch: Patch
    points: np.ndarray
    """(rows, columns, 3) in the nominal's axes."""
    plan: PlanView
    pose: Pose
    mark: DeviationMark
    on_crests: np.ndarray
    """The standard error of depths that count although they are unmeasured, and else 0. They can
    fail a part, and as gaps they keep it from passing."""

    @property
    def pixel(self) -> float:
        return self.patch.spacing / self.patch.stride

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray]:
        return self.plan.raster.cells(self.points)

    def _under(self, values: np.ndarray, how: int = cv2.INTER_NEAREST) -> np.ndarray:
        return cv2.remap(values, *self._cells, how, borderMode=cv2.BORDER_REPLICATE)

    def _disc(self, radius_px: float) -> np.ndarray:
        side = 2 * max(round(radius_px * self.pixel / self.plan.raster.cell), 1) + 1
        return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))

    @cached_property
    def open(self) -> np.ndarray:
        return self._under(self.plan.open).view(bool)

    @cached_property
    def from_wall(self) -> np.ndarray:
        """To the nearest wall of the nominal, or its outline, in mm."""
        plan, cell = self.plan, self.plan.raster.cell
        least = 2 * WALL_SLOPE * self.pixel + 6 * plan.nominal.noise
        walls = cv2.morphologyEx(plan.heights, cv2.MORPH_GRADIENT, self._disc(1)) > least
        if not plan.nominal.is_scan:
            walls |= cv2.morphologyEx(plan.open, cv2.MORPH_GRADIENT, square(1)).view(bool)
        if not walls.any():
            return np.full(self.patch.shape, np.inf, np.float32)
        # The gradient reaches a pixel to either side of a wall.
        away = cv2.distanceTransform((~walls).view(np.uint8), cv2.DIST_L2, 5)
        return self._under(away) * np.float32(cell) + np.float32(self.pixel / 2)

    @cached_property
    def height(self) -> np.ndarray:
        """What lies under the part is no part of it, and counts as the floor."""
        height, plan = self.points[..., 2], self.plan
        if plan.nominal.is_scan or not plan.open.any():
            return np.ascontiguousarray(height)
        near_open = self._under(cv2.dilate(plan.open, self._disc(SPILL_PX))).view(bool)
        is_floor = (near_open & (height < plan.floor)) | (self.open & ~self.patch.measured)
        return np.where(is_floor, np.float32(plan.floor), height)

    @cached_property
    def _left_out(self) -> np.ndarray:
        return self.from_wall < (self.mark.edge_mm or 0)

    @cached_property
    def unseen(self) -> np.ndarray:
        return unseen_samples(self.patch, specks=True)

    @cached_property
    def _unseen_on_nominal(self) -> np.ndarray:
        nominal = self.plan.nominal
        if nominal.unseen is None:
            return np.zeros(self.patch.shape, bool)
        return ~(self._under(nominal.seen_from_above(self.plan.raster, nominal.unseen)) < 0.5)

    @cached_property
    def counted(self) -> np.ndarray:
        seen = self.patch.measured | (self.on_crests > 0)
        return seen & ~self._left_out & ~self._unseen_on_nominal

    @cached_property
    def _both_ways(self) -> tuple[np.ndarray, np.ndarray]:
        patch, plan = self.patch, self.plan
        ideal = self._under(plan.heights, cv2.INTER_LINEAR)
        height = np.where(self.counted, self.height, ideal)
        away, sideways = distances(plan.heights, *self._cells, height, plan.raster.cell)
        # The way back can only be the longer where a wall or a slope has shortened the way there.
        rows, columns = np.nonzero(np.abs(height - ideal) - np.abs(away) > patch.spacing / 2)
        back, aside = distances(self.height, columns, rows, ideal[rows, columns], patch.spacing)
        # On a tilted part, a wall's top shows beside its foot.
        upright = np.sqrt(np.maximum(back**2 - aside**2, 0))
        aside = (aside - np.abs(height - ideal)[rows, columns] * self.pose.slope).clip(0)
        # The part may come nearer just beyond the box.
        to_border = np.min(
            [rows, columns, patch.shape[0] - 1 - rows, patch.shape[1] - 1 - columns], 0
        )
        back = np.minimum(np.hypot(upright, aside), (to_border + 1) * patch.spacing)
        longer = back > np.abs(away[rows, columns])
        at = rows[longer], columns[longer]
        away[at], sideways[at] = np.copysign(back[longer], away[at]), aside[longer]
        return away * self.counted, (sideways / np.maximum(np.abs(away), 1e-12)).clip(0, 1)

    @property
    def distance(self) -> np.ndarray:
        """Positive for too much material. 0 where a sample does not count."""
        return self._both_ways[0]

    @property
    def sideways(self) -> np.ndarray:
        """The share of `distance` that lies along X and Y."""
        return self._both_ways[1]

    def beyond_spill(self, reach_px: float) -> np.ndarray:
        """How far a sample lies above or below all of the nominal within a reach."""
        steps = math.ceil(reach_px / (2 * SPILL_PX))  # a wide disc costs its area
        disc, heights = self._disc(reach_px / steps), self.plan.heights
        highest, lowest = (
            self._under(pick(heights, disc, iterations=steps)) for pick in (cv2.dilate, cv2.erode)
        )
        return np.maximum(self.height - highest, lowest - self.height)

    def beyond_part(self, reach_px: float) -> np.ndarray:
        """The same of the nominal against the part, where all of that was measured."""
        around, height = square(math.ceil(reach_px / self.patch.stride)), self.height
        ideal = self._under(self.plan.heights)
        beyond = np.maximum(ideal - cv2.dilate(height, around), cv2.erode(height, around) - ideal)
        return beyond * cv2.erode(self.counted.view(np.uint8), around)

    def may_be_spill(self) -> np.ndarray:
        """Over a floor that is too faint to be measured, a rim spreads far beyond its wall."""
        patch = self.patch
        wide, beside = (square(round(px / patch.stride)) for px in (FAINT_PX / 2, FAR_SPILL_PX))
        faint = cv2.morphologyEx(
            (~patch.measured & ~self.open).view(np.uint8), cv2.MORPH_OPEN, wide
        )
        near = cv2.dilate(faint, beside).view(bool) & (self.from_wall < FAR_SPILL_PX * self.pixel)
        return (
            near & (self.beyond_spill(FAR_SPILL_PX) < patch.noise * WORST_OF_MANY)
            if near.any()
            else near
        )

    @cached_property
    def shadowed(self) -> np.ndarray:
        """What is unmeasured at the foot of a wall, under the blur of its rim. No more material
        can lie there than reaches out from the wall, so it is bounded and no doubt."""
        patch, heights, from_wall = self.patch, self.plan.heights, self.from_wall / self.pixel
        wide = cv2.morphologyEx((~patch.measured).view(np.uint8), cv2.MORPH_OPEN, square(1))
        shadowed = cv2.dilate(wide, square(1)).view(bool) & ~patch.measured
        shadowed &= (from_wall < SHADOW_PX) & ~self._left_out & ~self.open
        if not shadowed.any():
            return shadowed
        wall = self._under(cv2.dilate(heights, self._disc(SHADOW_PX + 2))) - self._under(heights)
        blur = DEPTH_OF_FIELD_PX * wall / (patch.geometry.focal_depth * patch.depth_per_axis)
        return shadowed & (from_wall < blur) & (self.on_crests == 0)

    def doubts(self) -> tuple[Doubt, ...]:
        patch, is_scan = self.patch, self.plan.nominal.is_scan
        if is_scan and (self.open & ~self._left_out).any():
            return (Doubt("unswept"),)
        expected = self._left_out | self.open | self.shadowed
        hidden = (self.unseen | self._unseen_on_nominal) & ~expected
        off_walls = hidden & (self.from_wall > (WALL_GAP_PX - 1) * self.pixel)
        # Each scan has its own gap along a wall, and two side by side are no wider than either.
        hidden &= ~patch.measured
        asked = (self.mark.width_mm or 0) / patch.spacing
        found = [
            Gaps.among(patch, off_walls, asked, cracks=not asked),
            Gaps.among(patch, hidden, max(WALL_GAP_PX / patch.stride, asked), cracks=False),
        ]
        if asked * patch.stride <= TRACED_PX:
            found.append(Gaps.traces(patch, ~expected & (self.from_wall > SPILL_PX * self.pixel)))
        return next(filter(None, map(Gaps.hiding, found)), ())

    def as_map(self) -> np.ndarray:
        """Over the whole picture, and small enough to draw. A cell keeps its farthest sample."""
        patch, shape = self.patch, self.patch.geometry.shape
        shrink = max(max(shape) / REPORT_SIDE, 1)
        shown = self.counted & ~(self.open & (self.distance < patch.noise * WORST_OF_MANY))
        values, side = self.distance, math.ceil(shrink / patch.stride)
        if side > 1:
            high, low = (pick(values, np.ones((side, side))) for pick in (cv2.dilate, cv2.erode))
            values = np.where(high > -low, high, low)
        rows, columns = (round(length / shrink) for length in shape)
        scales = np.divide((columns, rows), shape[::-1])
        motion = np.column_stack([patch.steps.T, patch.origin + 0.5]) * scales[:, None]
        motion[:, 2] -= 0.5
        values = np.where(shown, values, np.float32(np.nan))
        return cv2.warpAffine(values, motion, (columns, rows), None, cv2.INTER_NEAREST, 0, np.nan)
