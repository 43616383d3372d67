"""The retouching brush: paint registered frames into the all-in-focus picture."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.editing.edits import Stroke
from focusrange.processing.imaging.labels import WHOLE, Slices
from focusrange.processing.result import Original, Result
from focusrange.processing.stack import Stack

LARGEST_RADIUS_PX = 2000


def retouched(result: Result, strokes: Sequence[Stroke], stack: Stack | None) -> Result:
    """The result with these strokes in place of those that it had.

    `stack` may be None where `strokes_to_paint` gives none.
    """
    original = result.original or Original(result.segments, result.objects, result.all_in_focus)
    strokes = tuple(strokes)
    picture = result.all_in_focus if strokes else original.all_in_focus
    if strokes and strokes != result.strokes:
        picture, fused = picture.copy(), replace(result, all_in_focus=original.all_in_focus)
        erased, again, new = _changes(result, strokes)
        picture[erased] = original.all_in_focus[erased]
        stack = stack and _remembering(stack)
        for stroke, within in [*((one, erased) for one in again), *((one, WHOLE) for one in new)]:
            assert stack
            _paint(picture, stroke, fused, stack, within)
    return replace(
        result,
        all_in_focus=picture,
        strokes=strokes,
        original=original if strokes or result.corrections else None,
    )


def strokes_to_paint(result: Result, strokes: Sequence[Stroke]) -> Sequence[Stroke]:
    """Those that need the frames."""
    _, again, new = _changes(result, strokes)
    return [*again, *new]


def _changes(
    result: Result, strokes: Sequence[Stroke]
) -> tuple[Slices, Sequence[Stroke], Sequence[Stroke]]:
    """The box around the strokes that go, those that stay and reach into it, and the new ones."""
    kept = sum(1 for _ in takewhile(bool, map(operator.eq, result.strokes, strokes)))
    if not result.strokes[kept:]:
        return np.s_[:0, :0], [], strokes[kept:]
    starts, stops = zip(*(_reach(one, result) for one in result.strokes[kept:]), strict=True)
    start, stop = np.min(starts, 0).clip(0), np.max(stops, 0).clip(0)

    def meets(stroke: Stroke) -> bool:
        first, last = _reach(stroke, result)
        return bool((first < stop).all() and (start < last).all())

    erased = np.s_[int(start[0]) : int(stop[0]), int(start[1]) : int(stop[1])]
    return erased, [*filter(meets, strokes[:kept])], strokes[kept:]


def _reach(stroke: Stroke, result: Result) -> tuple[np.ndarray, np.ndarray]:
    """The first row and column under the brush, and those past the last.

    They lie outside the picture by as much as the brush may, since a stroke may run out there.
    """
    points, margin = _checked_points(stroke, len(result.frame_names)), stroke.radius_px + 1
    start = np.maximum(np.floor(points.min(0) - margin), -np.ceil(margin))
    stop = np.minimum(points.max(0) + margin + 1, np.add(result.geometry.shape, margin))
    return start.astype(int), stop.astype(int)


def _remembering(stack: Stack) -> Stack:
    """Strokes come in runs from one frame, which so is decoded once."""
    read_all = stack.read_all and lru_cache(2)(stack.read_all)
    return replace(stack, read=lru_cache(2)(stack.read), read_all=read_all)


def _paint(
    picture: np.ndarray, stroke: Stroke, result: Result, stack: Stack, within: Slices
) -> None:
    from focusrange.processing.fusion import registered_frame

    points = _checked_points(stroke, len(result.frame_names))
    start, stop = _reach(stroke, result)
    (top, left), (bottom, right) = np.maximum(start, 0), np.minimum(stop, picture.shape[:2])
    if top >= bottom or left >= right:
        return
    line = np.rint(np.vstack([points, points[-1]]) - start).astype(np.int32)[:, ::-1].copy()
    off_line = cv2.polylines(np.ones(stop - start, np.uint8), [line], False, 0)
    distance = cv2.distanceTransform(off_line, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    distance = distance[top - start[0] : bottom - start[0], left - start[1] : right - start[1]]
    fade_px = max(1.0, (1 - stroke.hardness) * stroke.radius_px)
    cover = np.clip((stroke.radius_px + 0.5 - distance) / fade_px, 0, 1)
    cover = (cover * cover * (3 - 2 * cover)).reshape(cover.shape + (1,) * (picture.ndim - 2))
    box = np.s_[int(top) : int(bottom), int(left) : int(right)]
    frame = registered_frame(stack, result, stroke.frame, box)
    blend = cover * frame + (1 - cover) * picture[box]
    inside = tuple(
        slice(max(0, (span.start or 0) - first), span.stop and max(0, span.stop - first))
        for span, first in zip(within, (top, left), strict=True)
    )
    picture[box][inside] = blend[inside] if picture.dtype.kind == "f" else np.rint(blend[inside])


def _checked_points(stroke: Stroke, frames: int) -> np.ndarray:
    """(points, 2), as rows and columns."""
    points = np.array(stroke.points, float).reshape(-1, 2)[:, ::-1]
    if not 0 <= stroke.frame < frames:
        raise InputError(f"There is no frame {stroke.frame}. Give one from 0 to {frames - 1}.")
    if not (len(points) and (np.abs(points) < 1e6).all()):
        raise InputError("A stroke takes one point or more, each a column and a row.")
    if not (0 < stroke.radius_px <= LARGEST_RADIUS_PX and 0 <= stroke.hardness <= 1):
        raise InputError(
            f"A brush has a radius of up to {LARGEST_RADIUS_PX} pixels, and a hardness of 0 to 1."
        )
    return points
