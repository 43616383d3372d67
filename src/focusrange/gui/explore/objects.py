"""The table of objects."""

from typing import Any

import numpy as np
from PyQt5.QtCore import QAbstractTableModel, QModelIndex, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QKeyEvent, QKeySequence, QPixmap
from PyQt5.QtWidgets import QApplication, QHeaderView, QTableView

from focusrange.gui.widgets import theme
from focusrange.gui.widgets.parts import short_unit
from focusrange.io.reports.figures import rounded
from focusrange.processing.imaging.pictures import label_colours
from focusrange.processing.result import Result, Segment

COLUMNS = {
    "label": ("Object", "Numbered from the nearest"),
    "depth": ("Depth", "The median"),
    "plus_minus": ("±", "Half the width of the 95% interval around the depth"),
    "above": ("Above", "The median height above the levelling plane"),
    "width": ("Width", "Across the picture"),
    "height": ("Height", "Down the picture"),
    "x": ("X", "Of its centre, to the right of the optical axis"),
    "y": ("Y", "Of its centre, above the optical axis"),
    "confidence": ("Conf.", "Confidence, from 0 to 1"),
}
LARGE_OBJECTS = 10
ALONG, ACROSS = ("depth", "plus_minus", "above"), ("width", "height", "x", "y")


class _Objects(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.segments: list[Segment] = []
        self.fields: list[str] = []

    def fill(self, result: Result, heights: dict[int, float] | None) -> None:
        self.beginResetModel()
        self.segments, self._geometry = list(result.objects), result.geometry
        self.fields = [field for field in COLUMNS if field != "above" or heights is not None]
        self._heights = heights or {}
        # The nearest of the large objects sets the decimals, so that each column lines up.
        large = sorted(self.segments, key=lambda segment: segment.area_px)[-LARGE_OBJECTS:]
        self._fine_along = min((segment.plus_minus for segment in large), default=1)
        nearest = min((segment.depth for segment in large), default=1)
        self._fine_across = 10 * float(result.geometry.pixel_size(nearest))
        self._colours = label_colours(
            np.arange(1 + max((s.label for s in self.segments), default=0))
        )
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.segments)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.fields)

    def headerData(self, column: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Horizontal or column >= len(self.fields):
            return None
        field, geometry = self.fields[column], self._geometry
        unit = short_unit(geometry) * (field in ALONG) + geometry.lateral_unit * (field in ACROSS)
        answers = {
            Qt.DisplayRole: f"{COLUMNS[field][0]}\n{unit}",
            Qt.ToolTipRole: COLUMNS[field][1],
            Qt.TextAlignmentRole: int(Qt.AlignRight | Qt.AlignTop),
        }
        return answers.get(role)

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        segment, field = self.segments[index.row()], self.fields[index.column()]
        if role == Qt.DisplayRole:
            return self._text(segment, field)
        if role == Qt.TextAlignmentRole:
            return int(Qt.AlignRight | Qt.AlignVCenter)
        if role == Qt.DecorationRole and field == "label":
            swatch = QPixmap(10, 10)
            swatch.fill(QColor(*self._colours[segment.label].tolist()))
            return swatch
        if not segment.in_range and field == "depth":
            doubt = {Qt.ForegroundRole: QColor(theme.WARNING)}
            return (doubt | {Qt.ToolTipRole: "Outside the calibrated range"}).get(role)
        return None

    def sort(self, column: int, order: Qt.SortOrder = Qt.AscendingOrder) -> None:
        if 0 <= column < len(self.fields):
            self.beginResetModel()
            values = [self._value(segment, self.fields[column]) for segment in self.segments]
            ranks = np.argsort(np.multiply(values, 1 if order == Qt.AscendingOrder else -1))
            self.segments = [self.segments[rank] for rank in ranks]
            self.endResetModel()

    def _value(self, segment: Segment, field: str) -> float:
        return (
            self._heights.get(segment.label, np.nan)
            if field == "above"
            else getattr(segment, field)
        )

    def _text(self, segment: Segment, field: str) -> str:
        value = self._value(segment, field)
        if np.isnan(value):
            return "–"
        if field in ALONG:
            doubted = field == "depth" and not segment.in_range
            return rounded(value, self._fine_along) + " !" * doubted
        if field in ACROSS:
            return rounded(value, self._fine_across)
        return f"{value:.2f}" if field == "confidence" else str(value)


class ObjectTable(QTableView):
    picked = pyqtSignal(object)
    """A segment's label, or None."""

    def __init__(self) -> None:
        super().__init__(alternatingRowColors=True, showGrid=False, tabKeyNavigation=False)
        self._objects = _Objects()
        self.setModel(self._objects)
        self.setSelectionBehavior(QTableView.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(23)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.Stretch)
        header.setSortIndicator(0, Qt.AscendingOrder)
        self.setSortingEnabled(True)
        self.selectionModel().selectionChanged.connect(self._report)
        self._objects.modelReset.connect(self._report)

    def fill(self, result: Result, heights: dict[int, float] | None = None) -> None:
        self._objects.fill(result, heights)
        self.sortByColumn(0, Qt.AscendingOrder)
        self.scrollToTop()

    def pick(self, label: int) -> None:
        """Picking the same object again lets it go."""
        labels = [segment.label for segment in self._objects.segments]
        if label == self._picked or label not in labels:
            self.clearSelection()
        else:
            self.selectRow(labels.index(label))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.Copy):
            return super().keyPressEvent(event)
        model, columns = self._objects, range(self._objects.columnCount())
        lines = [[" ".join(model.headerData(c, Qt.Horizontal).split()) for c in columns]]
        for line in sorted(index.row() for index in self.selectionModel().selectedRows()):
            lines.append([model.data(model.index(line, column)) for column in columns])
        return QApplication.clipboard().setText("".join("\t".join(cells) + "\n" for cells in lines))

    @property
    def _picked(self) -> int | None:
        rows = self.selectionModel().selectedRows()
        return self._objects.segments[rows[0].row()].label if len(rows) == 1 else None

    def _report(self) -> None:
        self.picked.emit(self._picked)
