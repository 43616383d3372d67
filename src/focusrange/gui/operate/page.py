"""The operator's page: which part this is, Scan, and its verdict, beside the lot so far."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PyQt5.QtWidgets import QLayout, QLineEdit, QWidget

from focusrange.api.measure import load_recipe
from focusrange.errors import InputError
from focusrange.gui.explore.documents import Document
from focusrange.gui.live.camera_view import CameraView
from focusrange.gui.live.scanner import Scanner
from focusrange.gui.live.scanning import ScanJob
from focusrange.gui.live.station import Station
from focusrange.gui.operate.lot import Lot
from focusrange.gui.operate.lot_view import LotListing, LotView
from focusrange.gui.widgets.activity import Activity
from focusrange.gui.widgets.choices import Choice
from focusrange.gui.widgets.memory import operator_name, recall, remember
from focusrange.gui.widgets.parts import (
    FormSection,
    button,
    column,
    label,
    large,
    row,
    say,
    sidebar,
)
from focusrange.gui.widgets.verdict import VerdictLabel
from focusrange.gui.widgets.workers import Worker
from focusrange.io.recipes.applying import sample_name
from focusrange.io.reports.numbers import limits_text, reading_text
from focusrange.io.reports.record_blocks import revised_text
from focusrange.processing.inspection.readings import Inspection
from focusrange.processing.inspection.recipe import Recipe
from focusrange.processing.result import Result

MOST_FINDINGS = 4
UNRECORDED = "This verdict could not be stored. Resume, to put it on record."


class OperatePage(QWidget):
    def __init__(
        self, station: Station, scanner: Scanner, job: Callable[[dict[str, Any]], ScanJob]
    ) -> None:
        """`job` gives a scan as it was set up on Live, with these options in place of its own."""
        super().__init__()
        self._station, self._scanner, self._job = station, scanner, job
        self._recipe = Recipe()
        self._lot: Lot | None = None
        self._unrecorded = False
        self.worker = Worker("lot")
        self.view = CameraView(station)
        self.lot = LotView(self.view)
        self.setLayout(row(self.lot, sidebar(*self._sections(), foot=self._foot()), spacing=0))

        self.operator.textEdited.connect(partial(remember, "scan/operator"))
        self.lot_name.editingFinished.connect(self._open_lot)
        self.objective.activated.connect(
            lambda: station.use_objective(self.objective.currentData())
        )
        self.serial.textEdited.connect(self._clear_verdict)
        self.serial.returnPressed.connect(self.scan.setFocus)  # a barcode reader starts no motor
        station.changed.connect(self._refresh)
        scanner.changed.connect(self._refresh)
        scanner.began.connect(self._clear_verdict)
        scanner.judged.connect(self._show_verdict)
        scanner.broke_off.connect(self._tell_if_unrecorded)

    def begin(self) -> None:
        """Raises InputError unless the rig has a recipe that gives verdicts."""
        station = self._station
        self._read_recipe()
        self.operator.setText(operator_name())
        self.lot_name.setText(recall(station.key("lot")))
        objectives = station.settings.objectives if station.settings else ()
        self.objective.offer({"Choose…": None} | {one.name: one.name for one in objectives})
        self._objective_line.setVisible(bool(objectives) and not station.objective)
        self._lot = None
        self._open_lot()
        self._clear_verdict()
        self._refresh()

    def start(self) -> None:
        serial = self.serial.text().strip()
        if not serial:
            self.serial.setFocus()
            raise InputError("Type the part's serial number first.")
        self._read_recipe()
        self._open_lot()
        lot = self.lot_name.text().strip()
        notes = {"sample": serial, "operator": operator_name(), "notes": lot and f"Lot {lot}"}
        self._scanner.start(self._job(notes))

    def show_scan(self, _: Document) -> None:
        """Once its files are written, the part is on record and the next one may come."""
        self._unrecorded = False
        self.serial.clear()
        self._refresh()
        self.serial.setFocus()
        if self._lot:
            self._read_lot(self._lot)

    def _show_verdict(self, result: Result, folder: Path) -> None:
        """From here on the part counts in its lot, even if its files should fail."""
        if self.isHidden():  # the scan is Live's
            return
        inspection, self._unrecorded = result.inspection, True
        self.verdict.display(inspection)
        say(self.part, sample_name(result.notes, folder))
        say(self.findings, _findings(inspection) if inspection else "")
        if self._lot:
            self._lot.add(folder)

    def _tell_if_unrecorded(self) -> None:
        if self._unrecorded and self._lot:
            say(self.findings, f"{self.findings.text()}\n{UNRECORDED}".strip())
            self._read_lot(self._lot)

    def _sections(self) -> list[FormSection]:
        self.recipe_name, self.drawing = label("", "figure", True), label("", "muted", True)
        recipe, part = FormSection("Recipe"), FormSection("Part")
        recipe.add_whole(self.recipe_name)
        recipe.add_whole(self.drawing)
        self.operator = QLineEdit(toolTip="Named in each record")
        self.lot_name = QLineEdit(toolTip="Another name starts another table and trend")
        self.objective = Choice("The objective that is in place. It sets the scale")
        self.serial = QLineEdit(placeholderText="Serial number")
        self.serial.setProperty("large", True)
        part.add("Operator", self.operator)
        part.add("Lot", self.lot_name)
        self._objective_line = part.add("Objective", self.objective)
        part.add_whole(self.serial)
        self._form = part
        return [recipe, part]

    def _foot(self) -> QLayout:
        station, scanner = self._station, self._scanner
        self.part, self.findings = label("", "title", True), label("", "warning", True)
        self.verdict = VerdictLabel("The verdict shows here")
        self.verdict.setFixedHeight(96)
        self.link = button("Connect", "Open the rig's devices", station.connect_rig)
        self.scan = large(button("Scan", "Measure and judge this part (F5)", self.start, "primary"))
        tip = "Focus slowly through the part by hand, then press this"
        self.finish = large(button("Finish", tip, scanner.by_hand_done.set, "primary"))
        self.stop = large(button("Stop", "Stop the motor (Esc)", scanner.stop, "danger"))
        buttons = row(self.scan, self.finish, self.stop)
        for index, share in enumerate((2, 2, 1)):
            buttons.setStretch(index, share)
        progress = Activity(station.worker)
        return column(
            progress, self.link, self.part, self.findings, self.verdict, buttons, spacing=8
        )

    def _read_recipe(self) -> None:
        """Before each scan too, so that the page names what the file holds now."""
        path = self._station.recipe
        if not (self._station.settings and path):
            raise InputError("Operator mode needs a rig and its recipe. Choose them on Live.")
        recipe = load_recipe(path)
        if not any(mark.limits for mark in recipe.measure):
            raise InputError(f"{path.name} gives no verdict. Give its marks limits.")
        self._recipe = recipe
        self.recipe_name.setText(revised_text(recipe.name or path.stem, recipe.revision))
        drawing = revised_text(recipe.drawing, recipe.drawing_revision)
        say(self.drawing, drawing and f"Drawing {drawing}")

    def _open_lot(self) -> None:
        recipe, name = self._station.recipe, self.lot_name.text().strip()
        if recipe and self._lot != (lot := Lot(recipe, name)):
            remember(self._station.key("lot"), name)
            self._lot = lot
            self._read_lot(lot)

    def _read_lot(self, lot: Lot) -> None:
        marks = [*self._recipe.measure]

        def show(listing: LotListing) -> None:
            if lot == self._lot:
                self.lot.display(listing)

        self.worker.run("Reading", lambda _: LotListing.of(lot.parts(), marks), show)

    def _clear_verdict(self) -> None:
        """The last part's must not stand for the next."""
        self._unrecorded = False
        self.verdict.display(None)
        for words in (self.part, self.findings):
            say(words, "")

    def _refresh(self) -> None:
        station, scanner = self._station, self._scanner
        running = scanner.active or station.busy
        by_hand = bool(scanner.scanning and station.settings and station.settings.by_hand)
        self._form.setEnabled(not scanner.active)
        self.link.setVisible(not (station.connected or running))
        self.scan.setEnabled(not running)
        self.scan.setHidden(by_hand)
        self.finish.setVisible(by_hand)
        self.stop.setEnabled(running)


def _findings(inspection: Inspection) -> str:
    """What kept the part from passing. An unsure value says why."""
    lines = [
        f"{one.name}: {reading_text(one)}, for {limits_text(one)}. "
        + one.note * (one.verdict == "unsure")
        for one in inspection.readings
        if one.mark.limits and one.verdict != "pass"
    ]
    more = [f"And {len(lines) - MOST_FINDINGS} more."] * (len(lines) > MOST_FINDINGS)
    return inspection.refusal or "\n".join(lines[:MOST_FINDINGS] + more)
