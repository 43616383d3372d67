"""Tables whose rows can be copied into a spreadsheet."""

from collections.abc import Sequence

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QKeyEvent, QKeySequence, QStandardItem, QStandardItemModel
from PyQt5.QtWidgets import QApplication, QHeaderView, QTableView

from focusrange.io.spreadsheet import cell

MOST_ROWS = 500
RIGHT = int(Qt.AlignRight | Qt.AlignVCenter)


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


class TextTable(CopyableTable):
    """Each row is a name and its figures."""

    def __init__(self) -> None:
        super().__init__()
        self.setModel(QStandardItemModel(self))
        self.setEditTriggers(QTableView.NoEditTriggers)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.Stretch)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignRight)

    def fill(self, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        model = self.model()
        model.clear()
        model.setHorizontalHeaderLabels(headings)
        model.setHeaderData(0, Qt.Horizontal, int(Qt.AlignLeft), Qt.TextAlignmentRole)
        for texts in rows[:MOST_ROWS]:
            model.appendRow(cells := [QStandardItem(text) for text in texts])
            for item in cells[1:]:
                item.setTextAlignment(Qt.Alignment(RIGHT))
        if len(rows) > MOST_ROWS:
            more = f"and {len(rows) - MOST_ROWS} more"
            model.appendRow(map(QStandardItem, [more, *[""] * (len(headings) - 1)]))
