"""The table's rows for a label map of any size, in bounded memory.

Above a size, the large segments are described on every few pixels, and each small one at full
size within a box around it.
"""

from collections.abc import Collection, Mapping

import numpy as np
from msgspec.structs import replace

from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.labels import Slices, bounding_boxes, label_areas
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.objects.table import describe_segments
from focusrange.processing.result import Segment, SegmentKind

MOST_PIXELS = 16_000_000
SMALL_SIDE = 100  # thinned pixels: a smaller segment's outline would be too coarse


def describe_any_size(
    segments: np.ndarray,
    range_class: np.ndarray,
    confidence: np.ndarray,
    uncertainty: np.ndarray | None,
    geometry: Geometry,
    resolution_px: float | None,
    kinds: Mapping[int, SegmentKind] | None = None,
    only: Collection[int] | None = None,
    warps: np.ndarray | None = None,
) -> list[Segment]:
    """As `describe_segments`."""
    maps = segments, range_class, confidence, uncertainty
    position_matters = geometry.perspective or geometry.field or geometry.lateral  # no mosaic
    if segments.size <= MOST_PIXELS or position_matters:
        return describe_segments(*maps, geometry, resolution_px, kinds, only, warps)
    stride = int(np.ceil((segments.size / MOST_PIXELS) ** 0.5))
    boxes, areas = bounding_boxes(segments), label_areas(segments)
    pixel = float(geometry.pixel_size(0))

    def describe(
        part: Slices, kinds: Mapping[int, SegmentKind] | None, only: Collection[int] | None
    ) -> dict[int, Segment]:
        step = part[0].step or 1
        labels, classes, trust = (np.ascontiguousarray(values[part]) for values in maps[:3])
        errors = None if uncertainty is None else np.ascontiguousarray(uncertainty[part])
        size_um = geometry.pixel_size_um and geometry.pixel_size_um * step
        scaled = replace(geometry, shape=labels.shape, pixel_size_um=size_um)
        resolution = resolution_px and max(1.0, resolution_px / step)
        found = describe_segments(
            labels, classes, trust, errors, scaled, resolution, kinds, only, warps
        )
        return {one.label: in_the_whole(one, part, step) for one in found}

    def in_the_whole(segment: Segment, part: Slices, step: int) -> Segment:
        row = part[0].start + step * segment.centroid_row
        column = part[1].start + step * segment.centroid_column
        height, width = (pixel * (span.stop - span.start) for span in boxes[segment.label])
        return replace(
            segment,
            area_px=int(areas[segment.label]),
            centroid_row=row,
            centroid_column=column,
            x=pixel * (column - (geometry.shape[1] - 1) / 2),
            y=pixel * ((geometry.shape[0] - 1) / 2 - row),
            width=width,
            height=height,
        )

    table = describe(np.s_[stride // 2 :: stride, stride // 2 :: stride], kinds, only)
    extents = {label: max(s.stop - s.start for s in box) for label, box in boxes.items()}
    wanted = boxes if only is None else only
    small = {
        label for label in wanted if label not in table or extents[label] < SMALL_SIDE * stride
    }
    known = {label: one.kind for label, one in table.items() if one.kind} | dict(kinds or {})

    def describe_small(label: int) -> dict[int, Segment]:
        margin = min(extents[label], SMALL_SIDE * stride) // 2 + 16  # for what it stands on
        rows, columns = (slice(max(0, s.start - margin), s.stop + margin) for s in boxes[label])
        return describe((rows, columns), known, [label])

    for found in threaded(describe_small, small):
        table |= found
    return [table[label] for label in sorted(table)]
