"""An operator's edits, carried to a new result of the same stack.

Processing again renumbers the segments, and may move the pixel grid. So a correction goes to the
new segments that lie mostly within its old ones, and a stroke to the frame of the same name.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.editing.corrections import Relabelling
from focusrange.processing.editing.edits import (
    Correction,
    Hide,
    Join,
    Rename,
    Split,
    Stroke,
    Vertex,
)
from focusrange.processing.imaging.pictures import fit_within, to_display
from focusrange.processing.result import Result

LEAST_LIKENESS = 0.8  # the correlation of two pictures of one subject, at 100 pixels a side
GRID_SIDE = 1000


class Transfer(NamedTuple):
    corrections: list[Correction]
    strokes: list[Stroke]
    lost: int
    """How many edits have no place in the new result."""


def transfer_edits(earlier: Result, result: Result) -> Transfer:
    """`result` has no edits of its own. Nothing is carried to another subject."""
    count = len(earlier.corrections) + len(earlier.strokes)
    reference = result.frame_names[result.reference_frame]
    if earlier.geometry.shape != result.geometry.shape or not earlier.original:
        return Transfer([], [], count)
    warp = np.eye(2, 3)
    if reference in earlier.frame_names:
        warp = earlier.warps[earlier.frame_names.index(reference)]
    if _likeness(earlier.original.all_in_focus, result.all_in_focus, warp) < LEAST_LIKENESS:
        return Transfer([], [], count)
    names = [earlier.frame_names[stroke.frame] for stroke in earlier.strokes]
    strokes = [
        msgspec.structs.replace(
            stroke, frame=result.frame_names.index(name), points=_moved(stroke.points, warp)
        )
        for stroke, name in zip(earlier.strokes, names, strict=True)
        if name in result.frame_names
    ]
    corrections, lost = _corrections(earlier, result, warp) if earlier.corrections else ([], 0)
    return Transfer(corrections, strokes, lost + len(earlier.strokes) - len(strokes))


def motion_onto(result: Result, reference: str) -> np.ndarray | None:
    """(2, 3): from the pixel grid of an earlier reference frame, by its name, to a result's own.

    None if that is the same grid, or the result lacks the frame.
    """
    names = result.frame_names
    if reference not in names or reference == names[result.reference_frame]:
        return None
    return cv2.invertAffineTransform(result.warps[names.index(reference)])


def _corrections(earlier: Result, result: Result, warp: np.ndarray) -> tuple[list[Correction], int]:
    assert earlier.original
    old, new = Relabelling(earlier.original.segments), Relabelling(result.segments)
    old_places, new_places = _same_places(old.labels.shape, warp, GRID_SIDE)

    def matching_labels(*labels: int) -> list[int]:
        """The new labels that lie mostly within the old ones, the largest first."""
        found = new.labels[new_places]
        areas = np.bincount(found)
        within = np.bincount(found[np.isin(old.labels[old_places], labels)], minlength=len(areas))
        return sorted(np.flatnonzero(2 * within > areas).tolist(), key=lambda one: -within[one])

    corrections: list[Correction] = []
    lost = 0
    for correction in earlier.corrections:
        labels = matching_labels(*old.apply(correction))
        counterparts: Sequence[Correction]
        match correction:
            case Split(stroke):
                counterparts = [Split(_moved(stroke, warp))]
            case Join():
                counterparts = [Join(tuple(sorted(labels)))] if len(labels) > 1 else []
            case Rename(_, name):
                counterparts = [Rename(label, name) for label in labels[:1]]
            case Hide(_, hidden):
                counterparts = [Hide(label, hidden) for label in labels]
        try:
            for counterpart in counterparts:
                new.apply(counterpart)
            corrections += counterparts
            lost += not (labels or counterparts)
        except InputError:  # the stroke parts nothing: in vain, unless the parts are apart already
            lost += len(labels) < 2
    return corrections, lost


def _likeness(earlier: np.ndarray, picture: np.ndarray, warp: np.ndarray) -> float:
    small = [to_display(fit_within(image, 100)).mean(2) for image in (earlier, picture)]
    scale = small[0].shape[1] / earlier.shape[1]
    places = _same_places(small[0].shape, warp * (1, 1, scale), 100)
    one, other = (image[at] - image[at].mean() for image, at in zip(small, places, strict=True))
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))


def _same_places(
    shape: tuple[int, ...], warp: np.ndarray, side: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rows and columns of a grid over the earlier result, and of the same places in the new."""
    stride = -(-max(shape) // side)
    row, column = np.mgrid[: shape[0] : stride, : shape[1] : stride].reshape(2, -1)
    x, y = np.rint(warp @ [column, row, np.ones_like(row)]).astype(int)
    inside = (y >= 0) & (y < shape[0]) & (x >= 0) & (x < shape[1])
    return [(row[inside], column[inside]), (y[inside], x[inside])]


def _moved(points: Sequence[Vertex], warp: np.ndarray) -> tuple[Vertex, ...]:
    moved = (warp @ (column, row, 1) for column, row in points)
    return tuple((round(float(x), 2), round(float(y), 2)) for x, y in moved)
