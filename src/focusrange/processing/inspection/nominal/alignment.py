"""The rigid motion that lays a part on its nominal: the best fit, or the fit on datums.

Gauss-Newton lowers the heights of points above the nominal, which is blurred less and less so that
its walls can pull. Each residual is weighed by what it should scatter: the noise on a face, and the
blur times the slope at a wall. Cauchy's weights leave a flaw out, so it shows in full.

A motion is three small turns and three shifts. Datums take their share of those in order, as in
ISO 5459, and the best fit takes what they leave.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.imaging.grids import blurred, square
from focusrange.processing.inspection.measuring.fitting import robust_fit, scatter
from focusrange.processing.inspection.nominal.search import PlanarPose, filled
from focusrange.processing.inspection.nominal.shape import Nominal, Raster, places_of
from focusrange.processing.inspection.symmetry import LEAST_SWING, Envelope, better_turns

ROUGH_CELLS, ROUGH_BLURS = 300, (6.0, 2.0)  # across the box, and in those cells
FINE_BLUR_PX = 2.0
ROUGH_POINTS, FINE_POINTS = 4000, 15_000
ITERATIONS, SETTLED = 14, 0.004  # the second in blurs
CAUCHY = 3.0
SEATED = 0.6  # of a wall's points
KEPT = 0.3  # of the variance of the nominal's heights
MOST_ASKEW = 0.25  # a slope along a datum edge, over that across it, from which it is a corner
TIE = 1.1  # a misfit of up to so many times the least is as good, and the smaller turn is taken
RIVAL = 4.0  # and up to this, at another turn, it shows a symmetry
KEY_CELLS, KEY_POINTS, KEY_REACH_PX = 1200, 1_000_000, 3  # for what tells like turns apart
ON_FACE, IN_PLANE = np.eye(6)[:, [0, 1, 5]], np.eye(6)[:, [2, 3, 4]]


class Pose(NamedTuple):
    rotation: np.ndarray
    shift: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """From the camera's axes to the nominal's."""
        if not points.size:
            return points.copy()
        moved = cv2.transform(points.reshape(1, -1, 3), np.c_[self.rotation, self.shift])
        return moved.reshape(points.shape)

    @property
    def turn(self) -> complex:
        """About Z, as a number of size 1."""
        return (turn := complex(*self.rotation[:2, 0])) / abs(turn)

    @property
    def slope(self) -> float:
        """Of the line of sight, against the nominal's Z."""
        return float(np.hypot(*self.rotation[:2, 2]) / abs(self.rotation[2, 2]))

    def moved(self, turns: np.ndarray, shifts: np.ndarray) -> "Pose":
        rotation = cv2.Rodrigues(np.asarray(turns, float))[0]
        return Pose(rotation @ self.rotation, rotation @ self.shift + shifts)


class PartPoints(NamedTuple):
    points: np.ndarray
    measured: np.ndarray
    along: complex = 0j
    """For a straight edge, its direction. The walls that meet it at its corners must not pull."""

    def some(self, count: int, among: np.ndarray | None = None) -> "PartPoints":
        """Drawn at random, since the rows of a grid would all miss a wall alike."""
        pool = np.arange(len(self.points)) if among is None else np.flatnonzero(among)
        if len(pool) > count:
            pool = np.random.default_rng(0).choice(pool, count, replace=False)
        return PartPoints(self.points[pool], self.measured[pool])

    @property
    def seen(self) -> np.ndarray:
        return self.points[self.measured]

    def joined(self, other: "PartPoints") -> "PartPoints":
        return PartPoints(np.r_[self.points, other.points], np.r_[self.measured, other.measured])


class Datum(NamedTuple):
    name: str
    cloud: PartPoints
    points: np.ndarray | None = None
    """A circle's centre, or two points on an edge. None for a face."""
    wall: np.ndarray | None = None
    """Points all along its wall."""


