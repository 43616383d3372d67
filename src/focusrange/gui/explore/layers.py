"""The pictures that a pane can show of a result. Each is made on demand, on a worker's thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from focusrange.gui.explore.documents import Document
from focusrange.gui.explore.surface import COLOURINGS, Surface, surface_of
from focusrange.gui.explore.surface_view import load_opengl
from focusrange.gui.widgets.parts import short_unit
from focusrange.gui.widgets.picture import Legend, Picture, Scale
from focusrange.io.reports import figures
from focusrange.processing.imaging import pictures
from focusrange.processing.measuring import Plane
from focusrange.processing.result import MEASURED, Result, Stage
from focusrange.processing.stack import Stack

LONGEST_SIDE = 4096
"""Of a coloured map. Photographs keep every pixel."""
TICKS = 5


@dataclass(frozen=True)
class Layer:
    name: str
    render: Callable[[int], Picture | Surface]
    """Takes the index of a variant, or of a frame."""
    variants: Sequence[str] = ()
    frames: int = 0


def layers_of(document: Document, plane: Plane | None) -> list[Layer]:
    result = document.result
    layers = [
        Layer("All in focus", lambda _: Picture(pictures.to_display(result.all_in_focus))),
        Layer("Depth", partial(_depth, result), ["Hatched", "Plain"]),
        Layer("Confidence", partial(_confidence, result)),
        Layer("Segments", partial(_segments, result), ["Colours", "Outlines"]),
        Layer("3-D", partial(_surface, result), COLOURINGS),
    ]
    if plane:
        layers.insert(2, Layer("Height", partial(_height, result, plane)))
    if stack := document.stack:
        layers.append(Layer("Frames", partial(_frame, result, stack), frames=len(stack)))
    return layers + [Layer(f"Stage: {s.name}", partial(_stage, result, s)) for s in result.stages]


def _depth(result: Result, variant: int) -> Picture:
    picture, ticks, keys = figures.depth_picture(result, LONGEST_SIDE, hatched=variant == 0)
    return Picture(picture, Legend(scale=Scale(short_unit(result.geometry), ticks), keys=keys))


def _height(result: Result, plane: Plane, _: int) -> Picture:
    classes = pictures.sample(result.range_class, LONGEST_SIDE // 2)
    rows, columns = np.ix_(*map(pictures.even_indices, result.geometry.shape, classes.shape))
    heights = plane.height(result.geometry.depth(classes, rows, columns), rows, columns)
    low, high = np.quantile(pictures.sample(heights, 200), [0.005, 0.995]).tolist()
    return _coloured(
        heights, low, high, "Above the plane", short_unit(result.geometry), cv2.COLORMAP_TURBO
    )


def _confidence(result: Result, _: int) -> Picture:
    values = pictures.sample(result.confidence, LONGEST_SIDE)
    return _coloured(
        values, 0, 1, f"Below {MEASURED}, depth is filled in", "", cv2.COLORMAP_VIRIDIS
    )


def _coloured(
    values: np.ndarray, low: float, high: float, caption: str, unit: str, colours: int
) -> Picture:
    ticks = [figures.rounded(tick, (high - low) / 2) for tick in np.linspace(high, low, TICKS)]
    legend = Legend(caption, Scale(unit, ticks, colours))
    return Picture(pictures.colour_map(values, low, high, colours), legend)


def _segments(result: Result, variant: int) -> Picture:
    labels = pictures.sample(result.segments, LONGEST_SIDE // 2)
    if variant == 0:
        rgb = pictures.label_colours(labels)
    else:
        photograph = pictures.to_display(pictures.shrink(result.all_in_focus, LONGEST_SIDE // 2))
        rgb = pictures.with_outlines(photograph, labels)
    return Picture(rgb, Legend(numbers=figures.number_places(labels)))


def _surface(result: Result, colouring: int) -> Surface:
    load_opengl()
    return surface_of(result, colouring)


def _frame(result: Result, stack: Stack, index: int) -> Picture:
    """Registered, so that the linked views and the marks hold for it too."""
    frame = pictures.to_display(stack.read(index), pictures.display_range(result.all_in_focus))
    how = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    frame = cv2.warpAffine(frame, result.warps[index], stack.shape[::-1], flags=how)
    caption = Path(result.frame_names[index]).name
    if result.geometry.metric:
        depths = result.geometry.depth(
            [index, index - 0.5, index + 0.5], *np.divide(stack.shape, 2)
        )
        caption += f" at {figures.rounded(depths[0], np.ptp(depths))} mm"
    return Picture(frame, Legend(caption))


def _stage(result: Result, stage: Stage, _: int) -> Picture:
    picture, ticks = figures.stage_picture(stage, result, LONGEST_SIDE // 2)
    rows, columns = stage.image.shape
    scale = Scale("frame", [tick.split()[-1] for tick in ticks]) if ticks else None
    return Picture(picture, Legend(f"{columns} × {rows} sites", scale))
