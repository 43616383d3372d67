"""The report's pictures."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from focusrange.processing.geometry import FARTHEST_MM, Geometry
from focusrange.processing.imaging import pictures
from focusrange.processing.result import MEASURED, Result, Stage

UNMEASURED = (150, 150, 150)
OUT_OF_RANGE = (255, 0, 255)
TICKS = 6
MOST_NUMBERS = 40


@dataclass
class Figure:
    caption: str
    url: str
    bar: str = ""
    ticks: list[str] = field(default_factory=list)
    keys: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    """What each colour of hatching means."""
    numbers: list[tuple[int, float, float]] = field(default_factory=list)
    """Labels to print on it, with their places from the left and the top, in percent."""


def main_figures(result: Result) -> list[Figure]:
    picture = pictures.to_display(pictures.shrink(result.all_in_focus))
    segments = pictures.sample(result.segments)
    depth, depth_ticks, keys = depth_picture(result)
    confidence = pictures.sample(result.confidence, pictures.REPORT_SIDE // 2)
    return [
        Figure("All in focus.", pictures.data_url(picture)),
        Figure(
            f"Depth in {result.geometry.depth_unit}, from near to far.",
            pictures.data_url(depth),
            _near_to_far_bar(),
            depth_ticks,
            keys,
        ),
        Figure(
            "Outlines of the segments, numbered as in the table.",
            pictures.data_url(_outlined(picture, segments)),
            numbers=number_places(segments),
        ),
        Figure(
            f"Confidence. Pixels below {MEASURED} were filled in from their surroundings.",
            pictures.data_url(pictures.colour_map(confidence, 0, 1, cv2.COLORMAP_VIRIDIS)),
            bar=pictures.data_url(pictures.colour_bar(cv2.COLORMAP_VIRIDIS), lossless=True),
            ticks=[f"{tick:g}" for tick in np.linspace(0, 1, TICKS)],
        ),
    ]


def stage_figure(stage: Stage, result: Result) -> Figure:
    picture, ticks = stage_picture(stage, result, 320)
    bar = _near_to_far_bar() if ticks else ""
    return Figure(stage.name, pictures.data_url(picture, lossless=True), bar, ticks)


def stage_picture(stage: Stage, result: Result, side: int) -> tuple[np.ndarray, list[str]]:
    """With the ticks of its colour bar from near to far, if it has one."""
    image = pictures.sample(stage.image, side)
    if stage.kind == "segments":
        return pictures.label_colours(image), []
    near, far = [0, len(result.frame_names) - 1][:: 1 if result.geometry.runs_near_to_far else -1]
    return pictures.colour_map(image, far, near), [f"frame {near}", f"frame {far}"]


def rounded(value: float, resolution: float) -> str:
    """With the decimals that show `resolution` to two digits."""
    if not abs(value) < FARTHEST_MM / 2:
        return "∞"
    digits = 1 - int(np.floor(np.log10(resolution))) if 0 < resolution < np.inf else 2
    return f"{value:z.{np.clip(digits, 0, 9)}f}"


def depth_picture(
    result: Result, side: int = pictures.REPORT_SIDE, hatched: bool = True
) -> tuple[np.ndarray, list[str], dict[str, tuple[int, int, int]]]:
    """With the ticks of its colour bar from near to far, and what each hatching means.

    Colour follows the axis along which blur grows evenly, so a far wall does not take it all.
    """
    geometry, range_class = result.geometry, pictures.sample(result.range_class, side)
    unmeasured = pictures.sample(result.confidence, side) < MEASURED
    depth = geometry.depth(range_class, 0, 0) if result.depth is None else result.depth
    level = _evenly(geometry, pictures.sample(depth, side))
    few, trusted = level[::5, ::5], ~unmeasured[::5, ::5]
    few = np.sort(few[trusted] if trusted.mean() > 0.02 else few, axis=None)  # guesses set no scale
    low, high = float(few[len(few) // 500]), float(few[-1 - len(few) // 500])
    picture = pictures.colour_map(level, high, low)
    marks = {
        "filled in, not measured": (unmeasured, UNMEASURED, 1),
        "outside the calibrated range": (~geometry.in_range(range_class), OUT_OF_RANGE, -1),
    }
    keys = {}
    for meaning, (mask, colour, slant) in marks.items():
        if hatched and mask.any():
            picture = pictures.painted(picture, mask & _hatching(mask.shape)[::slant], colour)
            keys[meaning] = colour
    ticks = np.linspace(low, high, TICKS)
    ticks = geometry.offset_mm - 1 / ticks if geometry.perspective else ticks
    return picture, [rounded(tick, float(np.diff(ticks).min())) for tick in ticks], keys


def _outlined(picture: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """A small picture is enlarged first, so that the lines stay thin."""
    zoom = max(1, 640 // max(segments.shape))
    picture = cv2.resize(picture, None, fx=zoom, fy=zoom)
    return pictures.with_outlines(picture, pictures.stretch(segments, picture.shape))


def _evenly(geometry: Geometry, depth: np.ndarray) -> np.ndarray:
    return -1 / (depth - np.float32(geometry.offset_mm)) if geometry.perspective else depth


def _near_to_far_bar() -> str:
    return pictures.data_url(pictures.colour_bar()[:, ::-1], lossless=True)


def _hatching(shape: tuple[int, ...]) -> np.ndarray:
    period = max(3, max(shape) // 100)
    stripes = np.arange(sum(shape) - 1) % period < period / 3
    return np.lib.stride_tricks.sliding_window_view(stripes, shape[1])


def number_places(segments: np.ndarray) -> list[tuple[int, float, float]]:
    """The point deepest inside each of the largest segments. A centroid may lie outside."""
    small = np.pad(pictures.sample(segments, 200), 1)
    kernel = np.ones((3, 3), np.uint8)
    inside = cv2.erode(small, kernel) == cv2.dilate(small, kernel)
    clearance = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3) + 1
    areas = np.bincount(small.ravel())
    areas[0] = 0
    places = []
    for label in np.argsort(-areas)[: min(MOST_NUMBERS, int(np.sum(areas >= 12)))]:
        row, column = np.unravel_index(np.argmax(clearance * (small == label)), small.shape)
        left, top = (column - 0.5) / (small.shape[1] - 2), (row - 0.5) / (small.shape[0] - 2)
        places.append((int(label), round(100 * float(left), 1), round(100 * float(top), 1)))
    return places