@dataclass(frozen=True)
class PlanView:
    """The nominal from above."""

    nominal: Nominal
    raster: Raster

    @cached_property
    def _bare(self) -> np.ndarray:
        return self.nominal.seen_from_above(self.raster)

    @cached_property
    def heights(self) -> np.ndarray:
        return filled(self.nominal, self._bare)

    @cached_property
    def open(self) -> np.ndarray:
        """uint8: where it has no surface."""
        return np.isnan(self._bare).view(np.uint8)

    @property
    def floor(self) -> float:
        return -float(self.nominal.extent[2])

    def laid(self, pose: Pose, points: np.ndarray) -> np.ndarray:
        """In the nominal's axes. The ground beside a tilted part is seen from the side, and so
        reaches in under it. It moves up its line of sight to the floor."""
        points = pose(points)
        if not self.nominal.is_scan and (under := points[..., 2] < self.floor).any():
            sight, low = pose.rotation[:, 2] / pose.rotation[2, 2], points[under]
            raised = low + np.outer(self.floor - low[:, 2], sight)
            is_ground = self.at(self._by_outline, raised).view(bool)
            points[under] = np.where(is_ground[:, None], raised, low)
        return points

    def in_cells(self, pose: Pose, points: np.ndarray) -> np.ndarray:
        """As an envelope takes them. What lies under a drawing's part counts as its floor."""
        laid = self.laid(pose, points)
        heights = laid[:, 2] if self.nominal.is_scan else laid[:, 2].clip(self.floor)
        return np.column_stack([*self.raster.cells(laid), heights / self.raster.cell])

    def envelope(self, reach: int, tolerance_mm: float) -> Envelope:
        """With heights in cells too."""
        return Envelope.of(self.heights / self.raster.cell, reach, tolerance_mm / self.raster.cell)

    @cached_property
    def _by_outline(self) -> np.ndarray:
        return cv2.dilate(self.open, square(4))

    def at(self, values: np.ndarray, points: np.ndarray) -> np.ndarray:
        """A map's nearest cell under each point, which is in the nominal's axes."""
        columns, rows = (
            np.rint(axis).astype(np.intp).clip(0, side - 1)
            for axis, side in zip(self.raster.cells(points), values.shape[::-1], strict=True)
        )
        return values[rows, columns]


class Blurred:
    """A plan that points are fitted to. `blur` is in its cells."""

    def __init__(self, plan: PlanView, blur: float, noise: float) -> None:
        self.plan, self.blur_mm, self._noise = plan, blur * plan.raster.cell, noise
        self._heights, reach = blurred(plan.heights, blur), square(round(2.5 * blur) + 1)
        self._near_open, self._void = cv2.dilate(plan.open, reach), cv2.erode(plan.open, reach)
        self._lever = plan.raster.cell * max(plan.raster.shape) / 2

    def residuals(self, pose: Pose, cloud: PartPoints) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of the points that count: where they lie, their heights above the plan, and its slope."""
        plan, points, used = self.plan, self.plan.laid(pose, cloud.points), cloud.measured
        near_open = plan.at(self._near_open, points).view(bool)
        if plan.nominal.is_scan:
            used = used & ~plan.at(plan.open, points).view(bool)
        elif near_open.any():  # what lies under the part, or was not seen beside it, is the floor
            points[near_open & (~used | (points[:, 2] < plan.floor)), 2] = plan.floor
            used = (used | near_open) & ~plan.at(self._void, points).view(bool)
        points = points[used].astype(float)
        (left, across), (top, down) = (
            (whole := axis.clip(0, side - 1.01).astype(np.intp), (axis - whole).clip(0, 1))
            for axis, side in zip(plan.raster.cells(points), plan.raster.shape[::-1], strict=True)
        )
        a, b, c, d = (self._heights[top + i, left + j] for i, j in np.ndindex(2, 2))
        upper, lower = a + across * (b - a), c + across * (d - c)
        slopes = (b - a + down * (d - c - b + a)) + 1j * (lower - upper)
        above = points[:, 2] - upper - down * (lower - upper)
        return points, above, slopes / plan.raster.step.conjugate()

    def equations(self, pose: Pose, cloud: PartPoints) -> tuple[np.ndarray, np.ndarray]:
        """The normal equations of a motion. Its turns are in mm at the plan's edge."""
        points, above, slopes = self.residuals(pose, cloud)
        if cloud.along:
            way = cloud.along * pose.turn
            stations = np.rint((places_of(points) / way).real / self.blur_mm)
            askew = np.abs((slopes / way).real) > MOST_ASKEW * np.abs(slopes).max(initial=0)
            clear = ~np.isin(stations, np.add.outer(stations[askew], [-1, 0, 1]))
            points, above, slopes = points[clear], above[clear], slopes[clear]
        if len(points) < 9:
            return np.zeros((6, 6)), np.zeros(6)
        normals = np.column_stack([-slopes.real, -slopes.imag, np.ones(len(points))])
        terms = np.column_stack([np.cross(points, normals) / self._lever, normals])
        at_walls = np.abs(slopes) * self.blur_mm
        noise = max(scatter(above[at_walls <= np.median(at_walls)]), self._noise)
        variances = noise**2 + at_walls**2 / 2
        weighted = terms.T / (variances + (above / CAUCHY) ** 2)
        return weighted @ terms, -weighted @ above

    def fitted(self, pose: Pose, cloud: PartPoints, free: np.ndarray) -> Pose:
        """`free` is (6, n): the motions that are allowed."""
        damping = np.eye(free.shape[1]) / self.blur_mm**2  # where nothing holds it, it stays
        for _ in range(ITERATIONS if free.size else 0):
            normal, pull = self.equations(pose, cloud)
            motion = free @ np.linalg.solve(free.T @ normal @ free + damping, free.T @ pull)
            motion[2:5] *= 1.5  # a blurred wall pulls on a sharp one with less than its slope
            pose = pose.moved(motion[:3] / self._lever, motion[3:])
            if np.abs(motion).max() < SETTLED * min(self.blur_mm, 20 * self._noise):
                break
        return pose

    def seats(self, pose: Pose, wall: np.ndarray) -> bool:
        """Whether most of some points lie on the plan's walls."""
        slopes = self.residuals(pose, PartPoints(wall, np.ones(len(wall), bool)))[2]
        return bool(np.sum(np.abs(slopes) * self.blur_mm > self._noise / 2) >= SEATED * len(wall))

    @cached_property
    def keeps_relief(self) -> bool:
        """A pin that the blur has spread wide would push the part's own pin away."""
        return bool(self._heights[::2, ::2].var() >= KEPT * self.plan.heights[::2, ::2].var())

    def shares(self, pose: Pose, datums: Sequence[Datum]) -> list[np.ndarray]:
        """The motions that each datum fixes, and last those that are left."""
        shares, upright, in_plane = [], ON_FACE, IN_PLANE
        for datum in datums:
            if datum.points is None:
                shares.append(upright)
                upright = upright[:, :0]
                continue
            # A circle holds its centre both ways, and an edge two of its points across it.
            places = places_of(pose(datum.points))
            ways = np.array([1, 1j]) if len(places) == 1 else np.full(2, 1j * np.diff(places))
            turns = (1j * places * ways.conjugate()).real / self._lever
            held = np.column_stack([turns, ways.real, ways.imag]) @ in_plane[2:5]
            motions = in_plane @ np.linalg.svd(held)[2].T
            shares.append(motions[:, :2])
            in_plane = motions[:, 2:]
        return [*shares, np.hstack([upright, in_plane])]


