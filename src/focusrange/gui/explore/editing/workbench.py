"""The open result and what the operator adds to it, with undo. Each edit is saved as it is made."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PyQt5.QtCore import QObject, pyqtSignal

from focusrange.gui.explore.documents import Document, with_work_of
from focusrange.gui.explore.editing.edits import Edits, edited, revised
from focusrange.gui.explore.editing.saving import Draft, Saver
from focusrange.gui.explore.units import Units
from focusrange.gui.widgets.workers import Task, Worker
from focusrange.processing.editing.edits import Correction, Stroke
from focusrange.processing.inspection.readings import Reading
from focusrange.processing.inspection.recipe import AnyMark, Level, Recipe
from focusrange.processing.result import Result

LEVEL = -1
"""Stands for the levelling boxes, where the index of a mark would."""


class Workbench(QObject):
    changed = pyqtSignal()
    """The marks, their readings, or which of them is selected."""
    repainted = pyqtSignal()
    """The maps, the objects or the plane."""

    def __init__(self) -> None:
        super().__init__()
        self.worker, self.saver = Worker("measuring"), Saver()
        self.document: Document | None = None
        self.marks = Recipe()
        """As they are drawn now. During a drag, and just after, the readings lag behind them."""
        self.selected: int | None = None
        self.units = Units()
        self._history, self._at = [Edits(self.marks)], 0
        self.draft: Draft | None = None
        self._reprocessed = False
        self._preview: Task | None = None
        self.saver.filed.connect(self.follow_folder)

    @property
    def result(self) -> Result:
        assert self.document
        return self.document.result

    @property
    def edits(self) -> Edits:
        return self._history[self._at]

    @property
    def mark(self) -> AnyMark | None:
        return None if self.selected in (None, LEVEL) else self.marks.measure[self.selected]

    def reading(self, mark: AnyMark | None) -> Reading | None:
        inspection = self.document and self.document.result.inspection
        return inspection.get(mark.name) if inspection and mark else None

    def open(self, document: Document, reprocessed: bool = False) -> None:
        """A `reprocessed` one takes the place of the last trial, and is saved once it is left."""
        if not reprocessed:
            self.leave()
        self.document, self.marks, self.selected = document, document.marks, None
        self.draft, self._reprocessed = Draft.of(document), reprocessed
        self._history = Edits.of(document).history()
        self._at, self.units = len(self._history) - 1, _units_of(document)
        self.repainted.emit()
        self.changed.emit()

    def carry_over(self, draft: Draft, result: Result, done: Callable[[Document], object]) -> None:
        """Give a new result all the work on a draft, with what is drawn while that is under way.

        If another result has been opened meanwhile, this one is saved instead.
        """
        edits = self.edits

        def hand_on(document: Document) -> None:
            if draft is not self.draft:
                self.saver.note(Draft.of(document))
                self.saver.save()
            elif self.edits is edits:
                done(document)
            else:
                self.carry_over(draft, result, done)

        self.worker.run("Measuring", lambda _: with_work_of(draft.document, result), hand_on)

    def select(self, index: int | None) -> None:
        if index != self.selected:
            self.selected = index
            self.changed.emit()

    def set_marks(self, marks: Recipe, final: bool = True) -> None:
        """In the middle of a drag it is not `final`: it is measured, but neither kept nor saved."""
        if final:
            self._commit(replace(self.edits, marks=marks))
        else:
            self._apply(replace(self.edits, marks=marks), final=False)

    def put_mark(self, index: int, mark: AnyMark | None, final: bool = True) -> None:
        """None removes that mark. An index past the last adds one."""
        measure = list(self.marks.measure)
        if mark and index < len(measure) and (old := measure[index].name) != mark.name:
            measure = [_with_datum_renamed(one, old, mark.name) for one in measure]
        measure[index : index + 1] = [mark] if mark else []
        marks = revised(self.marks, measure=tuple(measure))
        self.selected = index if mark else None
        self.set_marks(marks, final)

    def set_level(self, boxes: tuple[tuple[float, ...], ...], final: bool = True) -> None:
        self.selected = LEVEL
        self.set_marks(revised(self.marks, level=Level(boxes)), final)

    def delete_selected(self) -> None:
        if self.selected == LEVEL:
            self.set_level(())
        elif self.selected is not None:
            self.put_mark(self.selected, None)

    def correct(self, correction: Correction) -> None:
        self._commit(replace(self.edits, corrections=(*self.edits.corrections, correction)))

    def paint(self, stroke: Stroke) -> None:
        self._commit(replace(self.edits, strokes=(*self.edits.strokes, stroke)))

    def remove_stroke(self, index: int) -> None:
        strokes = self.edits.strokes
        self._commit(replace(self.edits, strokes=strokes[:index] + strokes[index + 1 :]))

    def number_report(self, number: str) -> None:
        self._commit(replace(self.edits, report_number=number))

    def can_undo(self) -> bool:
        return self._at > 0

    def can_redo(self) -> bool:
        return self._at < len(self._history) - 1

    def undo(self) -> None:
        if self.can_undo():
            self._at -= 1
            self._apply(self.edits)

    def redo(self) -> None:
        if self.can_redo():
            self._at += 1
            self._apply(self.edits)

    def when_saved(self, then: Callable[[Path], object]) -> None:
        """Once the result's folder holds every edit. A result that has no folder gets one."""
        draft = self.draft
        assert draft
        if draft.folder is None:
            self.saver.note(draft)

        def saved(_: None) -> object:
            return draft.folder and then(draft.folder)

        self.worker.caught_up(lambda: self.saver.save(saved))

    def follow_folder(self) -> None:
        if self.document and self.draft and self.document.stored != self.draft.folder:
            self.document = replace(self.document, stored=self.draft.folder)

    def leave(self) -> Callable[[], None]:
        """Save all. The function that is returned waits for that, on any thread, or raises."""
        if self.draft and self.draft.folder is None and self._reprocessed:
            self.saver.note(self.draft)
            self._reprocessed = False
        worked_out = self.worker.caught_up(self.saver.save)

        def wait() -> None:
            worked_out.wait()
            self.saver.flush()

        return wait

    def close(self) -> None:
        self.worker.close()
        self.saver.worker.close()

    def _commit(self, edits: Edits) -> None:
        if edits != self.edits:
            self._history[self._at + 1 :] = [edits]
            self._at += 1
        self._apply(edits)

    def _apply(self, edits: Edits, final: bool = True) -> None:
        assert self.document and self.draft
        document, draft, self.marks = self.document, self.draft, edits.marks
        choices = [*range(len(self.marks.measure)), *[LEVEL] * bool(self.marks.level.boxes)]
        self.selected = self.selected if self.selected in choices else None

        def work(_: Task) -> Document:
            outcome = edited(document, edits)
            if final and edits != Edits.of(draft.document):
                draft.document = outcome
                self.saver.note(draft)
            return outcome

        if self._preview:
            self._preview.cancel.set()
        adopt, refuse = partial(self._adopt, draft), partial(self._refuse, edits, final)
        task = self.worker.run("Measuring", work, adopt, refuse, cancellable=False)
        self._preview = None if final else task
        self.changed.emit()

    def _adopt(self, draft: Draft, outcome: Document) -> None:
        self.saver.save()
        if draft is not self.draft or self.document is None:
            return
        before, self.document = self.document, replace(outcome, stored=draft.folder)
        self.units = _units_of(outcome)
        if (
            replace(Edits.of(before), marks=outcome.marks) != Edits.of(outcome)
            or before.marks.level != outcome.marks.level
            or _maps_of(before) != _maps_of(outcome)
        ):
            self.repainted.emit()
        self.changed.emit()

    def _refuse(self, edits: Edits, final: bool, error: Exception) -> None:
        """The edit is taken back, with any that were built on it meanwhile."""
        index = next((n for n, one in enumerate(self._history) if one is edits), 0)
        if index:
            del self._history[index:]
            self._at = min(self._at, index - 1)
            self._apply(self.edits)
        if final:
            self.worker.failed.emit(error)


def _with_datum_renamed(mark: AnyMark, old: str, new: str) -> AnyMark:
    names = tuple(new if name == old else name for name in mark.datum_names)
    return revised(mark, datums=names) if names != mark.datum_names else mark


def _units_of(document: Document) -> Units:
    inspection = document.result.inspection
    return Units.of_readings(inspection.readings if inspection else ())


def _maps_of(document: Document) -> list[tuple[str, int]]:
    readings = document.result.inspection.readings if document.result.inspection else ()
    return [(one.name, id(one.deviations)) for one in readings if one.deviations is not None]
