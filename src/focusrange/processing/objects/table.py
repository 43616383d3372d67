"""The table's rows for a label map, from a result's own maps."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from msgspec.structs import replace

from focusrange.processing.budget import COVERAGE, Budget, combined
from focusrange.processing.doubts import Doubt, touching
from focusrange.processing.geometry import Geometry
from focusrange.processing.imaging.grids import median
from focusrange.processing.imaging.labels import Slices, bounding_boxes, grown
from focusrange.processing.objects.above_support import (
    SKIRT_PX,
    SegmentSamples,
    Support,
    above_support,
)
from focusrange.processing.result import MEASURED, Result, Segment, SegmentKind

MOST_SAMPLES = 40_000  # in one segment's box, for its statistics
SHARED_ERROR = 0.88  # the part of a pixel's standard error that no averaging is trusted to remove
BACKDROP_MEASURED = 0.02  # a segment with less than this share measured is backdrop
MOST_BEYOND_SWEEP = 0.02  # of a segment may lie beyond the sweep, as its rim does before a backdrop
LEAST_MEASURED = 0.2  # and one with less than this has no ±


@dataclass(frozen=True)
class _SegmentMaps:
    segments: np.ndarray
    range_class: np.ndarray
    confidence: np.ndarray
    uncertainty: np.ndarray | None
    geometry: Geometry

    def samples(self, label: int, box: Slices) -> SegmentSamples:
        box = grown(box, SKIRT_PX, self.segments.shape)
        stride = math.ceil(math.sqrt(self.segments[box].size / MOST_SAMPLES))
        few = tuple(slice(side.start, side.stop, stride) for side in box)
        if not (self.segments[few] == label).any():  # a hair may slip between the samples
            few, stride = box, 1
        rows, columns = np.ogrid[few]
        errors = np.nan if self.uncertainty is None else self.uncertainty[few]
        classes, own = self.range_class[few], self.segments[few] == label
        return SegmentSamples(
            self.geometry,
            stride,
            rows,
            columns,
            classes,
            np.broadcast_to(errors, own.shape),
            self.confidence[few],
            self.segments[few],
            own,
        )


def describe_segments(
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
    """A row for each label, or for those in `only`. One that is not in `kinds` is an object if any
    of it was measured. The maps and the warps are as in a `Result`."""
    maps, boxes, kinds = (
        _SegmentMaps(segments, range_class, confidence, uncertainty, geometry),
        bounding_boxes(segments),
        kinds or {},
    )
    supports = [
        support
        for label, box in boxes.items()
        if kinds.get(label) == "support"
        and (support := Support.fit(label, maps.samples(label, box)))
    ]
    described = []
    for label, box in boxes.items():
        if only is None or label in only:
            samples = maps.samples(label, box)
            seen = samples.measured.sum() > BACKDROP_MEASURED * samples.own.sum()
            segment, error = _describe(label, box, segments[box] == label, samples)
            segment = replace(segment, kind=kinds.get(label, "object") if seen else "backdrop")
            if segment.kind == "object" and supports:
                found = above_support(supports, samples, resolution_px or 1.0, error, warps)
                reliable = segment.in_sweep and (uncertainty is None or not math.isnan(error))
                segment = replace(
                    segment, **found if reliable else {"support": found.get("support")}
                )
            described.append(segment)
    return described


def _describe(
    label: int, box: Slices, own: np.ndarray, samples: SegmentSamples
) -> tuple[Segment, float]:
    """With the standard error of its depth, but for the instrument's."""
    geometry, share = samples.geometry, samples.measured.sum() / samples.own.sum()
    by_row, by_column = (
        cv2.reduce(own.view(np.uint8), axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        for axis in (1, 0)
    )
    row, column = (
        np.average(np.arange(side.start, side.stop), weights=n)
        for side, n in zip(box, (by_row, by_column), strict=True)
    )
    depths = geometry.depth(samples.classes, samples.rows, samples.columns)
    seen = samples.measured if share > BACKDROP_MEASURED else samples.own
    # Where most was measured, the rest is filled in well enough to count toward the median.
    counted = samples.own if share >= MEASURED else seen
    near, far = np.quantile(depths[seen], [0.01, 0.99]).tolist()
    depth, middle = float(median(depths[counted])), float(median(samples.classes[counted]))
    error = SHARED_ERROR * float(median(samples.errors[counted]))
    if share < MEASURED:  # the part that was not seen may lie anywhere about the part that was
        error = (
            math.hypot(error, float(samples.classes[samples.own].std()))
            if share > LEAST_MEASURED
            else math.nan
        )
    size = float(geometry.pixel_size(depth))
    # The centroid, then the middles of the box's left, right, top and bottom sides.
    (top, bottom), (left, right) = ((side.start - 0.5, side.stop - 0.5) for side in box)
    places = [row, row, row, top, bottom], [column, left, right, column, column]
    across, down = (axis.tolist() for axis in geometry.from_centre(depth, *places))
    ends = (samples.classes <= geometry.classes[0]) | (samples.classes >= geometry.classes[-1])
    beyond = np.count_nonzero(ends & samples.own & ~samples.measured)
    in_sweep = beyond <= MOST_BEYOND_SWEEP * samples.own.sum()
    error = geometry.uncertainty(middle, error) if in_sweep or share >= MEASURED else math.nan
    segment = Segment(
        label=label,
        area_px=int(by_row.sum()),
        centroid_row=float(row),
        centroid_column=float(column),
        x=across[0] * size,
        y=(0 - down[0]) * size,
        depth=depth,
        near=min(near, depth),
        far=max(far, depth),
        plus_minus=combined({"noise": COVERAGE * error, **_instrument(samples, middle)}),
        width=(across[2] - across[1]) * size,
        height=(down[4] - down[3]) * size,
        confidence=float(samples.confidence[samples.own].mean()),
        in_range=bool(geometry.in_range(middle)),
        in_sweep=bool(in_sweep or share <= BACKDROP_MEASURED),
    )
    return segment, error


def _instrument(samples: SegmentSamples, middle: float) -> Budget:
    """Of a stage's depth. Through a lens, the distances carry the whole error of scale."""
    geometry, allowed = samples.geometry, samples.geometry.allowances
    if geometry.perspective or not geometry.metric:
        return {}
    outward, depth = samples.outward(), samples.focal_depth()
    return {
        "step": allowed.step_percent / 100 * (float(geometry.on_axis(middle)) - min(geometry.axis)),
        "field": depth
        * math.hypot(allowed.field_curvature * outward, allowed.field_tilt * outward**0.5),
        "finish": depth * math.hypot(allowed.finish, allowed.colour / 2),
        "linearity": depth * allowed.linearity,
    }


def doubts_text(segment: Segment, result: Result) -> str:
    return ", ".join(dict.fromkeys(doubt.name for doubt in doubts_on(segment, result)))


def doubts_on(segment: Segment, result: Result) -> tuple[Doubt, ...]:
    """Those that reach a segment's row in the table."""
    size = np.array([segment.width, segment.height]) / result.geometry.pixel_size(segment.depth)
    places = np.add((segment.centroid_column, segment.centroid_row), np.outer([-0.5, 0.5], size))
    if segment.support:  # its height counts from all over that
        places = np.array([(0, 0), result.geometry.shape[::-1]]) - 0.5
    own = [Doubt("uncalibrated")] * (not segment.in_range) + [Doubt("unswept")] * (
        not segment.in_sweep
    )
    return (*own, *touching(result.doubts, {"sign", "heights", "lengths"}, places))
