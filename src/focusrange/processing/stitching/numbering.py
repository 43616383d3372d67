"""The segments of the whole, numbered from the nearest and described."""

import cv2
import msgspec
import numpy as np

from focusrange.processing.geometry import Geometry
from focusrange.processing.objects.large_maps import describe_any_size
from focusrange.processing.result import Segment, SegmentKind
from focusrange.processing.stitching.canvas import MosaicMaps

BAND_ROWS = 128
RIM_GRID = 500


def numbered_objects(
    maps: MosaicMaps,
    supports: set[int],
    geometry: Geometry,
    resolution_px: float | None,
    has_uncertainty: bool,
    warps: np.ndarray,
) -> list[Segment]:
    """Renumbers `maps.segments` in place. What no tile covers becomes one unmeasured segment.

    `supports` are the labels that the tiles took for one. So they take the top of a wide pad, which
    in the whole is an object, since it does not run out to the edge of what was scanned.
    """
    bands = [np.s_[top : top + BAND_ROWS, :] for top in range(0, geometry.shape[0], BAND_ROWS)]
    count, last = int(maps.segments.max()) + 1, geometry.classes[-1]
    areas, sums = np.zeros(count), np.zeros(count)
    for band in (maps[box] for box in bands):
        bare = (band.confidence == 0) & (band.uncertainty == 0)
        band.uncertainty[bare] = last / 2
        band.range_class[band.segments == 0] = last if geometry.runs_near_to_far else 0
        labels = band.segments.ravel().astype(np.intp)
        areas += np.bincount(labels, minlength=count)
        sums += np.bincount(labels, band.range_class.ravel(), count)
    rim = _labels_at_the_rim(maps.segments)
    present = np.flatnonzero(areas)
    depths = sums[present] / areas[present] * (1 if geometry.runs_near_to_far else -1)
    numbers = np.zeros(count, maps.segments.dtype)
    numbers[present[np.argsort(depths, kind="stable")]] = 1 + np.arange(len(present))
    for box in bands:
        maps.segments[box] = numbers.take(maps.segments[box])
    kinds: dict[int, SegmentKind] = {int(numbers[label]): "support" for label in supports & rim}
    uncertainty = maps.uncertainty if has_uncertainty else None
    objects = describe_any_size(
        maps.segments,
        maps.range_class,
        maps.confidence,
        uncertainty,
        geometry,
        resolution_px,
        kinds,
        warps=warps,
    )
    return [
        msgspec.structs.replace(one, name="Not scanned") if one.label == numbers[0] else one
        for one in objects
    ]


def _labels_at_the_rim(segments: np.ndarray) -> set[int]:
    """Those that reach the picture's edge, or a place that no tile covers."""
    stride = -(-max(segments.shape) // RIM_GRID)
    few = np.pad(segments[::stride, ::stride], 1)
    return {*few[cv2.dilate((few == 0).view(np.uint8), np.ones((5, 5))) > 0].tolist()} - {0}
