"""A result: linked views over a table and a plot, beside its figures and its settings."""

from pathlib import Path

from PyQt5.QtCore import QByteArray, Qt, pyqtSignal
from PyQt5.QtWidgets import QShortcut, QSplitter, QWidget

from focusrange.api import measure
from focusrange.errors import InputError
from focusrange.gui.explore.curves import Curves
from focusrange.gui.explore.documents import Document, processed
from focusrange.gui.explore.export import ExportDialog
from focusrange.gui.explore.layers import layers_of
from focusrange.gui.explore.marks import Marks, Tool
from focusrange.gui.explore.objects import ObjectTable
from focusrange.gui.explore.options import OptionsPanel
from focusrange.gui.explore.overlay import MarksOverlay
from focusrange.gui.explore.panes import Panes
from focusrange.gui.explore.readout import MeasurementsPanel, PointPanel
from focusrange.gui.explore.tool_bar import ToolBar
from focusrange.gui.widgets.banner import Banner
from focusrange.gui.widgets.memory import ask_to_save, open_outside, recall, remember
from focusrange.gui.widgets.parts import Section, button, column, label, row, say, sidebar
from focusrange.gui.widgets.workers import Task, Worker
from focusrange.io.results.record import Inputs
from focusrange.io.results.store import write_result
from focusrange.processing.measuring import Pixel

CONTENTS = "The maps as TIFF, the objects as CSV, a point cloud, and a report that opens offline."


