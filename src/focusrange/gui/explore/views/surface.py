"""A result as coloured triangles, for the 3-D view.

A part lies flat, with its heights up. A scene through a lens stands as the camera saw it, until it
is levelled.
"""

from dataclasses import dataclass, replace
from functools import cache
from types import ModuleType

import numpy as np

from focusrange.gui.explore.views import quantities
from focusrange.gui.explore.views.layers import Look, Window, photograph
from focusrange.gui.widgets.picture import Legend
from focusrange.processing.geometry import FARTHEST_MM
from focusrange.processing.imaging import pictures
from focusrange.processing.inspection.measuring.plane import Plane
from focusrange.processing.result import MEASURED, Result

COLOURINGS = ("In colours", "By picture", "By object")
GRID_SIDE = 320
DRAPED_POINTS = 200  # at most, along one path
DRAPED_CELLS = 2  # from one to the next
RELIEF = 0.27
"""The share of its width that a part's height is stretched to, unless the operator chooses."""
LIGHT = np.array([-0.45, -0.35, 0.82])
FILLED_IN = (110, 114, 120)


@dataclass(frozen=True)
class SurfaceMesh:
    points: np.ndarray
    """(rows, columns, 3): to the right, away, and up."""
    faces: np.ndarray
    colours: np.ndarray
    bounds: np.ndarray
    """(2, 3): the lowest and the highest corner."""
    axes: tuple[tuple[str, str], ...]
    """The name and the unit of each."""
    relief_axis: int
    """The one that the focus measured, which can be exaggerated."""
    shape: tuple[int, int]
    """Of the result."""
    legend: Legend

    @property
    def to_scale(self) -> bool:
        return all(unit == "mm" for _, unit in self.axes)

    @property
    def natural_stretch(self) -> float:
        return float(_natural_scales(self.bounds, self.relief_axis)[self.relief_axis])

    def looks_like(self, other: "SurfaceMesh") -> bool:
        """Most edits leave the mesh as it was, and software OpenGL is slow to render it again."""
        fields = "points", "faces", "colours", "bounds", "axes", "shape"
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in fields)

    def draped(self, corners: np.ndarray) -> np.ndarray:
        """The points of the surface under a path whose corners are (column, row)."""
        grid = np.array(self.points.shape[1::-1])
        longest = np.abs(np.diff(corners, axis=0) * grid / self.shape[::-1]).max()
        each = max(min(DRAPED_POINTS // (len(corners) - 1), round(longest / DRAPED_CELLS)), 2)
        cells = np.linspace(corners[:-1], corners[1:], each, axis=1).reshape(-1, 2)
        cells = np.clip((cells + 0.5) * grid / self.shape[::-1], 0, grid - 1).astype(np.intp)
        points = self.points[cells[:, 1], cells[:, 0]]
        if self.relief_axis == 2:  # along a wall, it stays on the rim
            around = np.clip(cells[:, None] + np.mgrid[-1:2, -1:2].reshape(2, -1).T, 0, grid - 1)
            points[:, 2] = self.points[around[..., 1], around[..., 0], 2].max(1)
        return points


def surface_of(result: Result, plane: Plane | None, look: Look) -> SurfaceMesh:
    load_scene()
    geometry, window = result.geometry, Window.whole(result.geometry.shape, GRID_SIDE)
    upright = geometry.perspective and plane is None
    relief = quantities.depth(result) if upright else quantities.height(result, plane)
    classes, values = window.of_map(result.range_class), relief.values(window)
    points, known = geometry.xyz(classes, *window.pixels), np.abs(values) < FARTHEST_MM / 2
    measured = known & (window.of_map(result.confidence) >= MEASURED)
    axes = [("X", geometry.lateral_unit), ("Y", geometry.lateral_unit)]
    if plane and plane.tilt_degrees is not None:
        points[..., :2] = points @ _axes_in(plane)
    points[..., 2], relief_axis = values, 1 if upright else 2
    axes.insert(relief_axis, ("Depth" if upright else "Height", relief.scale.unit))
    points = points[..., [0, 2, 1]] if upright else points
    points[~known] = 0
    counted = points[measured if measured.mean() > 0.02 else known]
    bounds = np.transpose([quantities.value_range(axis) for axis in counted.T])
    origin = bounds[0] * (np.arange(3) != relief_axis)
    points, bounds = points - origin, bounds - origin

    labels, scale = window.of_map(result.segments), None
    if look.variant == 0:
        rgb, scale = relief.in_handy_unit().coloured(replace(look, window=window))
    elif look.variant == 1:
        rgb = pictures.stretch(photograph(result.all_in_focus, window), labels.shape)
    else:
        rgb = pictures.label_colours(labels)
    rgb = pictures.painted(rgb, ~measured, FILLED_IN)
    light = _shading(points * _natural_scales(bounds, relief_axis))[..., None]
    colours = np.dstack([rgb * light, np.full(labels.shape, 255)]).astype(np.uint8).reshape(-1, 4)

    drawn = known & ~np.isin(labels, [s.label for s in result.objects if s.hidden])
    faces = _triangles(*labels.shape)
    keep = drawn.ravel()[faces].all(0)
    if geometry.perspective:  # a wall between two objects would be a line of sight, not a surface
        keep &= measured.ravel()[faces].all(0) & (np.ptp(classes.ravel()[faces], axis=0) < 1)
    legend = Legend(
        "Drag to turn" if all(unit == "mm" for _, unit in axes) else "Not to scale", scale
    )
    faces, points = np.ascontiguousarray(faces.T[keep]), np.ascontiguousarray(points, "f4")
    return SurfaceMesh(
        points, faces, colours, bounds, tuple(axes), relief_axis, geometry.shape, legend
    )


@cache
def load_scene() -> ModuleType | None:
    """The module that draws with OpenGL. It is slow to import, so a worker calls this first."""
    try:
        from focusrange.gui.widgets import mesh_view
    except (ImportError, AttributeError, OSError):  # PyOpenGL raises each without its library
        return None
    return mesh_view


def _natural_scales(bounds: np.ndarray, relief_axis: int) -> np.ndarray:
    spans, scales = bounds[1] - bounds[0], np.ones(3)
    scales[relief_axis] = RELIEF * np.delete(spans, relief_axis).max() / spans[relief_axis]
    return scales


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
