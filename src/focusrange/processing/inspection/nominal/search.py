"""Where a part lies on its nominal, to about a hundredth of its size and at any turn.

Slopes are matched, since a tilt only adds a constant to them. They are clipped softly, so that a
low step counts like a tall wall. For each turn, the sum of squared differences at every shift comes
from two cross-correlations:

    Σ |part − nominal|² = Σ |part|² − 2 Σ part · nominal + Σ seen × |nominal|²
"""

from typing import NamedTuple

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.imaging.grids import blurred, nearest_inside, square
from focusrange.processing.inspection.nominal.shape import Nominal, Raster, places_of

CELLS, TURNS, BLUR_CELLS = 72, 90, 1.2
MOST_CANDIDATES, LEAST_MATCH = 10, 0.6  # the second is a share of the best's agreement
LARGEST, SMALLEST = 6, 1 / 12  # the nominal's size over the box's
RIVAL_MATCH, RIVAL_CELLS = 0.9, 6
LEAST_RELIEF = 0.5  # of a clipped slope, for a feature that the part should show


class PlanarPose(NamedTuple):
    """A place on the part, times `turn` and plus `shift`, is that place on the nominal."""

    turn: complex
    shift: complex


class Search:
    def __init__(
        self,
        nominal: Nominal,
        points: np.ndarray,
        measured: np.ndarray,
        noise: float,
        by_outline: bool = False,
    ) -> None:
        """With `by_outline` the part is known by its outline too, which then is a feature."""
        places = places_of(points)
        size, own = max(np.ptp(places.real), np.ptp(places.imag)), 2 * nominal.extent[:2].max()
        if not SMALLEST * size <= own <= LARGEST * size:
            remedy = "Cut it down to what is scanned" if own > size else "Draw the box closer"
            raise InputError(
                f"The nominal is {own:.3g} mm across, and the box {size:.3g} mm. Is it in mm? "
                f"{remedy}."
            )
        cell = float(min(size, max(own, size / 3))) / CELLS
        reach = float(np.abs(places - (middle := _middle(places))).max())
        self._middle, self._half = middle, int(reach / cell) + 2
        corners = complex(*nominal.extent[:2]) * np.array([-1, 1])
        self._raster = raster = Raster.around(corners, complex(cell), self._half // 2 + 4)

        around = Raster(middle - self._half * cell * (1 + 1j), cell, (2 * self._half + 1,) * 2)
        heights, self._seen = _binned(around, points[measured])
        self._slopes = _slopes(heights, self._seen)
        typical = float(np.median(np.abs(self._slopes[self._seen])))
        soft = 3 * typical + noise / 2 + 1e-5 * cell
        self._slopes = _clipped(self._slopes, soft)

        # Three samples to a cell's side, or an edge would jump by whole cells.
        fine = Raster(raster.origin - cell * (1 + 1j) / 3, cell / 3, _times(raster.shape, 3))
        heights = nominal.seen_from_above(fine)
        if not (solid := np.isfinite(heights)).any():
            raise InputError("The nominal shows no face from above. Its Z must face the camera.")
        heights = filled(nominal, heights)
        heights = cv2.resize(heights, raster.shape[::-1], interpolation=cv2.INTER_AREA)
        solid = solid[1::3, 1::3]
        self._nominal = _clipped(_slopes(heights, solid, everywhere=True), soft)
        inner = cv2.erode(solid.view(np.uint8), square(5)).view(bool) | by_outline
        self._features = np.argwhere(inner & (np.abs(self._nominal) > LEAST_RELIEF))
        self._match()

    def _match(self) -> None:
        """For each turn: the least misfit, its agreement and its cell. Also the best agreement
        that any turn has at each shift, and that any shift has at each turn."""
        half, shape = self._half, self._raster.shape
        padded = [cv2.getOptimalDFTSize(side + half) for side in np.maximum(shape, half + 1)]

        def spectrum(values: np.ndarray) -> np.ndarray:
            ends = [(0, side - own) for side, own in zip(padded, values.shape, strict=True)]
            return cv2.dft(_channels(np.pad(values.astype(np.complex64), ends)))

        def correlation(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
            product = cv2.mulSpectrums(fixed, spectrum(moving), 0, conjB=True)
            sums = np.roll(cv2.idft(product, flags=cv2.DFT_SCALE)[..., 0], (half, half), (0, 1))
            return sums[: shape[0], : shape[1]]

        slopes, energy = spectrum(self._nominal), spectrum(np.abs(self._nominal) ** 2)
        maps = np.dstack([_channels(self._slopes), self._seen.astype(np.float32)])
        self._fits, self._by_turn, self._by_shift = [], [], np.full(shape, -np.inf)
        for degrees in np.arange(TURNS) * 360 / TURNS:
            motion = cv2.getRotationMatrix2D((half, half), -degrees, 1)
            turned, turn = cv2.warpAffine(maps, motion, maps.shape[:2]), np.radians(degrees)
            agreement = correlation(slopes, places_of(turned) * np.exp(1j * turn))
            misfit = correlation(energy, turned[..., 2]) - 2 * agreement
            # Of places that fit alike, as on a flat, the middle is the likeliest to hold the box.
            misfit += 1e-4 * self._from_middle
            row, column = np.unravel_index(misfit.argmin(), shape)
            self._fits.append((misfit[row, column], agreement[row, column], row, column))
            self._by_turn.append(agreement.max())
            np.maximum(self._by_shift, agreement, out=self._by_shift)

    @property
    def _from_middle(self) -> np.ndarray:
        rows, columns = (np.linspace(-side, side, side) ** 2 for side in self._raster.shape)
        return rows[:, None] + columns

    def candidates(self) -> list[PlanarPose]:
        """The turns that fit better than their neighbours, the best first. Then no turn at all."""
        misfit, agreement = np.array(self._fits).T[:2]
        dips = np.flatnonzero((misfit <= np.roll(misfit, 1)) & (misfit <= np.roll(misfit, -1)))
        dips = dips[np.argsort(misfit[dips], kind="stable")]
        close = agreement >= min(LEAST_MATCH * agreement[dips[0]], agreement[dips[0]])
        kept = [*dips[close[dips]][:MOST_CANDIDATES].tolist(), *[0] * bool(close[0])]
        return [self._placing(index) for index in dict.fromkeys(kept)]

    def _placing(self, index: int) -> PlanarPose:
        *_, row, column = self._fits[index]
        turn = complex(np.exp(2j * np.pi * index / TURNS))
        on_nominal = self._raster.origin + self._raster.step * complex(column, row)
        return PlanarPose(turn, on_nominal - turn * self._middle)

    def covers_features(self, covered: np.ndarray) -> bool:
        """Whether all of the nominal's features lie among some points."""
        columns, rows = self._raster.cells(covered)
        hull = np.zeros(self._raster.shape, np.uint8)
        outline = cv2.convexHull(np.column_stack([columns, rows]).round().astype(np.int32))
        hull = cv2.dilate(cv2.fillConvexPoly(hull, outline, 1), square(2))
        return bool(hull[*self._features.T].all())

    def has_rivals(self) -> bool:
        """Whether what the part shows is found elsewhere on the nominal too. A part that lacks a
        feature could then be laid so that the feature is out of its box."""
        best = int(np.argmin([fit[0] for fit in self._fits]))
        _, agreement, row, column = self._fits[best]
        least = min(RIVAL_MATCH * agreement, agreement)
        turns = np.abs((np.arange(TURNS) - best + TURNS // 2) % TURNS - TURNS // 2)
        shifts = np.hypot(*(np.argwhere(self._by_shift >= least) - (row, column)).T)
        swings = 2 * np.pi / TURNS * turns[np.array(self._by_turn) >= least] * CELLS / 4
        return bool(max(shifts.max(), swings.max()) > RIVAL_CELLS)


def filled(nominal: Nominal, heights: np.ndarray) -> np.ndarray:
    """Beyond a drawing's outline, and in its through holes, lies the plane that it stands on.
    Beyond a good part's picture its surface is taken to go on."""
    solid = np.isfinite(heights)
    if nominal.is_scan and solid.any():
        return heights if solid.all() else heights.take(nearest_inside(solid)[0])
    return np.where(solid, heights, np.float32(-nominal.extent[2]))


def _middle(places: np.ndarray) -> complex:
    return complex(*((axis.min() + axis.max()) / 2 for axis in (places.real, places.imag)))


def _times(shape: tuple[int, int], factor: int) -> tuple[int, int]:
    return shape[0] * factor, shape[1] * factor


def _binned(raster: Raster, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean height in each cell, with empty ones taken from the nearest, and which hold any."""
    columns, rows = (np.rint(axis).astype(np.intp) for axis in raster.cells(points))
    cells, size = rows * raster.shape[1] + columns, raster.shape[0] * raster.shape[1]
    counts, sums = (np.bincount(cells, one, size) for one in (None, points[:, 2]))
    seen = counts.reshape(raster.shape) > 0
    return (sums / np.maximum(counts, 1)).astype(np.float32).take(nearest_inside(seen)[0]), seen


def _slopes(heights: np.ndarray, seen: np.ndarray, everywhere: bool = False) -> np.ndarray:
    """Complex, less the median of those that are seen."""
    along_y, along_x = (
        slope - np.median(slope[seen]) if seen.any() else slope for slope in np.gradient(heights)
    )
    weights = (seen | everywhere).astype(np.float32)
    along_x, along_y = (blurred(slope * weights, BLUR_CELLS) for slope in (along_x, along_y))
    return (along_x + 1j * along_y) * weights


def _clipped(slopes: np.ndarray, soft: float) -> np.ndarray:
    return (slopes / np.hypot(np.abs(slopes), soft)).astype(np.complex64)


def _channels(values: np.ndarray) -> np.ndarray:
    return values.view(np.float32).reshape(*values.shape, 2)
