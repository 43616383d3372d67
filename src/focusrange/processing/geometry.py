"""From range class, row and column to X, Y and Z."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from focusrange.processing.aberrations import Aberrations
from focusrange.processing.allowances import ORDINARY, Allowances
from focusrange.processing.distortion import UNEVEN_MAGNIFICATION, Lateral, magnifications

FARTHEST_MM = 1e9  # stands for infinity, which files and plots cannot hold
USUAL_DEPTH_OF_FIELD = 3.0  # in frame steps
NEAREST_LIKELY_MM = 10  # for a lens that refocuses; anything nearer suggests a list in metres


class Geometry(msgspec.Struct, frozen=True, kw_only=True):
    """Plain data, so that a result can store it and processing need not know where it came from.

    Depth is tabulated on the axis along which blur grows evenly: 1/distance for a lens that
    refocuses (`perspective`), and distance itself for a stage or a rail.
    """

    shape: tuple[int, int]
    classes: tuple[float, ...] = ()
    axis: tuple[float, ...] = ()
    """1/mm or mm from the lens at each of `classes`. Empty where there is no depth scale."""
    perspective: bool = False
    offset_mm: float = 0.0
    """Depth is the distance from the lens plus this: the lens's place on the user's tape."""
    field: tuple[float, ...] = ()
    """Tilt and curvature of the focal surface: `field_terms` times these is added to the axis."""
    lateral: Lateral | None = None
    """The distortion and the perspective that X and Y are freed of."""
    aberrations: Aberrations | None = None
    """The shifts of focus that the range classes are freed of."""
    axis_error: tuple[float, ...] = ()
    """The table's standard uncertainty at each of `classes`, in the axis's unit."""
    frame_error: float = 0.0
    """The standard error, in frames, that the stack's source adds to every range class alike."""
    valid_classes: tuple[float, float] | None = None
    """The span that a calibration covers."""
    focal_length_mm: float | None = None
    pixel_pitch_um: float | None = None
    image_distance_px: float | None = None
    """From the lens to the sensor in the reference frame. `focused_at` derives it."""
    pixel_size_um: float | None = None
    """On the object, for a stage or a rail."""
    near_first: bool = True
    """The way that the sweep runs, where there is no table to say it."""
    direction_open: bool = False
    """The table comes from a spacing without a sign: `running` has yet to settle its direction."""
    allowances: Allowances = ORDINARY
    """What the instrument may be off by, besides `axis_error`."""
    flat_noise: tuple[float, float] | None = None
    """A pixel's standard error on a calibration's flats, in mm: as the uncertainty map stated it,
    and as it was. The map allows for faults that a calibration budgets by themselves."""
    standards: tuple[str, ...] = ()
    """Those on which it was calibrated: "flats", "grid" and "step"."""
    depth_of_field: float | None = None
    """In the axis's unit, or in frames, as the stack or a calibration's flats showed it. None in
    older results."""
    blur_rate: float | None = None
    """The pixels by which the blur's radius grows in that unit, as the stack showed it."""

    @classmethod
    def from_distances(cls, shape: tuple[int, int], distances_mm: Sequence[float]) -> "Geometry":
        """A lens that refocuses, given each frame's focus distance."""
        nearness = tuple(1 / min(float(distance), FARTHEST_MM) for distance in distances_mm)
        classes = tuple(float(frame) for frame in range(len(nearness)))
        return cls(shape=shape, classes=classes, axis=nearness, perspective=True)

    @classmethod
    def from_step(cls, shape: tuple[int, int], frames: int, step_mm: float) -> "Geometry":
        """A stage that moves evenly. The nearest focal plane is zero."""
        travel = abs(step_mm) * (frames - 1)
        ends = (0.0, travel) if step_mm > 0 else (travel, 0.0)
        return cls(shape=shape, classes=(0.0, frames - 1.0), axis=ends)

    def focused_at(self, reference: int) -> "Geometry":
        """With the image distance that the lens data give for the reference frame."""
        if self.image_distance_px or not (self.focal_length_mm and self.pixel_pitch_um):
            return self
        nearness = float(self.on_axis(reference)) if self.perspective else 0.0
        image_distance_mm = 1 / (1 / self.focal_length_mm - nearness)
        pixels = 1000 * image_distance_mm / self.pixel_pitch_um
        return msgspec.structs.replace(self, image_distance_px=pixels)

    def running(self, near_to_far: bool) -> "Geometry":
        """With the direction settled. A stage's table turns over if it runs the other way."""
        axis = self.axis
        if self.metric and near_to_far != self.runs_near_to_far:
            if self.perspective:
                raise ValueError("A lens's distances fix the direction.")
            axis = tuple(min(axis) + max(axis) - depth for depth in axis)
        return msgspec.structs.replace(
            self, axis=axis, near_first=near_to_far, direction_open=False
        )

    @property
    def metric(self) -> bool:
        return bool(self.axis)

    @property
    def runs_near_to_far(self) -> bool:
        if not self.metric:
            return self.near_first
        return (self.axis[0] > self.axis[-1]) == self.perspective

    @property
    def sweep(self) -> float:
        """Its length in the axis's unit, or in frames."""
        return float(np.ptp(self.axis or self.classes or (0,)))

    @property
    def focal_depth(self) -> float:
        """`depth_of_field`, or the usual one where that is not known."""
        frames = float(np.ptp(self.classes or (0,))) or 1
        return self.depth_of_field or USUAL_DEPTH_OF_FIELD * (self.sweep or 1) / frames

    def perspective_errors(self, warps: np.ndarray, classes: ArrayLike) -> np.ndarray:
        """Of lengths at these range classes, as a share of them. The pixel size holds in each
        place's own frame, and the maps have the reference's."""
        scales = magnifications(warps)
        growth = np.interp(np.asarray(classes, float), range(len(scales)), scales) - 1
        return (
            UNEVEN_MAGNIFICATION * growth * (not self.perspective and "grid" not in self.standards)
        )

    @property
    def depth_unit(self) -> str:
        return "mm" if self.metric else "frame steps"

    @property
    def lateral_unit(self) -> str:
        projects = self.perspective and self.image_distance_px
        return "mm" if self.pixel_size_um or projects else "px"

    @property
    def all_in_mm(self) -> bool:
        """Whether X, Y and Z all are."""
        return self.metric and self.lateral_unit == "mm"

    def on_axis(self, range_class: ArrayLike) -> np.ndarray:
        """The table's value at the centre of the picture."""
        return np.interp(np.asarray(range_class), self.classes, self.axis)

    def depth(self, range_class: ArrayLike, row: ArrayLike, column: ArrayLike) -> np.ndarray:
        """Z, growing away from the camera. The arguments broadcast."""
        range_class = np.asarray(range_class)
        if not self.metric:
            return range_class if self.near_first else self.classes[-1] - range_class
        axis = self.on_axis(range_class)
        if self.field:
            terms = field_terms(self.shape, row, column, count=len(self.field))
            axis = axis + sum(weight * term for weight, term in zip(self.field, terms, strict=True))
        distance = 1 / np.maximum(axis, 1 / FARTHEST_MM) if self.perspective else axis
        return distance + self.offset_mm if self.offset_mm else distance

    def pixel_size(self, depth: ArrayLike) -> np.ndarray:
        """The width that one undistorted pixel covers at a depth, in the lateral unit."""
        if self.pixel_size_um:
            return np.full_like(depth, self.pixel_size_um / 1000, np.float64)
        if self.perspective and self.image_distance_px:
            return (np.asarray(depth) - self.offset_mm) / self.image_distance_px
        return np.ones_like(depth, np.float64)

    def xyz(self, range_class: ArrayLike, row: ArrayLike, column: ArrayLike) -> np.ndarray:
        """Points with X, Y and Z on the last axis."""
        return np.stack(np.broadcast_arrays(*self.coordinates(range_class, row, column)), -1)

    def coordinates(
        self, range_class: ArrayLike, row: ArrayLike, column: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """X (right), Y (up) and Z, which broadcast (Yim and Bovik, 20-24)."""
        z = self.depth(range_class, row, column)
        size = self.pixel_size(z if self.perspective else 0.0)
        right, down = self.from_centre(z, row, column)
        return right * size, (0 - down) * size, z

    def from_centre(
        self, depth: ArrayLike, row: ArrayLike, column: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        """To the right and down, in undistorted pixels. The arguments broadcast."""
        right = np.asarray(column) - (self.shape[1] - 1) / 2
        down = np.asarray(row) - (self.shape[0] - 1) / 2
        if not self.lateral:
            return right, down
        radius = np.hypot(*self.shape) / 2
        place = self.lateral.ideal((right + 1j * down) / radius, depth) * radius
        return place.real, place.imag

    def undistorted(
        self, range_class: ArrayLike, row: ArrayLike, column: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        """The row and column that a pixel would have through a perfect lens."""
        right, down = self.from_centre(self.depth(range_class, row, column), row, column)
        return down + (self.shape[0] - 1) / 2, right + (self.shape[1] - 1) / 2

    def stretch(self, depth: ArrayLike, row: ArrayLike, column: ArrayLike) -> np.ndarray:
        """The undistorted pixels in the side of one of the picture's, by its area."""
        if not self.lateral:
            return np.ones(())
        (x, y), (x_across, y_across), (x_down, y_down) = (
            self.from_centre(depth, np.add(row, down), np.add(column, across))
            for down, across in ((0, 0), (0, 1), (1, 0))
        )
        return np.sqrt((x_across - x) * (y_down - y) - (x_down - x) * (y_across - y))

    def uncertainty(self, range_class: float, class_error: float) -> float:
        """The standard uncertainty of Z, from that of the range class and that of the table."""
        class_error = float(np.hypot(class_error, self.frame_error))
        if not self.metric:
            return class_error
        below, above = np.clip([range_class - 0.5, range_class + 0.5], *self._span)
        slope = (self.on_axis(above) - self.on_axis(below)) / (above - below)
        table = np.interp(range_class, self.classes, self.axis_error) if self.axis_error else 0
        error = float(np.hypot(slope * class_error, table))
        return error / float(self.on_axis(range_class)) ** 2 if self.perspective else error

    def in_range(self, range_class: ArrayLike) -> np.ndarray:
        """Whether each depth lies within the calibrated range."""
        low, high = self.valid_classes or (-np.inf, np.inf)
        return (low <= np.asarray(range_class)) & (np.asarray(range_class) <= high)

    @property
    def _span(self) -> tuple[float, float]:
        return self.classes[0], self.classes[-1]


def field_terms(
    shape: tuple[int, int], row: ArrayLike, column: ArrayLike, *, count: int = 3
) -> list[np.ndarray]:
    """Two tilts and a curvature, and for a `count` of 6 two saddles and the curvature's square.
    All vanish at the centre, and the corners lie at radius 1."""
    radius = np.hypot(*shape) / 2
    u = (np.asarray(column) - (shape[1] - 1) / 2) / radius
    v = (np.asarray(row) - (shape[0] - 1) / 2) / radius
    outward = u * u + v * v
    return [u, v, outward] + ([u * u - v * v, 2 * u * v, outward**2] if count > 3 else [])
