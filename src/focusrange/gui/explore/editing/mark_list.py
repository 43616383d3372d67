"""The verdict and the list of marks, over the form of the selected one."""

from collections.abc import Callable
from html import escape

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor
from PyQt5.QtWidgets import QHeaderView, QStackedWidget, QTreeWidget, QTreeWidgetItem

from focusrange.gui.explore.editing.mark_form import MarkForm
from focusrange.gui.explore.editing.workbench import LEVEL, Workbench
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.parts import FormSection, button, label, row
from focusrange.gui.widgets.verdict import VERDICT_COLOURS, VerdictLabel
from focusrange.io.reports.numbers import limits_text, reading_text
from focusrange.processing.inspection.readings import Reading

LIST_PX = 140
SIGNS = {"pass": "✓", "fail": "✗", "unsure": "?"}
INVITATION = "Take a tool above, and draw on a picture.\nEach mark is saved with the result."


class MarkList(FormSection):
    def __init__(
        self,
        bench: Workbench,
        apply_recipe: Callable[[], object],
        save_recipe: Callable[[], object],
        save_profile: Callable[[], object],
    ) -> None:
        super().__init__("Measurements")
        self._bench = bench
        self._described: dict[int, tuple[int, Reading | None]] = {}
        """What each line shows: the index of its mark, and that reading."""
        self._units, self._earlier = bench.units, False
        self.verdict, self.form = (
            VerdictLabel("Give a mark limits for a verdict"),
            MarkForm(bench, save_profile),
        )
        self.list = QTreeWidget(columnCount=3, headerHidden=True, rootIsDecorated=False)
        self.list.setUniformRowHeights(True)
        self.list.header().setStretchLastSection(False)
        self.list.header().setMinimumSectionSize(16)
        self.list.header().setSectionResizeMode(0, QHeaderView.Stretch)
        self.list.setFocusPolicy(Qt.ClickFocus)
        self.list.itemSelectionChanged.connect(self._select)
        invitation = label(INVITATION, "muted", wrap=True)
        invitation.setAlignment(Qt.AlignCenter)
        self._list_or_not = QStackedWidget(minimumHeight=LIST_PX, maximumHeight=LIST_PX)
        self._list_or_not.addWidget(invitation)
        self._list_or_not.addWidget(self.list)
        self.apply = button("Apply recipe…", "Take a recipe's measurements here", apply_recipe)
        tip = "Keep these marks as a recipe, and judge the rig's next scans by it"
        self.save = button("Save as recipe…", tip, save_recipe)
        for part in (self.verdict, self._list_or_not, row(self.apply, self.save), self.form):
            self.add_whole(part)
        bench.changed.connect(self._refresh)

    def set_earlier(self, earlier: bool) -> None:
        """Whether the rig has gone on to another part, which this verdict must not stand for."""
        self._earlier = earlier
        if document := self._bench.document:
            self.verdict.display(document.result.inspection, document.title * earlier)

    def _select(self) -> None:
        items = self.list.selectedItems()
        self._bench.select(items[0].data(0, Qt.UserRole) if items else None)

    def _refresh(self) -> None:
        bench = self._bench
        indices = [LEVEL] * bool(bench.marks.level.boxes) + [*range(len(bench.marks.measure))]
        self.list.blockSignals(True)
        if bench.units != self._units:
            self._units = bench.units
            self._described.clear()
        for line in reversed(range(len(indices), self.list.topLevelItemCount())):
            self.list.takeTopLevelItem(line)
            self._described.pop(line, None)
        self.list.addTopLevelItems(
            QTreeWidgetItem() for _ in indices[self.list.topLevelItemCount() :]
        )
        self.list.clearSelection()
        for line, index in enumerate(indices):
            item = self.list.topLevelItem(line)
            reading = None if index == LEVEL else bench.reading(bench.marks.measure[index])
            shown_index, shown = self._described.get(line, (LEVEL, None))
            if not (reading and reading is shown and index == shown_index):  # a drag changes one
                self._described[line] = index, reading
                self._describe(item, index, reading)
            if index == bench.selected:
                self.list.setCurrentItem(item)
                item.setSelected(True)
        self.list.blockSignals(False)
        for column in (1, 2):
            self.list.resizeColumnToContents(column)
        self._list_or_not.setCurrentIndex(bool(indices))
        self.set_earlier(self._earlier)
        self.save.setEnabled(bool(bench.marks.measure))

    def _describe(self, item: QTreeWidgetItem, index: int, reading: Reading | None) -> None:
        bench = self._bench
        if index == LEVEL:
            plane = bench.document and bench.document.plane
            tilt = plane.tilt_degrees if plane else None
            name, verdict, tip = "Level", "", "Heights count from this plane"
            value = ("levelled" if plane else "–") if tilt is None else f"tilt {tilt:.2f}°"
        else:
            name = bench.marks.measure[index].name
            reading = reading and bench.units.converted(reading)
            value, verdict = (reading_text(reading), reading.verdict) if reading else ("…", "")
            tip = f"{verdict} {limits_text(reading)}".strip() if reading else ""
        item.setData(0, Qt.UserRole, index)
        item.setTextAlignment(1, Qt.AlignRight | Qt.AlignVCenter)
        for column, text in enumerate((name, value, SIGNS.get(verdict, ""))):
            item.setText(column, text)
            item.setForeground(column, QColor(VERDICT_COLOURS.get(verdict, theme.TEXT)))
        item.setToolTip(0, f"<p>{escape(name)}</p>")
        item.setToolTip(1, tip)
