"""The table of objects, in which each can be renamed or hidden."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PyQt5.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QPixmap
from PyQt5.QtWidgets import QTableView

from focusrange.api.measure import object_heights
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.table import RIGHT, CopyableTable
from focusrange.io.reports.numbers import span_notation
from focusrange.io.reports.object_table import object_columns
from focusrange.processing.editing.edits import Hide, Rename
from focusrange.processing.imaging.pictures import label_colours
from focusrange.processing.inspection.measuring.plane import Plane
from focusrange.processing.result import Result, Segment

WORDS = ("Object", "Kind", "Note")
"""The columns that hold no figures."""
NAME_PX = 120


@dataclass
class Listing:
    headings: list[str] = field(default_factory=list)
    rows: list[tuple[Segment, list[str]]] = field(default_factory=list)

    @classmethod
    def of(cls, result: Result, plane: Plane | None) -> "Listing":
        """In the report's words. Objects come first, and what is hidden last."""
        segments = [*result.shown, *(one for one in result.objects if one.hidden)]
        columns = {"Object": [f"{one.label}  {one.name}".strip() for one in segments]}
        columns |= object_columns(segments, result)
        columns.pop("Name", None)
        if plane:
            heights = object_heights(result, plane)
            reach = max(map(abs, heights.values()), default=0)
            notation = span_notation(reach, result.geometry.depth_unit).to_suit(reach, math.nan)
            cells = [notation.number(heights.get(one.label, math.nan)) for one in segments]
            columns[f"Height above level ({notation.unit})"] = cells
        rows = map(list, zip(*columns.values(), strict=True))
        return cls(list(columns), list(zip(segments, rows, strict=True)))


def _on_two_lines(heading: str) -> str:
    return (
        heading.replace(" above ", " above\n")
        if " above " in heading
        else heading.replace(" (", "\n(")
    )


class _Objects(QAbstractTableModel):
    corrected = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.fill(Listing())

    def fill(self, listing: Listing) -> None:
        self.beginResetModel()
        self.headings, self.rows = listing.headings, listing.rows
        last = max((segment.label for segment, _ in self.rows), default=0)
        self._colours = label_colours(np.arange(last + 1))
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.headings)

    def flags(self, index: QModelIndex) -> Qt.ItemFlags:
        usual = Qt.ItemIsEnabled | Qt.ItemIsSelectable
        return usual if index.column() else usual | Qt.ItemIsEditable | Qt.ItemIsUserCheckable

    def headerData(self, column: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Horizontal or column >= len(self.headings):
            return None
        heading = self.headings[column]
        side = Qt.AlignLeft if heading in WORDS else Qt.AlignRight
        answers = {
            Qt.DisplayRole: _on_two_lines(heading),
            Qt.ToolTipRole: "Untick an object to hide it, or double-click to name it",
            Qt.TextAlignmentRole: int(side | Qt.AlignTop),
        }
        return answers.get(role)

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        (segment, cells), column = self.rows[index.row()], index.column()
        if role == Qt.DisplayRole:
            return cells[column]
        if role == Qt.ForegroundRole and (
            segment.hidden or not (segment.in_range and segment.in_sweep)
        ):
            return QColor(theme.DISABLED if segment.hidden else theme.WARNING)
        if role == Qt.TextAlignmentRole and self.headings[column] not in WORDS:
            return RIGHT
        if column:
            return None
        if role == Qt.DecorationRole:
            swatch = QPixmap(10, 10)
            swatch.fill(QColor(*self._colours[segment.label].tolist()))
            return swatch
        ticked = Qt.Unchecked if segment.hidden else Qt.Checked
        return {Qt.EditRole: segment.name, Qt.CheckStateRole: ticked}.get(role)

    def setData(self, index: QModelIndex, value: Any, role: int = Qt.EditRole) -> bool:
        segment = self.rows[index.row()][0]
        if role == Qt.CheckStateRole:
            self.corrected.emit(Hide(segment.label, hidden=value == Qt.Unchecked))
        elif value.strip() != segment.name:
            self.corrected.emit(Rename(segment.label, value.strip()))
        return True

    def sort(self, column: int, order: Qt.SortOrder = Qt.AscendingOrder) -> None:
        """By the number that a cell starts with. Cells without one come last, by their words."""
        sign = 1 if order == Qt.AscendingOrder else -1

        def key(row: tuple[Segment, list[str]]) -> tuple[float, str]:
            cell = row[1][column]
            number = re.match(r"-?[\d.]+", cell.replace("\u202f", ""))
            return sign * float(number[0]) if number else math.inf, cell

        if 0 <= column < len(self.headings):
            self.beginResetModel()
            self.rows.sort(key=key)
            self.endResetModel()


class ObjectTable(CopyableTable):
    picked = pyqtSignal(object)
    """A segment's label, or None."""

    def __init__(self) -> None:
        super().__init__()
        self._objects = _Objects()
        self.corrected = self._objects.corrected
        """Emits a Hide or a Rename."""
        self.setModel(self._objects)
        # Or the header asks about every selected cell each time that it is painted.
        self.horizontalHeader().setSelectionModel(QItemSelectionModel(self._objects, self))
        self.setEditTriggers(QTableView.DoubleClicked | QTableView.EditKeyPressed)
        self.setHorizontalScrollMode(QTableView.ScrollPerPixel)
        self.horizontalHeader().setResizeContentsPrecision(12)
        self.horizontalHeader().setSortIndicator(-1, Qt.AscendingOrder)
        self.setSortingEnabled(True)
        self.selectionModel().selectionChanged.connect(self._report)
        self._objects.modelReset.connect(self._report)

    def fill(self, listing: Listing) -> None:
        if listing == Listing(self._objects.headings, self._objects.rows):
            return  # as after retouching, and the picked row stays
        self._objects.fill(listing)
        self.horizontalHeader().setSortIndicator(-1, Qt.AscendingOrder)
        for column in range(len(listing.headings)):
            needed = max(
                self.sizeHintForColumn(column), self.horizontalHeader().sectionSizeHint(column)
            )
            self.setColumnWidth(column, max(needed + 10, 0 if column else NAME_PX))

    def pick(self, label: int) -> None:
        """Picking the same object again lets it go."""
        labels = [segment.label for segment, _ in self._objects.rows]
        if label == self._picked or label not in labels:
            self.clearSelection()
        else:
            self.selectRow(labels.index(label))

    @property
    def _picked(self) -> int | None:
        spans = self.selectionModel().selection()  # selectedRows() would ask about every cell
        rows = {row for span in spans for row in (span.top(), span.bottom())}
        return self._objects.rows[rows.pop()][0].label if len(rows) == 1 else None

    def _report(self) -> None:
        self.picked.emit(self._picked)
