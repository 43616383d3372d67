"""Motion that depends on depth: a hand-held camera's parallax, and a rail's perspective.

When the camera itself moves, a point's shift from one frame to the next is linear in its
nearness, and so in its depth d on the scale of blur:

    shift = homography(x) + d × (slide + zoom × x)

With the rough depth map for d, that takes eleven numbers a pair of frames. What the model leaves,
such as a rolling shutter's wobble, becomes a smooth flow. Points are then tracked from the
reference to each frame, at the depth of what is sharp in that frame: the rest is too blurred to
show where it lies.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from focusrange.processing.imaging.grids import blurred
from focusrange.processing.intake.link import Link, field_at, nodes
from focusrange.processing.intake.matching import Matches, match
from focusrange.processing.intake.motion import (
    as_motion,
    as_warp,
    fit_motion,
    misfit,
    motion_fields,
)
from focusrange.processing.intake.registration import Pair, Pyramid
from focusrange.processing.intake.rough_depth import CELL, RoughDepth

NODE_CELLS = 1.5  # rough cells from one node of a flow to the next
HAND_HELD = 0.85  # the free model must cut a steady camera's misfit to this share
LEAST_FLOW_PX = 0.06  # root mean square over what is sharp. Any less is not worth resampling for
SHARP_PX = 2.0  # reduced pixels of blur, within which a place counts as sharp in a frame
FLOW_CELLS = 1.2  # the width of the Gaussian over which the remaining shifts are pooled


@dataclass(frozen=True)
class Step:
    """The motion from one frame to the next."""

    coefficients: np.ndarray
    """Eight of a homography, and three of the parallax for each unit of depth."""
    flow: np.ndarray | None = None
    """What they leave, on nodes."""

    def shifts(self, points: np.ndarray, depth: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        shifts = (_fields(points, depth, shape).reshape(-1, 11) @ self.coefficients).reshape(-1, 2)
        return shifts if self.flow is None else shifts + field_at(self.flow, points, shape)


class Parallax:
    """Depth is counted here from the scene's mean, in units of its spread."""

    def __init__(self, rough: RoughDepth, shape: tuple[int, int], anchor: int) -> None:
        self._shape, self._anchor = shape, anchor
        self._grid = tuple(round(side / NODE_CELLS) + 2 for side in rough.depth.shape)
        self._nodes = nodes(shape, self._grid)[..., :2].reshape(-1, 2)
        self._cell = CELL * rough.factor
        self._clarity = rough.clarity + np.float32(1e-3)
        mean = np.average(rough.depth, weights=self._clarity)
        variance = np.average((rough.depth - mean) ** 2, weights=self._clarity)
        self._spread = np.sqrt(variance + SHARP_PX**2)
        self._focus = (rough.focus - mean) / self._spread
        self._depth = ((rough.depth - mean) / self._spread).astype(np.float32)
        self._relief = cv2.morphologyEx(self._depth, cv2.MORPH_GRADIENT, np.ones((3, 3)))

    def fit(
        self, pairs: Sequence[Pair], tracks: Sequence[Link], on_rail: bool | None
    ) -> tuple[list[Step], bool]:
        """The steps of the simplest camera that explains the pairs, and whether it is hand-held.
        `tracks` lead roughly from the reference to each frame."""
        cells = [
            self._cells(_matches(pair), track) for pair, track in zip(pairs, tracks, strict=False)
        ]
        zooms = np.array([pair.link.warp[0, 0] - 1 for pair in pairs])
        growth = np.log1p(zooms).sum() / (self._focus[-1] - self._focus[0] + 1e-9)
        cameras = {}
        for rail in (False, True) if on_rail is None else (on_rail,):
            cameras[rail] = [
                self._fit_steady(
                    *cell, growth * rail, focus, as_motion(pair.link.warp, self._shape)
                )
                for cell, focus, pair in zip(cells, self._focus, pairs, strict=False)
            ]
        steady = min(cameras.values(), key=lambda fits: sum(cost for _, cost in fits))
        free = [self._fit_free(*cell, step) for cell, (step, _) in zip(cells, steady, strict=True)]
        hand_held = sum(cost for _, cost in free) < HAND_HELD * sum(cost for _, cost in steady)
        return [step for step, _ in (free if hand_held else steady)], hand_held

    def refit(self, step: Step, first: Pyramid, second: Pyramid, pair: Pair, track: Link) -> Step:
        """Match two frames again, as a hand-held camera's step aligns them, and add the flow."""
        depth = self._at(self._depth, self._back(self._nodes, track))
        gain = pair.link.gain
        for level in (max(-2, -len(first)), -1, -1):
            (factor, fixed), moving = first[level], second[level][1]
            flow = step.shifts(self._nodes, depth, self._shape).reshape(*self._grid, 2)
            matches = match(fixed, moving, Link(np.eye(3), gain, flow.astype(np.float32)), factor)
            if not matches:
                break
            _, fields, relief = self._cells(matches, track)
            step = self._fit_free(matches, fields, relief, step)[0]
            left = matches.shifts - fields @ step.coefficients
            step = replace(step, flow=_smooth_flow(matches, left, self._shape))
        return step

    def follow(self, steps: Sequence[Step], hand_held: bool) -> tuple[list[Link], list[Link]]:
        """For each frame, the link for what is sharp in it, and the link for the whole scene."""
        count, depth = len(self._nodes), self._at(self._depth, self._nodes)
        depths = np.concatenate([depth, depth + 1])
        places = {self._anchor: np.concatenate([self._nodes, self._nodes])}
        for k in range(self._anchor, len(steps)):
            places[k + 1] = places[k] + steps[k].shifts(places[k], depths, self._shape)
        for k in range(self._anchor - 1, -1, -1):
            places[k] = places[k + 1]
            for _ in range(3):
                places[k] = places[k + 1] - steps[k].shifts(places[k], depths, self._shape)

        links, tracks = [], []
        for k, focus in enumerate(self._focus):
            here, deeper = places[k][:count], places[k][count:]
            blur = (self._depth - np.float32(focus)) * np.float32(self._spread / SHARP_PX)
            sharp = self._clarity * (1 / (1 + blur**2) ** 2 + np.float32(1e-3))
            shifts, weights = here - self._nodes, self._at(sharp, self._nodes)
            if hand_held:
                shown = self._at(_pooled(self._depth, sharp, FLOW_CELLS), self._nodes)
                shifts = shifts + (shown - depth)[:, None] * (deeper - here)
            link = self._link(shifts, weights)
            links.append(link if hand_held else replace(link, flow=None))
            tracks.append(Link(np.eye(3), 1.0, self._on_nodes(here - self._nodes)))
        return links, tracks

    def _link(self, shifts: np.ndarray, weights: np.ndarray) -> Link:
        """The affine warp that suits the sharp places best, and a flow if that is not enough."""
        fields = motion_fields(self._nodes, self._shape, 6).reshape(-1, 6)
        weighted = fields.T * (weights / weights.sum()).repeat(2)
        normal = weighted @ fields + np.diag([0, 0, 1e-6, 1e-3, 1e-2, 1e-2])
        coefficients = np.linalg.solve(normal, weighted @ shifts.ravel())
        flow = shifts - (fields @ coefficients).reshape(-1, 2)
        matters = np.average((flow**2).sum(1), weights=weights) > LEAST_FLOW_PX**2
        return Link(
            as_warp(coefficients, self._shape), 1.0, self._on_nodes(flow) if matters else None
        )

    def _fit_steady(
        self,
        matches: Matches,
        fields: np.ndarray,
        relief: np.ndarray,
        growth: float,
        focus: float,
        start: np.ndarray,
    ) -> tuple[Step, float]:
        """A rail moves the camera by the depth of a step, so what is nearer grows faster."""
        tied = np.eye(11, 4)
        tied[:3] *= 1 + growth * focus
        tied[8:, :3] = -growth * np.eye(3)
        fields, prior = fields @ tied, np.eye(4) / self._cell**2
        found = fit_motion(fields, matches.shifts, matches.roots, prior, start)[0]
        return Step(tied @ found), misfit(matches.shifts - fields @ found, matches.roots)

    def _fit_free(
        self, matches: Matches, fields: np.ndarray, relief: np.ndarray, start: Step
    ) -> tuple[Step, float]:
        """Beside a step in depth, a cell's depth is in doubt, and so is its parallax."""
        moves = np.linalg.norm(start.coefficients[:4]) + 0.1
        prior = np.diag(1 / (moves * np.repeat([1, 0.05, 0.01, 0.3], [4, 2, 2, 3])) ** 2)
        doubt = 0.3 * relief * np.linalg.norm(start.coefficients[8:])
        roots = (
            matches.roots / np.sqrt(1 + doubt**2 * (matches.roots**2).sum((1, 2)))[:, None, None]
        )
        mean = np.append(start.coefficients[:4], np.zeros(7))
        found = fit_motion(fields, matches.shifts, roots, prior, mean)[0]
        return Step(found), misfit(matches.shifts - fields @ found, matches.roots)

    def _cells(self, matches: Matches, track: Link) -> tuple[Matches, np.ndarray, np.ndarray]:
        points = self._back(matches.points, track)
        fields = _fields(matches.points, self._at(self._depth, points), self._shape)
        return matches, fields, self._at(self._relief, points)

    def _back(self, points: np.ndarray, track: Link) -> np.ndarray:
        """From a frame to the reference."""
        back = points
        for _ in range(2):
            back = back + points - track.places(back, self._shape)
        return back

    def _at(self, cells: np.ndarray, points: np.ndarray) -> np.ndarray:
        at = ((points + 0.5) / self._cell - 0.5).astype(np.float32)[None]
        return cv2.remap(cells, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]

    def _on_nodes(self, shifts: np.ndarray) -> np.ndarray:
        return shifts.reshape(*self._grid, 2).astype(np.float32)


