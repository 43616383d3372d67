"""All that an operator has added to a result, and how it is applied."""

from dataclasses import dataclass, replace
from typing import Any

import msgspec

from focusrange.api.edit import correct, retouch
from focusrange.api.measure import inspect, level
from focusrange.errors import InputError
from focusrange.gui.explore.documents import Document, with_marks
from focusrange.io.verdicts.history import numbered
from focusrange.io.verdicts.revision import REPORT_NUMBER
from focusrange.processing.editing.edits import Correction, Stroke
from focusrange.processing.inspection.recipe import AnyMark, Recipe
from focusrange.processing.result import Result


@dataclass(frozen=True)
class Edits:
    marks: Recipe
    corrections: tuple[Correction, ...] = ()
    strokes: tuple[Stroke, ...] = ()
    report_number: str = ""

    @classmethod
    def of(cls, document: Document) -> "Edits":
        result = document.result
        number = result.notes.get(REPORT_NUMBER, "")
        return cls(document.marks, result.corrections, result.strokes, number)

    def history(self) -> list["Edits"]:
        """The steps that lead here, so that Undo reaches what was stored on an earlier day."""
        corrections, strokes = self.corrections, self.strokes
        bare = replace(self, strokes=())
        steps = [replace(bare, corrections=corrections[:n]) for n in range(len(corrections))]
        steps += [replace(self, strokes=strokes[:count]) for count in range(len(strokes))]
        return [*steps, self]


def revised(struct: Any, **changes: Any) -> Any:
    """A mark or a recipe with other fields, or an InputError that says why they do not fit."""
    try:
        return type(struct)(**(msgspec.structs.asdict(struct) | changes))
    except ValueError as error:
        raise InputError(f"{str(error).rstrip('.')}.") from error


def edited(document: Document, edits: Edits) -> Document:
    """Only what has changed is worked out again."""
    result, before, plane = document.result, Edits.of(document), document.plane
    if edits.corrections != before.corrections:
        result = correct(result, edits.corrections)
    if edits.strokes != before.strokes:
        result = retouch(result, edits.strokes, document.stack)
    if edits.marks.level != before.marks.level:
        boxes = edits.marks.level.boxes
        plane = level(result, boxes) if boxes else None
    if result is not document.result and edits.marks.measure:  # readings use segments and picture
        result = with_marks(result, edits.marks)
    elif edits.marks != before.marks:
        result = _with_changed_marks(result, edits.marks)
    if edits.report_number != before.report_number:
        result = numbered(result, edits.report_number)
    return replace(document, result=result, plane=plane)


def _with_changed_marks(result: Result, marks: Recipe) -> Result:
    """On the same plane, the marks that stay as they were keep their readings."""
    earlier = result.inspection
    if not earlier or earlier.refusal or earlier.recipe.level != marks.level:
        return with_marks(result, marks)

    def stays(mark: AnyMark) -> bool:
        return all(one in marks.measure for one in (mark, *earlier.recipe.datums_of(mark)))

    kept = {one.name: one for one in earlier.readings if stays(one.mark)}
    names = {mark.name for mark in marks.measure} - set(kept)
    if not names:
        return with_marks(result, marks)
    for _ in marks.measure:  # a datum may have datums of its own
        held = {name for mark in marks.measure if mark.name in names for name in mark.datum_names}
        if held <= names:
            break
        names |= held
    changed = tuple(mark for mark in marks.measure if mark.name in names)
    fresh = inspect(result, revised(marks, measure=changed))
    readings = tuple(kept.get(mark.name) or fresh[mark.name] for mark in marks.measure)
    return replace(result, inspection=replace(fresh, recipe=marks, readings=readings))