class ResultPage(QWidget):
    reprocessed = pyqtSignal(Document)

    def __init__(self, worker: Worker, painter: Worker, banner: Banner) -> None:
        super().__init__()
        self._worker, self._painter, self._banner = worker, painter, banner
        self.document: Document | None = None
        self.marks = Marks()
        self.panes = Panes("result", ["All in focus", "Depth", "Segments", "Confidence"], painter)
        self.panes.overlay = self._overlay = MarksOverlay(self.marks)
        self.table, self.curves = ObjectTable(), Curves(self.marks)
        self.tools = ToolBar(self.marks, self.panes)
        self.point = PointPanel(self.marks)
        self.measurements = MeasurementsPanel(self.marks, self._save_profile)
        self.options = OptionsPanel(self.reprocess)
        self._notices, self.warnings = Section("Warnings"), label(role="warning", wrap=True)
        self._notices.add_whole(self.warnings)
        self.report = button("Open report", "In the browser", self._open_report)
        self.export = button("Export…", "Save this result (Ctrl+E)", self.ask_to_export, "primary")

        below = self._splitter("below", Qt.Horizontal, {self.table: 620, self.curves: 470})
        body = self._splitter("body", Qt.Vertical, {self.panes: 430, below: 200})
        fold = button("Table", "Show or hide the table and the plot (T)", lambda: None, "flat")
        fold.setCheckable(True)
        fold.setChecked(True)
        fold.setShortcut("T")
        fold.toggled.connect(below.setVisible)
        fold.toggled.connect(lambda shown: remember("result/table", shown))
        fold.setChecked(recall("result/table", True))
        self.panes.controls.layout().insertWidget(0, fold)
        sections = self.point, self.measurements, self._notices, self.options
        side = sidebar(*sections, foot=row(self.report, self.export))
        self.setLayout(row(column(self.tools, body), side, spacing=0))

        self.panes.hovered.connect(self._hover)
        self.panes.clicked.connect(self._click)
        self.panes.dragged.connect(self.marks.drag)
        self.table.picked.connect(self._outline)
        self.marks.changed.connect(self.panes.redraw)
        self.marks.levelled.connect(self._level)
        self.marks.refused.connect(lambda error: banner.tell(str(error), "warning"))
        worker.changed.connect(self._refresh)
        QShortcut(Qt.Key_Delete, self, self.marks.clear)

    def display(self, document: Document) -> None:
        self.document, result = document, document.result
        self.marks.start_on(result)
        self.panes.offer(layers_of(document, None), result.geometry.shape)
        self.table.fill(result)
        self.curves.focus.set_filled(False)
        self.options.display(document)
        lost = [] if document.stack else [f"The frames are no longer at {document.source}."]
        say(self.warnings, "\n\n".join(result.warnings + lost))
        self._notices.setVisible(bool(self.warnings.text()))
        self._hover(None)
        self._refresh()

    def reprocess(self) -> None:
        if not (self.document and self.options.reprocess.isEnabled()):
            return
        try:
            source, options = self.document.source, self.options.options()
        except InputError as error:
            self._banner.report(error)
            return
        self._banner.hide()
        self._worker.run(
            "Processing",
            lambda task: processed(source, options, task.progress),
            self.reprocessed.emit,
        )

    def ask_to_export(self) -> ExportDialog:
        assert self.document
        dialog = ExportDialog(self, self.document.source, CONTENTS, self.document.result.geometry)
        dialog.chosen.connect(self._export)
        dialog.open()
        return dialog

    def _export(self, folder: Path, extras: list[str]) -> None:
        document = self.document
        assert document

        def work(task: Task) -> None:
            inputs = Inputs(options=document.scale)
            write_result(document.result, folder, extras, inputs, task.progress)
            document.stored = folder

        self._worker.run(
            "Exporting", work, lambda _: self._banner.announce_saved(folder), cancellable=False
        )

    def _save_profile(self) -> None:
        profile, result = self.marks.profile, self.marks.result
        if profile and result and (path := ask_to_save(self, "Save the profile", "profile.csv")):
            self._worker.run(
                "Exporting",
                lambda _: measure.save_profile(profile, result.geometry, path),
                lambda _: self._banner.tell(f"Saved as {path}"),
                cancellable=False,
            )

    def _open_report(self) -> None:
        if self.document and self.document.stored:
            open_outside(self.document.stored / "report.html")

    def _hover(self, pixel: Pixel | None) -> None:
        point = (
            measure.measure_point(self.document.result, pixel) if self.document and pixel else None
        )
        self.point.display(pixel, point)
        self.curves.show_point(point)

    def _click(self, pixel: Pixel) -> None:
        if self.document and self.marks.tool is Tool.INSPECT:
            self.table.pick(measure.measure_point(self.document.result, pixel).segment)
        self.marks.click(pixel)

    def _outline(self, segment: int | None) -> None:
        self._overlay.outline(segment)
        self.panes.redraw()

    def _level(self) -> None:
        document, plane = self.document, self.marks.plane
        assert document
        result = document.result
        self.panes.offer(layers_of(document, plane), result.geometry.shape)
        if plane is None:
            self.table.fill(result)
            return

        def fill(heights: dict[int, float]) -> None:
            if self.marks.plane is plane:
                self.table.fill(result, heights)

        self.panes.bring_up("Height")
        self._painter.run("Levelling", lambda _: measure.object_heights(result, plane), fill)

    def _refresh(self) -> None:
        document = self.document
        self.options.reprocess.setEnabled(
            bool(document and document.stack) and not self._worker.tasks
        )
        stored = bool(document and document.stored)
        self.report.setEnabled(stored)
        self.report.setToolTip("In the browser" if stored else "Export this result first")

    def _splitter(self, name: str, way: Qt.Orientation, sizes: dict[QWidget, int]) -> QSplitter:
        splitter = QSplitter(way, handleWidth=1, childrenCollapsible=False)
        for index, (part, size) in enumerate(sizes.items()):
            splitter.addWidget(part)
            splitter.setStretchFactor(index, size // 100)
        splitter.setSizes(sizes.values())
        splitter.restoreState(recall(f"result/{name}", QByteArray()))
        splitter.splitterMoved.connect(lambda: remember(f"result/{name}", splitter.saveState()))
        return splitter
