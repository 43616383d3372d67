"""An operator's corrections to the segments: joining, splitting, naming and hiding.

A list that has only grown goes on from the result as it is. Any other is replayed on the segments
that processing found, so a shorter one undoes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import msgspec
import numpy as np

from focusrange.errors import InputError
from focusrange.processing.editing.edits import Correction, Hide, Join, Rename, Split
from focusrange.processing.imaging.labels import Slices, bounding_boxes
from focusrange.processing.objects.large_maps import describe_any_size
from focusrange.processing.result import Original, Result, Segment, SegmentKind

CRUMB_SHARE = 0.05
"""Where a stroke wavers along an outline, it cuts off crumbs. Those under this share of the main
piece that it cuts off stay where they were."""
REACH = 0.1
"""A stroke that parts nothing is lengthened at each end by this share of its length."""


class Relabelling:
    """A label map that takes one correction after another."""

    def __init__(self, labels: np.ndarray, retired: Iterable[int] = ()) -> None:
        """`retired` labels were joined to others, and are not given out again."""
        self.labels, self.boxes = labels.copy(), bounding_boxes(labels)
        self.changed: set[int] = set()
        self._next_label = max([*self.boxes, *retired]) + 1

    def apply(self, correction: Correction) -> list[int]:
        """Returns the labels that it acted on. The first is the one that stays."""
        if isinstance(correction, Split):
            labels = self._split(np.array(correction.stroke, float).reshape(-1, 2)[:, ::-1])
        elif isinstance(correction, Join):
            labels = self._join(sorted(set(correction.labels)))
        else:
            return [correction.label]
        self.changed.update(labels)
        return labels

    def _join(self, labels: list[int]) -> list[int]:
        if len(labels) < 2:
            raise InputError("Joining takes two segments or more. Choose another.")
        for label in labels:
            _require(label, self.boxes)
        boxes = [self.boxes.pop(label) for label in labels]
        for label, box in zip(labels[1:], boxes[1:], strict=True):
            self.labels[box][self.labels[box] == label] = labels[0]
        rows, columns = (
            slice(min(span.start for span in spans), max(span.stop for span in spans))
            for spans in zip(*boxes, strict=True)
        )
        self.boxes[labels[0]] = rows, columns
        return labels

    def _split(self, stroke: np.ndarray) -> list[int]:
        """Of the segments that the stroke parts, the one that it runs over longest is split.

        `stroke` is (points, 2), here as rows and columns.
        """
        if len(stroke) < 2 or not (np.abs(stroke) < 1e6).all():
            raise InputError("A stroke takes two points or more, each a column and a row.")
        for line in (stroke, _lengthened(stroke)):
            for label in self._under(line):
                if pieces := self._pieces(label, line):
                    new = [self._relabel(label, piece) for piece in pieces]
                    self.boxes[label] = _around(
                        self.labels[self.boxes[label]] == label, self.boxes[label]
                    )
                    return [label, *new]
        raise InputError("That stroke parts no segment. Draw it right across one, or in a loop.")

    def _under(self, line: np.ndarray) -> list[int]:
        distance = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(line, axis=0).T))])
        steps = np.arange(0, distance[-1] + 1)
        row, column = (np.rint(np.interp(steps, distance, axis)).astype(int) for axis in line.T)
        height, width = self.labels.shape
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        labels, counts = np.unique(self.labels[row[inside], column[inside]], return_counts=True)
        return labels[np.argsort(-counts, kind="stable")].tolist()

    def _pieces(self, label: int, line: np.ndarray) -> list[np.ndarray]:
        """The masks, within the label's box, of what the line cuts off its larger remainder."""
        rows, columns = box = self.boxes[label]
        whole = (self.labels[box] == label).view(np.uint8)
        points = np.rint(line[:, ::-1] - (columns.start, rows.start)).astype(np.int32)
        cut = cv2.polylines(whole.copy(), [points], False, 0)
        count, pieces, stats, _ = cv2.connectedComponentsWithStats(cut, connectivity=4)
        if count <= 2:  # the first is all that lies outside
            return []
        # A segment may be in several parts already, of which only the cut ones count.
        parts = cv2.connectedComponents(whole, connectivity=4)[1]
        largest_first = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")
        seen, cut_off = set(), []
        for piece in largest_first.tolist():
            top = stats[piece, cv2.CC_STAT_TOP]
            part = parts[top, np.argmax(pieces[top] == piece)]
            if part in seen:
                cut_off.append(piece)
            seen.add(part)
        areas = stats[:, cv2.CC_STAT_AREA]
        least = max(4, CRUMB_SHARE * areas[cut_off[0]]) if cut_off else 0
        return [pieces == piece for piece in cut_off if areas[piece] >= least]

    def _relabel(self, parent: int, piece: np.ndarray) -> int:
        label, self._next_label = self._next_label, self._next_label + 1
        if label > np.iinfo(self.labels.dtype).max:
            self.labels = self.labels.astype(np.uint32)
        self.labels[self.boxes[parent]][piece] = label
        self.boxes[label] = _around(piece, self.boxes[parent])
        return label


