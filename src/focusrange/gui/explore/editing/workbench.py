"""The open result and what the operator adds to it, with undo. Each edit is saved as it is made."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from PyQt5.QtCore import QObject, pyqtSignal

from focusrange.gui.explore.documents import Document
from focusrange.gui.explore.editing.edits import Edits, edited, revised, store
from focusrange.gui.widgets.memory import claim_folder, scans_folder
from focusrange.gui.widgets.workers import Task, Worker
from focusrange.processing.edits import Correction, Stroke
from focusrange.processing.inspection import Reading
from focusrange.processing.recipe import AnyMark, Level, Recipe
from focusrange.processing.result import Result

LEVEL = -1
"""Stands for the levelling boxes, where the index of a mark would."""


class Workbench(QObject):
    changed = pyqtSignal()
    """The marks, their readings, or which of them is selected."""
    repainted = pyqtSignal()
    """The maps, the objects or the plane."""
    filed = pyqtSignal(Path)
    """A result that had no folder has been given one."""

    def __init__(self) -> None:
        super().__init__()
        self.worker, self.saver = Worker("measuring"), Worker("saving")
        self.document: Document | None = None
        self.marks = Recipe()
        """As they are drawn now. During a drag, and just after, the readings lag behind them."""
        self.selected: int | None = None
        self._history, self._at = [Edits(self.marks)], 0
        self._opened = 0
        """Counts the results that were opened, so that a late reading finds its own."""
        self._preview: Task | None = None
        self._unsaved: dict[Path, Document] = {}
        self._storing = Lock()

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

    def open(self, document: Document) -> None:
        self.document, self.marks, self.selected = document, document.marks, None
        self._history, self._at = [Edits.of(document)], 0
        self._opened += 1
        self.repainted.emit()
        self.changed.emit()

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
        assert self.document
        if self.document.stored is None:
            self._apply(self.edits)
        folder = self.document.stored
        assert folder
        self.worker.run("Waiting", lambda _: None, lambda _: self._save(lambda _: then(folder)))

    def exported(self, document: Document, folder: Path) -> None:
        """A result that had no folder lives where it was exported."""
        if document is self.document and document.stored is None:
            self.document = replace(document, stored=folder)

    def wait_until_saved(self) -> None:
        """From another worker's thread."""
        self._store_unsaved()

    def close(self) -> None:
        """Return once every edit is saved."""
        self.worker.close()
        self._save()
        self.saver.close()

    def _commit(self, edits: Edits) -> None:
        if edits != self.edits:
            self._history[self._at + 1 :] = [edits]
            self._at += 1
        self._apply(edits)

    def _apply(self, edits: Edits, final: bool = True) -> None:
        assert self.document
        if final and self.document.stored is None:
            folder = claim_folder(scans_folder(), self.document.title)
            self.document = replace(self.document, stored=folder)
            self.filed.emit(folder)
        document, self.marks = self.document, edits.marks
        choices = [*range(len(self.marks.measure)), *[LEVEL] * bool(self.marks.level.boxes)]
        self.selected = self.selected if self.selected in choices else None

        def work(_: Task) -> Document:
            outcome = edited(document, edits)
            if final and document.stored:
                self._unsaved[document.stored] = outcome
            return outcome

        if self._preview:
            self._preview.cancel.set()
        adopt, refuse = partial(self._adopt, self._opened), partial(self._refuse, edits, final)
        task = self.worker.run("Measuring", work, adopt, refuse, cancellable=False)
        self._preview = None if final else task
        self.changed.emit()

    def _adopt(self, opened: int, outcome: Document) -> None:
        if self._unsaved:
            self._save()
        if opened != self._opened or self.document is None:
            return
        before, self.document = self.document, replace(outcome, stored=self.document.stored)
        if replace(Edits.of(before), marks=outcome.marks) != Edits.of(outcome) or (
            before.marks.level != outcome.marks.level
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

    def _save(self, done: Callable[[Any], object] | None = None) -> None:
        self.saver.run("Saving", lambda _: self._store_unsaved(), done, cancellable=False)

    def _store_unsaved(self) -> None:
        """Of several edits in quick succession, only the last is written."""
        with self._storing:
            for folder in list(self._unsaved):
                store(self._unsaved.pop(folder), folder)
