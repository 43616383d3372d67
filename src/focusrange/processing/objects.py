"""The table of objects."""

import numpy as np

from focusrange.processing.intake.layers import Layers
from focusrange.processing.method import Trust
from focusrange.processing.result import MEASURED, Segment

MOST_SAMPLES = 5_000  # of one object, for its statistics
SHARED_ERROR = 0.1  # the part of one site's error that a whole object has in common
LEAST_ERROR_PX = 0.01  # of blur: the bias that no amount of texture averages away


def number_by_depth(segments: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Labels from 1, the nearest first."""
    mean_depth = np.bincount(segments.ravel(), depth.ravel()) / np.bincount(segments.ravel())
    rank = mean_depth.argsort(kind="stable").argsort() + 1
    return np.minimum(rank, 2**16 - 1).astype(np.uint16).take(segments)


def describe_objects(
    layers: Layers, segments: np.ndarray, range_class: np.ndarray, trust: Trust
) -> list[Segment]:
    factor, geometry = layers.factor, layers.geometry
    order = np.argsort(segments, axis=None, kind="stable").astype(np.int32)
    ends = np.cumsum(np.bincount(segments.ravel()))
    heights, widths = (
        np.diff(np.minimum(np.arange(count + 1) * factor, side))
        for count, side in zip(segments.shape, geometry.shape, strict=True)
    )

    def describe(label: int, pixels: np.ndarray) -> Segment:
        rows = pixels // segments.shape[1]
        columns = pixels - rows * segments.shape[1]
        area = int(heights.take(rows) @ widths.take(columns))
        row, column = (factor * (axis.mean() + 0.5) - 0.5 for axis in (rows, columns))
        height, width = (factor * (np.ptp(axis) + 1) for axis in (rows, columns))

        sample = np.s_[:: 1 + 2 * (len(pixels) // (2 * MOST_SAMPLES))]
        rows, columns = rows[sample], columns[sample]
        confidence = trust.confidence[rows, columns]
        measured = confidence >= MEASURED
        if measured.mean() > 0.05:
            rows, columns = rows[measured], columns[measured]
        classes = range_class[rows, columns]
        depths = geometry.depth(classes, factor * rows, factor * columns)
        near, depth, far = np.quantile(depths, [0.01, 0.5, 0.99]).tolist()
        middle, size = float(np.median(classes)), float(geometry.pixel_size(depth))
        error = _class_error(layers, trust, rows, columns, middle, float(confidence.mean()))
        return Segment(
            label=label,
            area_px=area,
            centroid_row=float(row),
            centroid_column=float(column),
            x=float(column - (geometry.shape[1] - 1) / 2) * size,
            y=float((geometry.shape[0] - 1) / 2 - row) * size,
            depth=depth,
            near=near,
            far=far,
            plus_minus=1.96 * geometry.uncertainty(middle, error),
            width=float(width * size),
            height=float(height * size),
            confidence=float(confidence.mean()),
            in_range=bool(geometry.in_range(middle)),
        )

    return [describe(label, order[ends[label - 1] : ends[label]]) for label in range(1, len(ends))]


def _class_error(
    layers: Layers,
    trust: Trust,
    rows: np.ndarray,
    columns: np.ndarray,
    range_class: float,
    confidence: float,
) -> float:
    """The standard error of an object's median range class."""
    site = round(len(trust.confidence) / len(trust.offset))
    sites = rows // site, columns // site
    offset = trust.offset[sites]
    shared = SHARED_ERROR * np.median(np.hypot(offset, trust.noise[sites]))
    parts = [
        np.median(offset),
        shared / max(confidence, 0.25),
        LEAST_ERROR_PX / layers.blur_per_step,
    ]
    layer = np.abs(layers.indices - range_class).argmin()
    slope = np.gradient(layers.indices)[layer] / max(np.gradient(layers.focus)[layer], 0.1)
    error = float(np.linalg.norm(parts) * abs(slope))
    whole_sweep = np.ptp(layers.indices) / 2
    unmeasured = np.mean(trust.confidence[rows, columns] >= MEASURED) < 0.5
    return float(whole_sweep if unmeasured else min(error, whole_sweep))