def _around(mask: np.ndarray, box: Slices) -> Slices:
    """The box of a mask that fills another box."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    top, left = top + box[0].start, left + box[1].start
    return np.s_[top : top + height, left : left + width]


def corrected(result: Result, corrections: Sequence[Correction]) -> Result:
    """The result with these corrections in place of those that it had."""
    original = result.original or Original(result.segments, result.objects, result.all_in_focus)
    corrections = tuple(corrections)
    segments, objects, done = result.segments, result.objects, result.corrections
    if corrections[: len(done)] != done:
        segments, objects, done = original.segments, original.objects, ()
    new = corrections[len(done) :]
    if any(isinstance(one, Join | Split) for one in new):
        joined = (label for one in done if isinstance(one, Join) for label in one.labels)
        segments, objects = _reshaped(result, Relabelling(segments, joined), objects, new)
    else:
        objects = _annotated(objects, new)
    return replace(
        result,
        segments=segments,
        objects=objects,
        corrections=corrections,
        original=original if corrections or result.strokes else None,
    )


def _reshaped(
    result: Result,
    relabelling: Relabelling,
    objects: list[Segment],
    corrections: Sequence[Correction],
) -> tuple[np.ndarray, list[Segment]]:
    table = {segment.label: segment for segment in objects}
    for correction in corrections:
        if isinstance(correction, Rename | Hide):
            table = {one.label: one for one in _annotated([*table.values()], [correction])}
            continue
        kept, *others = relabelling.apply(correction)
        if isinstance(correction, Join):
            joined = [table[kept], *map(table.pop, others)]
            table[kept] = msgspec.structs.replace(
                table[kept],
                kind=max(joined, key=lambda one: one.area_px).kind,
                area_px=sum(one.area_px for one in joined),
                name=next((one.name for one in joined if one.name), ""),
                hidden=all(one.hidden for one in joined),
            )
        else:
            for label in others:
                area = int(np.count_nonzero(relabelling.labels[relabelling.boxes[label]] == label))
                table[label] = msgspec.structs.replace(
                    table[kept], label=label, name="", kind="object", area_px=area
                )
                table[kept] = msgspec.structs.replace(
                    table[kept], area_px=table[kept].area_px - area
                )
    changed = relabelling.changed
    # What stands on a changed support has a new height too.
    anew = {label for label, one in table.items() if label in changed or one.support in changed}
    kinds: dict[int, SegmentKind] = {
        label: one.kind for label, one in table.items() if one.kind == "support"
    }
    for fresh in describe_any_size(
        relabelling.labels,
        result.range_class,
        result.confidence,
        result.uncertainty,
        result.geometry,
        result.resolution_px,
        kinds=kinds,
        only=anew,
        warps=result.warps,
    ):
        stale = table[fresh.label]
        table[fresh.label] = msgspec.structs.replace(fresh, name=stale.name, hidden=stale.hidden)
    return relabelling.labels, [table[label] for label in sorted(table)]


def _annotated(objects: list[Segment], corrections: Sequence[Correction]) -> list[Segment]:
    table = {segment.label: segment for segment in objects}
    for one in corrections:
        assert isinstance(one, Rename | Hide)
        _require(one.label, table)
        change = {"name": one.name} if isinstance(one, Rename) else {"hidden": one.hidden}
        table[one.label] = msgspec.structs.replace(table[one.label], **change)
    return [*table.values()]


def _require(label: int, labels: dict[int, Slices] | dict[int, Segment]) -> None:
    if label not in labels:
        raise InputError(f"There is no segment {label}. Take a label from the table of objects.")


def _lengthened(stroke: np.ndarray) -> np.ndarray:
    """A hand stops a little short of an outline, or of the start of its loop."""
    distance = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(stroke, axis=0).T))])
    reach = REACH * distance[-1]
    if np.hypot(*(stroke[0] - stroke[-1])) < 2 * reach:
        return np.vstack([stroke, stroke[0]])
    near_ends = np.array(
        [np.interp([reach, distance[-1] - reach], distance, a) for a in stroke.T]
    ).T
    return np.vstack([2 * stroke[0] - near_ends[0], stroke, 2 * stroke[-1] - near_ends[1]])
