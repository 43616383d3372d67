"""The table of objects."""

import numpy as np

from focusrange.processing.layers import Layers
from focusrange.processing.method import Trust
from focusrange.processing.regions import equal_regions
from focusrange.processing.result import MEASURED, Segment

MOST_SAMPLES = 20_000  # of one object, for its statistics


def number_by_depth(segments: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """One label for each connected piece, from 1, the nearest first."""
    pieces = equal_regions(segments)
    mean_depth = np.bincount(pieces.ravel(), depth.ravel()) / np.bincount(pieces.ravel())
    rank = np.minimum(mean_depth.argsort(kind="stable").argsort() + 1, 2**16 - 1)
    return rank.astype(np.uint16)[pieces]


def describe_objects(
    layers: Layers, segments: np.ndarray, range_class: np.ndarray, trust: Trust
) -> list[Segment]:
    factor, geometry = layers.factor, layers.geometry
    site = round(len(segments) / len(trust.error))
    classes_a_step = np.abs(np.gradient(layers.indices)) / np.maximum(
        np.gradient(layers.focus), 0.1
    )
    order = np.argsort(segments, axis=None, kind="stable")
    ends = np.cumsum(np.bincount(segments.ravel()))
    heights, widths = (
        np.diff(np.minimum(np.arange(count + 1) * factor, side))
        for count, side in zip(segments.shape, geometry.shape, strict=True)
    )

    def describe(label: int, pixels: np.ndarray) -> Segment:
        rows, columns = np.divmod(pixels, segments.shape[1])
        area = int((heights[rows] * widths[columns]).sum())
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
        middle_class, size = float(np.median(classes)), float(geometry.pixel_size(depth))
        layer = np.abs(layers.indices - middle_class).argmin()
        error = np.median(trust.error[rows // site, columns // site]) * classes_a_step[layer]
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
            plus_minus=1.96 * geometry.uncertainty(middle_class, float(error)),
            width=float(width * size),
            height=float(height * size),
            confidence=float(confidence.mean()),
            in_range=bool(geometry.in_range(middle_class)),
        )

    return [describe(label, order[ends[label - 1] : ends[label]]) for label in range(1, len(ends))]
