"""Tables whose rows can be copied into a spreadsheet."""

from collections.abc import Callable, Sequence
from typing import Any

from PyQt5.QtCore import QAbstractTableModel, QModelIndex, Qt
from PyQt5.QtGui import QColor, QKeyEvent, QKeySequence
from PyQt5.QtWidgets import QApplication, QHeaderView, QTableView

from focusrange.io.spreadsheet import cell

MEASURED_ROWS = 20  # for the width of a column that fits its contents
RIGHT = int(Qt.AlignRight | Qt.AlignVCenter)

Colouring = Callable[[int, int], str | None]
"""The colour of the text at a row and a column, if it is not the usual one."""


class CopyableTable(QTableView):
    def __init__(self) -> None:
        super().__init__(alternatingRowColors=True, showGrid=False, tabKeyNavigation=False)
        self.setSelectionBehavior(QTableView.SelectRows)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(23)
        self.horizontalHeader().setHighlightSections(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.Copy):
            return super().keyPressEvent(event)
        model = self.model()
        columns = range(model.columnCount())
        lines = [[model.headerData(column, Qt.Horizontal) for column in columns]]
        for line in sorted(index.row() for index in self.selectionModel().selectedRows()):
            name, *figures = (model.index(line, column).data() for column in columns)
            lines.append([cell(name), *figures])
        rows = (
            "\t".join(" ".join(text.replace("\u202f", "").split()) for text in texts)
            for texts in lines
        )
        return QApplication.clipboard().setText("\n".join(rows) + "\n")


class _Texts(QAbstractTableModel):
    """Qt asks only for the cells in sight, so a long table fills as fast as a short one."""

    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    colouring: Colouring | None = None
    alignment = RIGHT
    """Of all columns but the first."""

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.headings)

    def headerData(self, column: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Horizontal or column >= len(self.headings):
            return None
        if role == Qt.TextAlignmentRole and not column:
            return int(Qt.AlignLeft)
        return self.headings[column] if role == Qt.DisplayRole else None

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        if role == Qt.DisplayRole:
            return self.rows[index.row()][index.column()]
        if role == Qt.ForegroundRole and self.colouring:
            colour = self.colouring(index.row(), index.column())
            return QColor(colour) if colour else None
        return self.alignment if role == Qt.TextAlignmentRole and index.column() else None


class TextTable(CopyableTable):
    """Each row is a name and its figures."""

    def __init__(self) -> None:
        super().__init__()
        self.setModel(_Texts(self))
        self.horizontalHeader().setSectionResizeMode(QHeaderView.Stretch)
        self.horizontalHeader().setResizeContentsPrecision(MEASURED_ROWS)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignRight)

    def fill(
        self,
        headings: Sequence[str],
        rows: Sequence[Sequence[str]],
        colouring: Colouring | None = None,
    ) -> None:
        model = self.model()
        model.beginResetModel()
        model.headings, model.rows, model.colouring = headings, rows, colouring
        model.alignment = int(self.horizontalHeader().defaultAlignment() | Qt.AlignVCenter)
        model.endResetModel()
