"""How the instrument's faults would move each sample: one map for each source of error.

A value is a weighted sum of depths or a length between two places, so it changes by that sum or
difference of these maps. Faults that two boxes share then cancel by themselves. Each map is for one
standard error of the allowance.
"""

import math

import cv2
import numpy as np

from focusrange.processing.budget import COVERAGE, Term
from focusrange.processing.geometry import field_terms
from focusrange.processing.imaging.filters import LUMA, to_grey
from focusrange.processing.result import Result

DEPTH_SOURCES: tuple[Term, ...] = (
    *("step", *["field"] * 3, *["colour"] * 2, *["finish"] * 8),
    *["linearity"] * 4,
)
LATERAL_SOURCES: tuple[Term, ...] = ("pixel size", "distortion", "perspective")

FINISH_PX, FEWEST_SAMPLES = 24, 11  # the side of the window in which a finish is judged
UNLIKE = 0.8, 0.6, 0.3
"""By these logarithms of their brightness, contrast and fineness, two finishes are unlike."""
JITTER_PERIODS = 3.1, 7.9  # in depths of field. Depths under one apart share their frames
SEAM_RADIUS = 0.8  # of a tile's half diagonal: where its neighbours were matched to it


def depth_errors(
    result: Result, classes: np.ndarray, rows: np.ndarray, columns: np.ndarray, stride: float
) -> np.ndarray:
    """float32 (DEPTH_SOURCES, rows, columns) on the geometry's axis, for samples `stride` pixels
    apart. The arguments broadcast."""
    geometry, allowed = result.geometry, result.geometry.allowances
    errors, depth = np.zeros((len(DEPTH_SOURCES), *classes.shape), np.float32), geometry.focal_depth
    if geometry.metric:
        errors[0] = allowed.step_percent / 100 * (geometry.on_axis(classes) - min(geometry.axis))
    shape, (_, offsets) = _view(result), _in_its_tile(result, columns, rows)
    # Each tile of a mosaic is levelled on its neighbour, so a tilted field runs on across them.
    errors[1] = allowed.field_tilt * depth * (columns - geometry.shape[1] / 2) / shape[1]
    errors[2] = allowed.field_tilt * depth * (rows - geometry.shape[0] / 2) / shape[0]
    outward = (offsets[0] ** 2 + offsets[1] ** 2) / (math.hypot(*shape) / 2) ** 2
    if result.tiles:  # and what is left of its curvature bows the whole
        outward = (outward + field_terms(geometry.shape, rows, columns)[2]) / 2
    errors[3] = allowed.field_curvature * depth * outward
    if allowed.colour or allowed.astigmatism or allowed.finish:
        sizes = [allowed.colour] * 2 + [allowed.astigmatism] * 2 + [allowed.finish / 3**0.5] * 6
        rows, columns = np.broadcast_arrays(rows, columns)
        features = _finish_features(result.all_in_focus, rows, columns, stride)
        errors[4:14] = depth * np.array(sizes, np.float32)[:, None, None] * features
    if allowed.linearity and geometry.metric:
        phases = [
            2 * np.pi / depth / period * geometry.on_axis(classes) for period in JITTER_PERIODS
        ]
        errors[14:] = [wave(phase) for phase in phases for wave in (np.cos, np.sin)]
        errors[14:] *= allowed.linearity * depth / len(phases) ** 0.5
    return errors / COVERAGE


def _finish_features(
    picture: np.ndarray, rows: np.ndarray, columns: np.ndarray, stride: float
) -> np.ndarray:
    """(10, rows, columns), each from −1 to 1: the shares of red and of blue in the grey, the
    direction of the grain, and a cosine and a sine of each measure in UNLIKE."""
    side = max(round(FINISH_PX / stride), FEWEST_SAMPLES)
    window = (side if len(rows) > 1 else 4 * side), side

    def at(down: int, across: int) -> np.ndarray:
        last_row, last_column = np.subtract(picture.shape[:2], 1)
        return picture[(rows + down).clip(0, last_row), (columns + across).clip(0, last_column)]

    def rise(down: int, across: int) -> np.ndarray:
        return to_grey(at(down, across)).astype(np.float32) - to_grey(at(-down, -across))

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values.astype(np.float32), window)

    light, down, across = np.atleast_3d(np.abs(mean(at(0, 0)))) + 1e-20, rise(1, 0), rise(0, 1)
    luma = np.array(LUMA, np.float32)
    light = luma * (light[..., :3] if light.shape[2] >= 3 else light.mean(2, keepdims=True))
    fine = mean(down**2 + across**2) + 1e-20
    coarse = mean(rise(3, 0) ** 2 + rise(0, 3) ** 2) + 1e-20
    grey = np.log(light.sum(2))
    measures = grey, np.log(coarse) / 2 - grey, np.log(fine / coarse) / 2
    phases = [
        np.pi / 2 * measure / unlike for measure, unlike in zip(measures, UNLIKE, strict=True)
    ]
    return np.array(
        [
            *(light[..., channel] / light.sum(2) - luma[channel] for channel in (0, 2)),
            mean(across**2 - down**2) / fine,
            mean(2 * across * down) / fine,
            *(wave(phase) for phase in phases for wave in (np.cos, np.sin)),
        ]
    )


def lateral_errors(result: Result, places: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(LATERAL_SOURCES, n, 2) in pixels, for (n, 2) columns and rows at n range classes."""
    geometry, allowed = result.geometry, result.geometry.allowances
    if geometry.lateral_unit == "px":
        return np.zeros((len(LATERAL_SOURCES), *places.shape))
    from_centre = places - np.subtract(geometry.shape[::-1], 1) / 2
    centres, offsets = (np.array(part).T for part in _in_its_tile(result, *places.T))
    outward = np.square(offsets).sum(1, keepdims=True) / (math.hypot(*_view(result)) / 2) ** 2
    distorted = outward * offsets + SEAM_RADIUS**2 * centres
    errors = [
        allowed.pixel_size_percent / 100 * from_centre,
        allowed.distortion_percent / 100 * distorted,
        geometry.perspective_errors(result.warps, classes)[:, None] * from_centre,
    ]
    return np.array(errors) / COVERAGE


def _view(result: Result) -> tuple[int, int]:
    """The rows and columns that the lens shows at once."""
    if not result.tiles:
        return result.geometry.shape
    last = np.max([(tile.row, tile.column) for tile in result.tiles], 0)
    rows, columns = np.maximum(np.subtract(result.geometry.shape, last), 1).astype(int).tolist()
    return rows, columns


def _in_its_tile(
    result: Result, columns: np.ndarray, rows: np.ndarray
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The column and row of the nearest tile's centre, and those of each place from there."""
    corners = np.array([(tile.column, tile.row) for tile in result.tiles] or [(0, 0)])
    centres, places = corners + np.subtract(_view(result)[::-1], 1) / 2, (columns, rows)
    nearest, least = np.zeros(np.broadcast_shapes(columns.shape, rows.shape), int), np.inf
    for index, (column, row) in enumerate(centres if result.tiles else ()):
        away = (columns - column) ** 2 + (rows - row) ** 2
        nearest, least = np.where(away < least, index, nearest), np.minimum(away, least)
    own = [centres[nearest, axis] for axis in (0, 1)]
    return own, [place - centre for place, centre in zip(places, own, strict=True)]