class Alignment(NamedTuple):
    pose: Pose
    plan: PlanView
    """Under all of the part."""
    is_held: bool
    """False if the nominal has only narrow features, and the part's were not laid on them."""


class Aligner:
    def __init__(
        self,
        nominal: Nominal,
        cloud: PartPoints,
        datums: Sequence[Datum],
        noise: float,
        pixel: float,
        steep: np.ndarray,
    ) -> None:
        """`steep` marks the cloud's points at walls, which an even draw could miss altogether."""
        self._nominal, self._cloud, self._datums = nominal, cloud, datums
        self._noise, self._pixel = max(noise, 1e-3 * pixel), pixel
        self._walls = cloud.some(ROUGH_POINTS // 8, steep)
        self._few = cloud.some(ROUGH_POINTS).joined(self._walls)
        self._many = cloud.some(25 * ROUGH_POINTS)

    def aligned(self, candidates: Sequence[PlanarPose], cell: float) -> Alignment:
        """Its plan has that cell."""
        nominal, places = self._nominal, places_of(self._few.points)
        size = min(max(np.ptp(places.real), np.ptp(places.imag)), 4 * nominal.extent[:2].max())
        rough_cell = max(float(size) / ROUGH_CELLS, cell)
        corners = complex(*nominal.extent[:2]) * np.array([-1, 1])
        rough = PlanView(nominal, Raster.around(corners, complex(rough_cell), 24))
        levels = [Blurred(rough, blur, self._noise) for blur in ROUGH_BLURS]
        poses = [pose for placing in candidates if (pose := self._best_fit(placing, levels))]
        if not poses:
            raise InputError("Too little of the nominal was measured in that box. Move the box.")
        pose = self._chosen(poses, levels[-1])
        for level in levels if self._datums else ():
            pose = self._on_datums(level, pose, self._few)

        reached = np.vstack([self._many.points, *(one.cloud.points for one in self._datums)])
        margin = round(max(4 * rough_cell, 12 * self._pixel) / cell)
        plan = PlanView(nominal, Raster.around(places_of(pose(reached)), cell * pose.turn, margin))
        steep = cv2.morphologyEx(rough.heights, cv2.MORPH_GRADIENT, square(2))
        near_walls = rough.at(
            steep > max(2 * rough_cell, 6 * self._noise), pose(self._cloud.points)
        )
        cloud = self._cloud.some(FINE_POINTS, near_walls).joined(self._many.some(FINE_POINTS))
        fine = Blurred(plan, max(FINE_BLUR_PX * self._pixel / cell, 1), self._noise)
        pose = self._on_datums(fine, pose, cloud)
        for datum in self._datums:
            if datum.wall is not None and not fine.seats(pose, datum.wall):
                # Out of the walls' reach, it has left the part at its best fit.
                raise InputError(f"The datum {datum.name!r} does not lie on a wall of the nominal.")
        return Alignment(pose, plan, levels[0].keeps_relief or fine.seats(pose, self._walls.points))

    def _best_fit(self, placing: PlanarPose, levels: list[Blurred]) -> Pose | None:
        pose = Pose(np.eye(3), np.zeros(3)).moved(
            np.array([0, 0, np.angle(placing.turn)]),
            np.array([placing.shift.real, placing.shift.imag, 0]),
        )
        points = pose(self._few.seen).astype(float)
        plan = levels[0].plan
        points = points[~plan.at(plan.open, points).view(bool)]
        if len(points) < 9:
            return None
        terms = np.column_stack([points[:, :2], np.ones(len(points))])
        along_x, along_y, _ = robust_fit(
            terms, points[:, 2] - plan.at(plan.heights, points)
        ).coefficients
        turns, middle = np.arctan([-along_y, along_x, 0]), points.mean(0)
        tilt = Pose(np.eye(3), np.zeros(3)).moved(turns, np.zeros(3))
        shifts = middle - tilt(middle)
        shifts[2] -= np.median((tilt(points) + shifts)[:, 2] - plan.at(plan.heights, points))
        pose = pose.moved(turns, shifts)
        for level in levels:
            pose = level.fitted(pose, self._few, np.eye(6) if level.keeps_relief else ON_FACE)
        return pose

    def _chosen(self, poses: list[Pose], level: Blurred) -> Pose:
        misfits = np.array(self._misfits(poses, level.plan))
        poses, as_good = (
            [poses[n] for n in misfits.argsort(kind="stable")],
            misfits <= TIE * misfits.min(),
        )
        pose = max(poses[: as_good.sum()], key=lambda pose: pose.turn.real)
        close = poses[: np.sum(misfits <= RIVAL * misfits.min())]
        rivals = [one for one in close if abs(np.angle(one.turn / pose.turn)) > 2 * LEAST_SWING]
        return self._keyed(pose, rivals[0], level) if rivals else pose

    def _misfits(self, poses: list[Pose], plan: PlanView) -> list[float]:
        envelope, points = plan.envelope(1, CAUCHY * self._noise), self._many.seen
        misses = (envelope.misses(plan.in_cells(pose, points)) * plan.raster.cell for pose in poses)
        return [float(np.log1p(np.square(one / self._noise)).sum()) + 10 for one in misses]

    def _keyed(self, pose: Pose, rival: Pose, level: Blurred) -> Pose:
        """Of the turns at which a nearly symmetric part fits, the one that its odd features ask."""
        points, rough = self._cloud.some(KEY_POINTS).seen, level.plan.raster
        places = places_of(np.vstack([one(self._few.points) for one in (pose, rival)]))
        middle, size = places.mean(), 2 * np.abs(places - places.mean()).max()
        cell = max(self._pixel, float(size) / KEY_CELLS)
        corners = middle + size / 2 * (1 + 1j) * np.array([-1, 1])
        plan = PlanView(self._nominal, raster := Raster.around(corners, complex(cell), 4))
        reach = round(max(KEY_REACH_PX * self._pixel, rough.cell / 2) / cell) or 1
        envelope = plan.envelope(reach, 2 * CAUCHY * self._noise)
        origin = np.array([raster.origin.real, raster.origin.imag, 0])

        swing = rival.rotation @ pose.rotation.T
        shift = (rival.shift - origin - swing @ (pose.shift - origin)) / cell
        best, laid = pose, plan.in_cells(pose, points)
        for turn, by in better_turns(envelope, laid, swing, shift):
            turned = Pose(turn @ pose.rotation, turn @ (pose.shift - origin) + origin + by * cell)
            turned = level.fitted(turned, self._few, np.eye(6))
            if envelope.prefers(moved := plan.in_cells(turned, points), laid):
                best, laid = turned, moved
        return best

    def _on_datums(self, level: Blurred, pose: Pose, cloud: PartPoints) -> Pose:
        """Without any, that is the best fit."""
        clouds = [*(datum.cloud for datum in self._datums), cloud]
        for _ in range(2 if self._datums else 1):  # a later datum's turn moves an earlier a little
            for points, free in zip(clouds, level.shares(pose, self._datums), strict=True):
                pose = level.fitted(pose, points, free)
        return pose
