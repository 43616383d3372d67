"""The table's rows for a label map, from a result's own maps."""

from collections.abc import Collection, Mapping

import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.labels import bounding_boxes
from focusrange.processing.result import MEASURED, Segment


def describe_segments(
    segments: np.ndarray,
    range_class: np.ndarray,
    confidence: np.ndarray,
    uncertainty: np.ndarray | None,
    geometry: Geometry,
    resolution_px: float | None,
    kinds: Mapping[int, str] | None = None,
    only: Collection[int] | None = None,
) -> list[Segment]:
    described = []
    for label, box in bounding_boxes(segments).items():
        if only is not None and label not in only:
            continue
        rows, columns = np.nonzero(segments[box] == label)
        area, row, column = len(rows), rows.mean() + box[0].start, columns.mean() + box[1].start
        few = np.s_[:: 1 + 2 * (area // 10_000)]
        rows, columns = rows[few] + box[0].start, columns[few] + box[1].start
        trust = confidence[rows, columns]
        if np.mean(trust >= MEASURED) > 0.05:
            rows, columns = rows[trust >= MEASURED], columns[trust >= MEASURED]
        classes = range_class[rows, columns]
        near, depth, far = np.quantile(geometry.depth(classes, rows, columns), [0.01, 0.5, 0.99])
        middle, size = float(np.median(classes)), float(geometry.pixel_size(depth))
        error = np.nan if uncertainty is None else float(np.median(uncertainty[rows, columns]))
        described.append(
            Segment(
                *(label, area, float(row), float(column)),
                float(column - (geometry.shape[1] - 1) / 2) * size,
                float((geometry.shape[0] - 1) / 2 - row) * size,
                *(float(depth), float(near), float(far)),
                1.96 * geometry.uncertainty(middle, error),
                (box[1].stop - box[1].start) * size,
                (box[0].stop - box[0].start) * size,
                float(trust.mean()),
                bool(geometry.in_range(middle)),
            )
        )
    return described
