"""The retouching brush: paint registered frames into the all-in-focus picture."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.edits import Stroke
from focusrange.processing.result import Original, Result
from focusrange.processing.stack import Stack

LARGEST_RADIUS_PX = 2000


def retouched(result: Result, strokes: Sequence[Stroke], stack: Stack | None) -> Result:
    """The result with these strokes in place of those that it had.

    `stack` may be None where `strokes_to_paint` gives none.
    """
    original = result.original or Original(result.segments, result.objects, result.all_in_focus)
    strokes, new = tuple(strokes), strokes_to_paint(result, strokes)
    picture = original.all_in_focus if len(new) == len(strokes) else result.all_in_focus
    if new:
        assert stack
        picture, fused = picture.copy(), replace(result, all_in_focus=original.all_in_focus)
        stack = _remembering(stack)
        for stroke in new:
            _paint(picture, stroke, fused, stack)
    return replace(
        result,
        all_in_focus=picture,
        strokes=strokes,
        original=original if strokes or result.corrections else None,
    )


def strokes_to_paint(result: Result, strokes: Sequence[Stroke]) -> Sequence[Stroke]:
    """The further ones if the list only grew, and otherwise all."""
    known = len(result.strokes)
    return strokes[known:] if tuple(strokes[:known]) == result.strokes else strokes


def _remembering(stack: Stack) -> Stack:
    """Strokes come in runs from one frame, which so is decoded once."""
    read_all = stack.read_all and lru_cache(2)(stack.read_all)
    return replace(stack, read=lru_cache(2)(stack.read), read_all=read_all)


def _paint(picture: np.ndarray, stroke: Stroke, result: Result, stack: Stack) -> None:
    from focusrange.processing.fusion import registered_frame

    points = _checked_points(stroke, len(result.frame_names))
    margin = stroke.radius_px + 1
    # The box reaches past the picture as far as the brush does, since a stroke may run out there.
    start = np.maximum(np.floor(points.min(0) - margin), -np.ceil(margin)).astype(int)
    stop = np.minimum(points.max(0) + margin + 1, np.add(picture.shape[:2], margin)).astype(int)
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
    picture[box] = blend if picture.dtype.kind == "f" else np.rint(blend)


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
