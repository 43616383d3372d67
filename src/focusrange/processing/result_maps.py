"""From what a method found on the layers to the maps and the table of a result."""

import math
from dataclasses import dataclass

import numpy as np

from focusrange.processing.doubts import Doubt, DoubtKind
from focusrange.processing.imaging.grids import enlarge, enlarge_depth, interpolated, shrink
from focusrange.processing.imaging.regions import region_sums
from focusrange.processing.intake.layers import Layers
from focusrange.processing.intake.stage import Intake
from focusrange.processing.method import Assessment, Surfaces
from focusrange.processing.objects.table import describe_segments
from focusrange.processing.result import MEASURED, Segment, StagePicture

STAGE_SIDE = 512  # the maps that are kept of each stage have at most about this many columns
MISSED = 0.02  # of the picture
BLANK = 0.002
CURVES = 8000  # the most that are kept
DRAWN, LINEAR_PX = 0.25, 2.0  # a standard error for each pixel of a gap beyond so many
HIDDEN_SLIP = 0.5  # steps, by which one that hardly shows may have shifted a depth
STEP_PX = 0.5  # of blur: two pixels that differ by more are not blended when the depth is enlarged


@dataclass(frozen=True)
class ResultMaps:
    """Its maps are at the frames' size, with the meanings that `Result` gives them."""

    range_class: np.ndarray
    confidence: np.ndarray
    uncertainty: np.ndarray
    segments: np.ndarray
    objects: list[Segment]
    resolution_px: float | None
    doubts: list[Doubt]


def focus_curves(intake: Intake) -> dict[int, np.ndarray]:
    """For each frame that is used, its focus measure on a coarse grid, for people to look at."""
    detail = intake.rough.detail
    factor = math.ceil(math.sqrt(detail[0].size / CURVES))
    return {
        k: shrink(cells**2, factor)
        for k, cells in zip(sorted(intake.chain.links), detail, strict=True)
    }


def range_classes(layers: Layers, surfaces: Surfaces) -> np.ndarray:
    """float32, at the frames' size."""
    classes, step = (
        layers.range_class(surfaces.depth),
        STEP_PX * float(np.median(_frames_per_px(layers))),
    )
    return enlarge_depth(classes, layers.factor, layers.geometry.shape, step)


def result_maps(
    layers: Layers,
    surfaces: Surfaces,
    range_class: np.ndarray,
    assessment: Assessment,
    warps: np.ndarray,
) -> ResultMaps:
    factor, geometry = layers.factor, layers.geometry
    numbers = _numbers_by_depth(surfaces.segments, surfaces.depth)
    segments = enlarge(numbers.take(surfaces.segments), factor, geometry.shape)
    if view := layers.overlays.view:  # the borders are a segment of their own
        inside, segments = (
            segments[view],
            np.full_like(segments, min(int(numbers.max()) + 1, 2**16 - 1)),
        )
        segments[view] = inside
    slopes = _frames_per_px(layers)
    if np.ptp(slopes) > 0.01 * slopes.max():
        slopes = interpolated(surfaces.depth, list(layers.frame_focus.values()), slopes)
    else:
        slopes = slopes[0]
    error = _with_uneven_gaps(assessment.error, surfaces.depth, layers) * slopes.astype(np.float32)
    if layers.slip_suspected:
        error = np.hypot(error, np.float32(HIDDEN_SLIP))
    confidence, uncertainty = (
        enlarge(part, factor, geometry.shape, smooth=True)
        for part in (assessment.confidence, error)
    )
    if layers.overlays.reticle is not None:
        confidence = confidence * ~layers.overlays.reticle
    resolution = (
        None if np.isnan(assessment.resolution) else round(factor * assessment.resolution, 1)
    )
    kinds = {
        int(numbers[label]): kind for label, kind in surfaces.kinds.items() if label < len(numbers)
    }
    objects = describe_segments(
        segments, range_class, confidence, uncertainty, geometry, resolution, kinds, warps=warps
    )
    return ResultMaps(
        range_class,
        confidence,
        uncertainty,
        segments,
        objects,
        resolution,
        _doubts(layers, assessment),
    )


def stage_maps(
    layers: Layers, classes: np.ndarray, merged: np.ndarray, surfaces: Surfaces
) -> list[StagePicture]:
    """Small pictures of the stages. `classes` holds the depth of each site's class."""

    def small(image: np.ndarray) -> np.ndarray:
        every = -(-max(image.shape) // STAGE_SIDE)
        return image[::every, ::every]

    return [
        StagePicture("Range classes", "classes", layers.range_class(small(classes))),
        StagePicture("Merged segments", "segments", small(merged).astype(np.int32)),
        *(
            StagePicture(f"3-D MRS, level {level}", "segments", small(labels).astype(np.int32))
            for level, labels in surfaces.levels.items()
        ),
    ]


def _with_uneven_gaps(error: np.ndarray, depth: np.ndarray, layers: Layers) -> np.ndarray:
    """Blur is not linear across a wide gap, as where a frame was left out, so a depth beside one is
    drawn into it. A far wider gap has no say there."""
    gaps = np.diff(layers.focus)
    fine, wide = np.sort([gaps[:-1], gaps[1:]], 0)
    drawn = DRAWN * (wide - np.maximum(fine, LINEAR_PX)) * np.minimum(2 * fine / wide, 1)
    if layers.sectioned or not (drawn > 0.01 * fine).any():
        return error
    return np.hypot(error, interpolated(depth, layers.focus.tolist(), np.pad(drawn.clip(0), 1)))


def _frames_per_px(layers: Layers) -> np.ndarray:
    focus, indices = list(layers.frame_focus.values()), list(layers.frame_focus)
    return np.abs(np.gradient(indices)) / np.maximum(
        np.gradient(focus), np.ptp(focus) / len(focus) / 20
    )


def _numbers_by_depth(segments: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """uint16: each label's number, from 1 for the nearest. One that is unused gets 0."""
    area, total = region_sums(segments, depth, int(segments.max()) + 1)
    mean = np.where(area > 0, total / np.maximum(area, 1), np.inf)
    rank = mean.argsort(kind="stable").argsort() + 1
    return (np.minimum(rank, 2**16 - 1) * (area > 0)).astype(np.uint16)


def _doubts(layers: Layers, assessment: Assessment) -> list[Doubt]:
    doubts, indices = [], list(layers.frame_focus)
    kinds: tuple[DoubtKind, DoubtKind] = "nearer_than_sweep", "farther_than_sweep"
    for kind, share, index in zip(
        kinds, assessment.beyond, (indices[0], indices[-1]), strict=False
    ):
        if share > MISSED:
            end = "before its first" if index == min(indices) else "past its last"
            doubts.append(Doubt(kind, {"share": share, "end": end}))
    if assessment.beyond[2] > 5 * MISSED:
        doubts.append(Doubt("spurious_focus", {"share": assessment.beyond[2]}))
    if not doubts and np.mean(assessment.confidence[::3, ::3] >= MEASURED) < BLANK:
        doubts.append(Doubt("nothing_measured"))
    return doubts
