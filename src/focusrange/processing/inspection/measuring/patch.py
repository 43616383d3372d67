"""The part of a result that lies under a box or a line."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.geometry import FARTHEST_MM, Geometry
from focusrange.processing.imaging.filters import to_grey
from focusrange.processing.imaging.grids import square
from focusrange.processing.imaging.pictures import blown_level, even_indices, sample
from focusrange.processing.inspection.measuring.error import (
    OF_DEPTH,
    OF_PLACE,
    Error,
    bias_covariance,
    correlation_window,
    noise_covariance,
)
from focusrange.processing.inspection.measuring.instrument import depth_errors, lateral_errors
from focusrange.processing.inspection.places import (
    Box,
    box_axes,
    box_inside,
    outside,
    place_text,
)
from focusrange.processing.result import MEASURED, Result

FIT_SAMPLES = 10_000
FEWEST_SAMPLES = 9
DETAIL_PX = 8.0
GLINT = 3  # samples from the middle of the largest one to its border
MANY_WINDOWS = 50  # independent samples, whose scatter is then known to a tenth
MOST_MISSING = 0.5  # of a box whose whole area matters
# For results that state neither. They serve to tell a feature from noise, and never for a ±.
OLD_RESOLUTION_PX = 12.0
OLD_NOISE = 0.1  # in frame steps
IN_MM = 'Lengths are in mm, unless they name their unit, as "25 µm" does.'


@dataclass(frozen=True)
class Patch:
    """Samples on an even grid. Each is one pixel of the result, so none blends two surfaces."""

    result: Result
    origin: np.ndarray
    """(column, row) of the first sample."""
    steps: np.ndarray
    """(2, 2): (column, row) from a sample to the next across, and to the next down."""
    shape: tuple[int, int]

    @classmethod
    def of_box(
        cls, result: Result, box: Box, most: int = FIT_SAMPLES, least_in_view: float = 1.0
    ) -> "Patch":
        """With about `most` samples, or with every pixel if there are fewer."""
        size = np.maximum(np.floor(np.add(box[2:4], 0.01)), 1)
        stride = max(1, math.ceil(math.sqrt(size.prod() / most)))
        counts = np.maximum(np.round(size / stride), 1)
        centre, axes = box_axes(box)
        origin = centre - (counts - 1) / 2 * stride @ axes
        patch = cls(result, origin, stride * axes, (int(counts[1]), int(counts[0])))
        shape = result.geometry.shape
        if not box_inside(box, shape) and (
            least_in_view == 1 or patch.in_view.mean() < least_in_view
        ):
            raise InputError(outside(f"The box {place_text(box)}", shape))
        return patch

    @classmethod
    def of_line(cls, result: Result, start: np.ndarray, end: np.ndarray) -> "Patch":
        """One row, with a sample for each pixel. The ends are (column, row)."""
        gaps = round(float(np.abs(end - start).max()))
        right, down = (end - start) / gaps if gaps else (1.0, 0.0)
        return cls(result, start, np.array([[right, down], [-down, right]]), (1, gaps + 1))

    @property
    def geometry(self) -> Geometry:
        return self.result.geometry

    @property
    def stride(self) -> float:
        """In pixels."""
        return float(np.hypot(*self.steps[0]))

    @property
    def resolution(self) -> float:
        """The width of the window behind a typical depth, in samples."""
        return (self.result.resolution_px or OLD_RESOLUTION_PX) / self.stride

    @property
    def detail(self) -> float:
        """The same at an edge or a pit, where the window narrows however wide it is on flats."""
        return min(self.resolution, DETAIL_PX / self.stride)

    def place(self, across: np.ndarray, down: np.ndarray) -> np.ndarray:
        """(n, 2): (column, row) in the picture of places on the grid."""
        return self.origin + np.column_stack([across, down]) @ self.steps

    @cached_property
    def _nearest(self) -> list[np.ndarray]:
        """Each sample's row and column, even beyond the picture. They broadcast to `shape`."""
        down, across = np.ogrid[: self.shape[0], : self.shape[1]]

        def coordinate(axis: int) -> np.ndarray:
            moves = zip(self.steps[:, axis], (across, down), strict=True)
            exact = sum((step * index for step, index in moves if step), self.origin[axis] + 0.5)
            return np.floor(np.atleast_2d(exact)).astype(np.intp)

        return [coordinate(1), coordinate(0)]

    @cached_property
    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's row and column in the picture. They broadcast to `shape`."""
        (rows, columns), (height, width) = self._nearest, self.geometry.shape
        return rows.clip(0, height - 1), columns.clip(0, width - 1)

    @property
    def in_view(self) -> np.ndarray:
        return (self._nearest[0] == self.pixels[0]) & (self._nearest[1] == self.pixels[1])

    def sample(self, image: np.ndarray) -> np.ndarray:
        rows, columns = self.pixels
        if self.steps[0, 1]:
            return image.reshape(-1, *image.shape[2:]).take(self._flat_index, 0)
        return image[rows[:, 0], columns.min() : columns.max() + 1].take(
            columns[0] - columns.min(), 1
        )

    @cached_property
    def _flat_index(self) -> np.ndarray:
        return self.pixels[0] * self.geometry.shape[1] + self.pixels[1]

    @cached_property
    def classes(self) -> np.ndarray:
        return self.sample(self.result.range_class)

    @cached_property
    def depth(self) -> np.ndarray:
        return self.geometry.depth(self.classes, *self.pixels).astype(np.float64, copy=False)

    @cached_property
    def xyz(self) -> np.ndarray:
        return self.geometry.xyz(self.classes, *self.pixels).astype(np.float64, copy=False)

    @cached_property
    def grey(self) -> np.ndarray:
        """float32, of the all-in-focus picture."""
        return to_grey(self.sample(self.result.all_in_focus)).astype(np.float32)

    @cached_property
    def measured(self) -> np.ndarray:
        seen = (self.sample(self.result.confidence) >= MEASURED) & (self.depth < FARTHEST_MM / 2)
        return seen & ~self._overexposed()

    def _overexposed(self) -> np.ndarray:
        """With their fringes. Blur takes such places off white, which passes for a focus.
        A glint is too small to have any depth but its surround's."""
        if max(self.shape) <= 2 * GLINT:
            return np.zeros(self.shape, bool)
        blown = (self.grey >= blown_level(self.result.all_in_focus)).view(np.uint8)
        return cv2.dilate(cv2.erode(blown, square(GLINT)), square(GLINT + 1)).view(bool)

    @cached_property
    def missing(self) -> float:
        return 1 - int(np.count_nonzero(self.measured)) / self.measured.size

    @cached_property
    def spacing(self) -> float:
        """Of the samples on the object, in the lateral unit."""
        thinned = np.s_[:: 1 + self.shape[0] // 64, :: 1 + self.shape[1] // 64]
        depth, measured = self.depth[thinned], self.measured[thinned]
        middle = np.median(depth[measured] if measured.any() else depth)
        size = self.geometry.pixel_size(middle)
        if self.geometry.lateral:
            places = (np.broadcast_to(axis, self.shape)[thinned] for axis in self.pixels)
            size = size * self.geometry.stretch(middle, *places).mean()
        return self.stride * float(size)

    @cached_property
    def sigma(self) -> np.ndarray:
        """The standard error of each depth, and 0 where unmeasured."""
        stored = self.result.uncertainty
        sigma = np.where(self.measured, OLD_NOISE if stored is None else self.sample(stored), 0)
        geometry = self.geometry
        if not geometry.metric:
            return sigma
        slopes = np.abs(np.gradient(geometry.axis, geometry.classes))
        return sigma * np.interp(self.classes, geometry.classes, slopes) * self.depth_per_axis

    @cached_property
    def noise(self) -> float:
        """The typical standard error of a measured depth."""
        few = self.thinned()[0]
        sigma = few.sigma[few.measured]
        rounding = 2e-7 * np.abs(few.depth[few.measured]).max()
        return float(np.sqrt(np.mean(np.minimum(sigma, 3 * np.median(sigma)) ** 2)) + rounding)

    def thinned(self) -> tuple["Patch", int]:
        """Every few samples, enough for a fit, and how few. A line keeps all."""
        every = 1 + int(math.sqrt(self.measured.size / FIT_SAMPLES))
        if every == 1 or self.shape[0] == 1 or not self.measured[::every, ::every].any():
            return self, 1
        rows, columns = (math.ceil(side / every) for side in self.shape)
        return Patch(self.result, self.origin, self.steps * every, (rows, columns)), every

    @property
    def depth_per_axis(self) -> np.ndarray | float:
        """The size of the change in depth for a unit of the geometry's axis."""
        geometry = self.geometry
        return (self.depth - geometry.offset_mm) ** 2 if geometry.perspective else 1.0

    def require_measured(self, most_missing: float = 1.0) -> "Patch":
        if np.count_nonzero(self.measured) < FEWEST_SAMPLES:
            raise InputError("Too little was measured in that box. Draw a larger one, on texture.")
        if self.missing > most_missing:
            raise InputError(
                f"Too little was measured in that box: {self.missing:.0%} is missing. "
                "Scan with more light, or over a range that takes it in."
            )
        return self

    def error(self, weights: np.ndarray, residuals: np.ndarray | None = None) -> Error:
        """Of Σ weights × depth. `residuals` are those of the fit, if the value came from one."""
        noise = Error({"noise": float(self.covariance(weights[None], residuals)[0, 0])})
        return noise + Error.from_sources(OF_DEPTH, self.shared_error(weights[None])[0])

    def covariance(self, weights: np.ndarray, residuals: np.ndarray | None = None) -> np.ndarray:
        """(n, n) from noise and bias, for n maps of weights.

        Where the residuals exceed the uncertainty map, their scatter and their correlation length
        are used. Faint residuals can only lengthen the correlation.
        """
        sigma, window, used = self.sigma, self.resolution, np.abs(weights).sum(0) > 0
        if self.geometry.flat_noise:  # what a slope or a faint texture adds to that stays
            stated, true = self.geometry.flat_noise
            sigma = np.sqrt(sigma**2 + ((true / stated) ** 2 - 1) * np.minimum(sigma, stated) ** 2)
        told = 1.0
        if residuals is not None and used.any():
            scatter = np.sqrt(np.mean(residuals[used] ** 2))
            least = self.detail if scatter > np.median(sigma[used]) / 2 else window
            window, sigma = correlation_window(residuals, used, least), np.maximum(sigma, scatter)
            if self.geometry.flat_noise and used.sum() > MANY_WINDOWS * window**2:
                told = (scatter / np.median(sigma[used])) ** 2  # the scatter itself is the noise
        return told * noise_covariance(weights * sigma, window) + bias_covariance(weights * sigma)

    def shared_error(self, weights: np.ndarray) -> np.ndarray:
        """(n, sources) for n maps of weights: the change in Σ weights × depth."""
        return np.tensordot(weights, self.shared_errors, ((1, 2), (1, 2)))

    @cached_property
    def shared_errors(self) -> np.ndarray:
        """(sources, rows, columns): how each error of the calibration and of the instrument would
        move the depths.

        The calibration's are a cosine and a sine of half a period over its range, so every depth
        has its stated error, near depths share it, and the range's ends err in opposite ways.
        """
        geometry, table = self.geometry, np.zeros((2, *self.shape))
        if geometry.axis_error:
            low, high = geometry.valid_classes or (geometry.classes[0], geometry.classes[-1])
            phase = np.pi * (self.classes - low) / max(high - low, 1)
            table += np.interp(self.classes, geometry.classes, geometry.axis_error)
            table *= [np.cos(phase), np.sin(phase)]
        errors = np.vstack(
            [table, depth_errors(self.result, self.classes, *self.pixels, self.stride)]
        )
        return errors * np.where(self.measured, self.depth_per_axis, 0)

    def chords_over(self, mask: np.ndarray) -> np.ndarray | None:
        """For `scale_error`: from side to side of a mask, and from its top to its bottom."""
        down, across = np.nonzero(mask)
        if not down.size:
            return None
        ends = [pick(along) for along in (across, down) for pick in (np.argmin, np.argmax)]
        return self.place(across[ends], down[ends]).reshape(2, 2, 2)

    def scale_error(
        self, chords: np.ndarray | None = None, rims: np.ndarray | None = None
    ) -> Error:
        """Of a length across the picture, as a share of it. It is the mean over (n, 2, 2) chords,
        each from one column and row to another. By default they cross the patch. `rims` has the
        range classes of their ends, where those are not the nearest around them."""
        if chords is None:
            (down, across), middle = np.subtract(self.shape, 1), np.full(2, 0.5)
            ends = np.array([[0, 0.5], [1, 0.5], [0.5, 0], [0.5, 1]][: 4 if down else 2])
            chords = self.place(*((middle + (ends - middle) / 2) * (across, down)).T).reshape(
                -1, 2, 2
            )
        ends = chords.reshape(-1, 2)
        rims = rim_classes(self.result, ends) if rims is None else rims
        moves = lateral_errors(self.result, ends, rims).reshape(-1, *chords.shape)
        lengths, changes = np.diff(chords, axis=1)[:, 0], np.diff(moves, axis=2)[:, :, 0]
        strains = (changes * lengths).sum(2) / np.maximum(np.square(lengths).sum(1), 1e-12)
        error = Error.from_sources(OF_PLACE, strains.mean(1))
        if not (self.geometry.perspective and self.geometry.image_distance_px):
            return error
        from_lens = self.spacing / self.stride * self.geometry.image_distance_px  # far is smaller
        return error + self.error(self.measured / self.measured.sum()) * (1 / from_lens)


def rim_classes(result: Result, places: np.ndarray) -> np.ndarray:
    """The nearest range class around each of (n, 2) columns and rows. A length ends at a wall, and
    a wall is seen in the frame of its rim."""
    around = np.mgrid[-1:2, -1:2].reshape(2, -1).T * DETAIL_PX / 2
    last = np.subtract(result.geometry.shape[::-1], 1)
    columns, rows = np.rint(places[:, None] + around).astype(np.intp).clip(0, last).T
    classes = result.range_class[rows, columns]
    return classes.min(0) if result.geometry.runs_near_to_far else classes.max(0)


def grown(patch: Patch, margins: np.ndarray) -> Patch:
    """By (2, 2) samples above and below, and left and right. Negative ones trim it."""
    if not margins.any():
        return patch
    rows, columns = (patch.shape + margins.sum(1)).tolist()
    origin = patch.origin - margins[::-1, 0] @ patch.steps
    return Patch(patch.result, origin, patch.steps, (rows, columns))


def require_within_sweep(patch: Patch, height_mm: float) -> None:
    if abs(height_mm) > (sweep := sweep_mm(patch.geometry)):
        raise InputError(
            f"height_mm is {height_mm:g}, but the whole sweep is only {sweep:.3g} mm deep. {IN_MM}"
        )


def sweep_mm(geometry: Geometry) -> float:
    centre = np.divide(geometry.shape, 2)
    return float(np.ptp(geometry.depth([geometry.classes[0], geometry.classes[-1]], *centre)))


def reduced_depth(result: Result, side: int) -> np.ndarray:
    """float32, in the geometry's unit, on the grid that `pictures.sample` gives."""
    classes = sample(result.range_class, side)
    rows, columns = map(even_indices, result.geometry.shape, classes.shape)
    return result.geometry.depth(classes, rows[:, None], columns).astype(np.float32)