def _matches(pair: Pair) -> Matches:
    """Frames that could not be matched stand still, on the word of one cell that knows nothing."""
    nothing = np.zeros((1, 2))
    return pair.matches or Matches(
        (1, 1), nothing, nothing, np.zeros((1, 2, 2)), nothing, nothing[0], 1
    )


def _fields(points: np.ndarray, depth: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    fields = motion_fields(points, shape, 8)
    return np.concatenate([fields, fields[..., :3] * depth[:, None, None]], 2)


def _pooled(values: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    """A weighted mean around each cell, which reaches farther where the weights are low."""
    both = np.dstack([values * weights, weights])
    both = blurred(both, sigma) + 0.05 * blurred(both, 3 * sigma) + 1e-3 * both.mean((0, 1))
    return both[..., 0] / both[..., 1]


def _smooth_flow(matches: Matches, left: np.ndarray, shape: tuple[int, int]) -> np.ndarray | None:
    """The shifts that are left, pooled over a few cells and shrunk towards zero by their doubt."""
    precision = matches.roots.transpose(0, 2, 1) @ matches.roots
    pulls = (precision * left[:, None]).sum(2)
    chi2, strength = (pulls * left).sum(1), precision[:, 0, 0] + precision[:, 1, 1]
    telling = strength > 0.5 * strength.mean()
    if not telling.any():
        return None
    variance = np.median(chi2[telling] / strength[telling])
    terms = np.column_stack([precision.reshape(-1, 4)[:, [0, 1, 3]], pulls])
    terms /= (1 + chi2 / 10 + variance * strength)[:, None]
    terms = terms.reshape(*matches.grid, 5)
    terms = blurred(terms, FLOW_CELLS) + 0.1 * blurred(terms, 3 * FLOW_CELLS)
    xx, xy, yy, x, y = terms.transpose(2, 0, 1)
    ridge = 0.1 / (variance + 1e-9)
    xx, yy = xx + ridge, yy + ridge
    flow = np.dstack([yy * x - xy * y, xx * y - xy * x]) / (xx * yy - xy * xy)[..., None]
    rows, columns = matches.grid
    return cv2.resize(flow.astype(np.float32), (columns + 1, rows + 1))
