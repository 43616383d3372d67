"""The wizard's second step for a microscope: one standard after another, and what they found."""

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QHeaderView, QWidget

from focusrange.calibration.instrument.advice import kind_of
from focusrange.calibration.instrument.findings import Standard
from focusrange.calibration.instrument.listing import certificate_in
from focusrange.calibration.report.wording import summary
from focusrange.gui.calibrate.guide import StandardsGuide
from focusrange.gui.live.station import Station
from focusrange.gui.widgets.banner import Banner
from focusrange.gui.widgets.choices import Choice
from focusrange.gui.widgets.number import Number
from focusrange.gui.widgets.parts import FormSection, button, column, label, say
from focusrange.gui.widgets.table import TextTable

STANDARDS = {"Flat": "flat", "Grid": "grid", "Step": "step"}


class StandardFields(FormSection):
    """Which standard lies under the objective, and what its certificate says."""

    def __init__(self, blank: str) -> None:
        super().__init__("")
        self.kind = Choice("What lies under the objective", STANDARDS)
        tip, limits = "The certificate's pitch or height, in µm or with a unit", (0, 1e6)
        self.size_um = Number("The certified length", tip, limits, "µm", blank=blank)
        self.plus_minus_um = Number("Its ±", "The certificate's, at 95%", limits, "µm", blank=blank)
        self.add("Standard", self.kind)
        self._lines = self.add("Certified", self.size_um), self.add("±", self.plus_minus_um)
        self.kind.currentIndexChanged.connect(self._clear)
        self._clear()

    def display(self, kind: Standard, *certified_mm: float | None) -> None:
        self.kind.choose(kind)
        self._clear()
        for field, mm in zip((self.size_um, self.plus_minus_um), certified_mm, strict=False):
            field.set_value(mm and float(f"{1000 * mm:.12g}"))

    def entered(self) -> tuple[Standard, float | None, float | None]:
        """The lengths are in mm."""
        typed = self.size_um.entered(), self.plus_minus_um.entered()
        size_mm, plus_minus_mm = (um and um / 1000 for um in typed)
        return self.kind.currentData(), size_mm, plus_minus_mm

    def _clear(self) -> None:
        """One standard's certificate must not pass for another's."""
        for field, line in zip((self.size_um, self.plus_minus_um), self._lines, strict=True):
            field.set_value(None)
            line.setVisible(self.kind.currentData() != "flat")


class NamedTexts(TextTable):
    def __init__(self, *headings: str) -> None:
        super().__init__()
        self._headings = headings
        self.setWordWrap(True)
        self.setSelectionMode(TextTable.SingleSelection)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignLeft)
        self.horizontalHeader().sectionResized.connect(self.resizeRowsToContents)
        self.display([])

    @property
    def picked(self) -> int | None:
        return next((index.row() for index in self.selectionModel().selectedRows()), None)

    def display(self, rows: list[tuple[str, str]]) -> None:
        self.fill(self._headings, rows)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeToContents)
        self.resizeRowsToContents()


class StandardsStep(QWidget):
    def __init__(self, station: Station, guide: StandardsGuide, banner: Banner) -> None:
        super().__init__()
        self._station, self._guide, self._banner = station, guide, banner
        self.taken = NamedTexts("Standard", "What it showed")
        self.found = NamedTexts("Instrument", "What the standards found")
        """The page lays these two out, beside the live picture."""
        self.advice, self.doubts = label(wrap=True), label(role="warning", wrap=True)
        self.how = label("The simulator places it.", "muted")
        self.fields = StandardFields("µm, or with a unit")
        self.take = button("Measure", "Sweep around the present focus", self._take, "primary")
        self.skip = button("Skip", "What it would measure keeps its allowance", guide.skip)
        self.take_all = button("All", "Measure every remaining standard", guide.take_the_rest)
        upcoming = FormSection("Next standard")
        for part in self.advice, self.how, self.fields:
            upcoming.add_whole(part)
        upcoming.add("", self.take, self.skip, self.take_all)
        upcoming.add_whole(self.doubts)

        self.redo = button("Redo", "Sweep it again", lambda: self._take(self.taken.picked))
        self.drop = button("Drop", "Remove it", lambda: guide.drop(self.taken.picked or 0))
        self._picked = FormSection("Standard picked in the table")
        self._picked.add("", self.redo, self.drop)
        self.setLayout(column(upcoming, self._picked))
        guide.changed.connect(self._refresh)
        self.taken.selectionModel().selectionChanged.connect(self._pick)

    def _take(self, redo: int | None = None) -> None:
        entered = self.fields.entered()
        self._banner.hide()
        self._guide.take(*entered, redo)

    def _pick(self) -> None:
        calibration, index = self._guide.calibration, self.taken.picked
        self._picked.setEnabled(index is not None)
        if calibration and calibration.instrument and index is not None:
            kind = kind_of(calibration.instrument.findings[index])
            self.fields.display(kind, *certificate_in(calibration.instrument, kind) or ())

    def _refresh(self) -> None:
        guide, settings = self._guide, self._station.settings
        advice, calibration = guide.advice, guide.calibration
        measured = calibration if calibration and calibration.instrument else None
        parts = [line.partition(": ") for line in guide.lines] if measured else []
        self.taken.display([(name, text) for name, _, text in parts])
        self.found.display(summary(measured) if measured else [])
        say(self.doubts, "\n\n".join(measured.warnings if measured else []))
        self.advice.setText(advice.text)
        self.fields.display(advice.standard or "flat", advice.size_mm, advice.plus_minus_mm)
        self.skip.setEnabled(advice.standard is not None)
        for part in self.how, self.take_all:
            part.setVisible(
                bool(advice.standard and settings and settings.camera.kind == "simulator")
            )
        self._picked.setEnabled(False)
