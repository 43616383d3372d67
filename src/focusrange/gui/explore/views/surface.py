"""A result as coloured triangles, laid flat for the 3-D view."""

from dataclasses import dataclass, replace
from functools import cache
from types import ModuleType

import numpy as np

from focusrange.gui.explore.views import quantities
from focusrange.gui.explore.views.layers import Look, Window, photograph
from focusrange.gui.widgets.picture import Legend
from focusrange.processing.imaging import pictures
from focusrange.processing.measuring import Plane
from focusrange.processing.result import MEASURED, Result

COLOURINGS = ("By height", "By picture", "By object")
GRID_SIDE = 320
RELIEF = 0.2
"""The share of its width that a part's height is stretched to, unless the operator chooses."""
LIGHT = np.array([-0.45, -0.35, 0.82])
FILLED_IN = (110, 114, 120)


@dataclass(frozen=True)
class Surface:
    points: np.ndarray
    """(rows, columns, 3): X and Y in the levelled plane, and the height above it."""
    faces: np.ndarray
    colours: np.ndarray
    bounds: np.ndarray
    """(2, 3): the lowest and the highest X, Y and height."""
    units: tuple[str, str]
    """Of X and Y, and of height."""
    shape: tuple[int, int]
    """Of the result."""
    legend: Legend

    @property
    def to_scale(self) -> bool:
        return self.units == ("mm", "mm")

    @property
    def natural_stretch(self) -> float:
        return _natural_stretch(self.bounds)

    def draped(self, corners: np.ndarray) -> np.ndarray:
        """The points of the surface under a path whose corners are (column, row)."""
        grid = np.array(self.points.shape[1::-1])
        cells = np.linspace(corners[:-1], corners[1:], 60, axis=1).reshape(-1, 2)
        cells = np.clip((cells + 0.5) * grid / self.shape[::-1], 0, grid - 1).astype(np.intp)
        return self.points[cells[:, 1], cells[:, 0]]


def surface_of(result: Result, plane: Plane | None, look: Look) -> Surface:
    load_scene()
    geometry, window = result.geometry, Window.whole(result.geometry.shape, GRID_SIDE)
    classes, height = window.of_map(result.range_class), quantities.height(result, plane)
    points, heights = geometry.xyz(classes, *window.pixels), height.values(window)
    known = np.isfinite(heights)
    measured = known & (window.of_map(result.confidence) >= MEASURED)
    units = geometry.lateral_unit, height.scale.unit
    if plane and units == ("mm", "mm"):
        points[..., :2] = points @ _axes_in(plane)
    points[..., 2] = heights
    points[~known] = 0
    counted = points[measured if measured.mean() > 0.02 else known]
    bounds = np.transpose([quantities.value_range(axis) for axis in counted.T])
    points[..., :2] -= bounds[0, :2]
    bounds[:, :2] -= bounds[0, :2]

    labels, scale = window.of_map(result.segments), None
    if look.variant == 0:
        rgb, scale = height.in_handy_unit().coloured(replace(look, window=window))
    elif look.variant == 1:
        rgb = pictures.stretch(photograph(result.all_in_focus, window), labels.shape)
    else:
        rgb = pictures.label_colours(labels)
    rgb = pictures.painted(rgb, ~measured, FILLED_IN)
    light = _shading(points * (1, 1, _natural_stretch(bounds)))[..., None]
    colours = np.dstack([rgb * light, np.full(labels.shape, 255)]).astype(np.uint8).reshape(-1, 4)

    drawn = known & ~np.isin(labels, [s.label for s in result.objects if s.hidden])
    faces = _triangles(*labels.shape)
    keep = drawn.ravel()[faces].all(0)
    if geometry.perspective:  # a wall between two objects would be a line of sight, not a surface
        keep &= measured.ravel()[faces].all(0) & (np.ptp(classes.ravel()[faces], axis=0) < 1)
    caption = "Drag to turn" if units == ("mm", "mm") else "Not to scale"
    faces = np.ascontiguousarray(faces.T[keep])
    legend = Legend(caption, scale)
    return Surface(points.astype("f4"), faces, colours, bounds, units, geometry.shape, legend)


@cache
def load_scene() -> ModuleType | None:
    """The module that draws with OpenGL. It is slow to import, so a worker calls this first."""
    try:
        from focusrange.gui.widgets import scene
    except (ImportError, AttributeError, OSError):  # PyOpenGL raises each without its library
        return None
    return scene


def _natural_stretch(bounds: np.ndarray) -> float:
    spans = bounds[1] - bounds[0]
    return float(RELIEF * spans[:2].max() / spans[2])


def _axes_in(plane: Plane) -> np.ndarray:
    """(3, 2): the unit vectors in the plane that are nearest to X and to Y."""
    normal = plane.normal * np.sign(plane.normal[2])
    right = np.cross([0, 1, 0], normal)
    right /= np.linalg.norm(right)
    return np.column_stack([right, np.cross(normal, right)])


def _shading(points: np.ndarray) -> np.ndarray:
    """Light from the upper left, so that slopes show."""
    normals = np.cross(*np.gradient(points, axis=(0, 1)))
    facing = normals @ LIGHT / np.maximum(np.linalg.norm(normals, axis=2), 1e-30)
    return 0.5 + 0.5 * np.clip(facing / LIGHT[2], 0, 1)


def _triangles(rows: int, columns: int) -> np.ndarray:
    """(3, triangles): two for each cell of the grid."""
    corner = np.arange(rows * columns, dtype="u4").reshape(rows, columns)[:-1, :-1].ravel()
    steps = np.array([[0, 1], [columns, columns], [1, columns + 1]], "u4")
    return (corner[:, None] + steps[:, None]).reshape(3, -1)
