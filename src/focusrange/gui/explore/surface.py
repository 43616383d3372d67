"""A result as coloured triangles, ready for the 3-D view."""

from dataclasses import dataclass

import numpy as np

from focusrange.gui.widgets.parts import short_unit
from focusrange.gui.widgets.picture import Legend, Scale
from focusrange.io.reports import figures
from focusrange.io.results import mesh
from focusrange.processing.imaging import pictures
from focusrange.processing.result import Result

COLOURINGS = ("By picture", "By depth", "By segment")
MOST_VERTICES = 120_000
COLOUR_SIDE = 800
RELIEF = 0.4
"""Where depth and width share no unit, depth is drawn as this share of the width."""


@dataclass(frozen=True)
class Surface:
    vertices: np.ndarray
    """Centred and about 1 wide, with X to the right, Y away from the camera and Z up."""
    faces: np.ndarray
    colours: np.ndarray
    legend: Legend


def surface_of(result: Result, colouring: int) -> Surface:
    geometry = result.geometry
    row, column, xyz, faces = mesh.surface(result, MOST_VERTICES)
    to_scale = geometry.metric and geometry.lateral_unit == "mm"
    scale = None
    if colouring == 0:
        rgb = pictures.to_display(pictures.shrink(result.all_in_focus, COLOUR_SIDE))
    elif colouring == 1:
        rgb, ticks, _ = figures.depth_picture(result, COLOUR_SIDE, hatched=False)
        scale = Scale(short_unit(geometry), ticks)
    else:
        rgb = pictures.label_colours(pictures.sample(result.segments, COLOUR_SIDE))
    colours = np.full((len(row), 4), 255, np.uint8)
    rows, columns = geometry.shape
    colours[:, :3] = rgb[row * rgb.shape[0] // rows, column * rgb.shape[1] // columns]
    vertices = _framed(xyz, to_scale)[:, [0, 2, 1]] if len(xyz) else xyz
    legend = Legend("Drag to turn" if to_scale else "Not to scale", scale)
    return Surface(np.ascontiguousarray(vertices, "f4"), faces.astype("u4"), colours, legend)


def _framed(xyz: np.ndarray, to_scale: bool) -> np.ndarray:
    low, high = np.quantile(xyz[::7], [0.01, 0.99], axis=0)
    spans = np.maximum(high - low, 1e-9)
    width = spans[:2].max()
    return (xyz - (low + high) / 2) / (
        spans.max() if to_scale else (width, width, spans[2] / RELIEF)
    )
