"""Small parts that every page is built from. `role` picks a look from style.qss."""

import math
from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path
from typing import Any, TypeAlias

from PyQt5.QtCore import QLocale, QSize, Qt
from PyQt5.QtGui import QPainter, QPaintEvent, QResizeEvent, QValidator, QWheelEvent
from PyQt5.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStyledItemDelegate,
    QVBoxLayout,
    QWidget,
)

from focusrange.processing.geometry import Geometry

SIDEBAR_PX = 276
NAME_PX = 72
METER_STEPS = 1000
BUTTON_PADDING_PX = 24
STRETCH = None
Part: TypeAlias = QWidget | QLayout | None


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Never rich text, since it may hold the user's words."""
    made = QLabel(text, textFormat=Qt.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    return made


def say(target: QLabel, text: str) -> None:
    """A label that takes no room while it has nothing to say."""
    target.setText(text)
    target.setVisible(bool(text))


def button(text: str, tip: str, action: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(text, toolTip=tip, focusPolicy=Qt.TabFocus)
    made.setProperty("role", role)
    made.clicked.connect(lambda: action())
    return made


def large(made: QPushButton) -> QPushButton:
    made.setProperty("large", True)
    return made


def meter(tip: str = "") -> QProgressBar:
    return QProgressBar(textVisible=False, maximum=METER_STEPS, value=0, toolTip=tip)


def row(*parts: Part, margins: tuple[int, int] = (0, 0), spacing: int = 6) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, margins, spacing)


def column(*parts: Part, margins: tuple[int, int] = (0, 0), spacing: int = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, margins, spacing)


def frame(layout: QLayout, role: str = "") -> QFrame:
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


def sidebar(*sections: QWidget, foot: QLayout | None = None) -> QFrame:
    """The sections scroll on a small screen. The foot is always in sight."""
    area = QScrollArea(widgetResizable=True, horizontalScrollBarPolicy=Qt.ScrollBarAlwaysOff)
    area.setWidget(frame(column(*sections, STRETCH)))
    area.setFocusPolicy(Qt.NoFocus)
    layout = column(area)
    if foot:
        foot.setContentsMargins(12, 10, 12, 12)
        layout.addWidget(frame(foot, "foot"))
    made = frame(layout)
    made.setFixedWidth(SIDEBAR_PX)
    return made


def _filled(box: Any, parts: tuple[Part, ...], margins: tuple[int, int], gap: int) -> QBoxLayout:
    box.setContentsMargins(*margins, *margins)
    box.setSpacing(gap)
    for part in parts:
        if part is STRETCH:
            box.addStretch()
        elif isinstance(part, QLayout):
            box.addLayout(part)
        else:
            box.addWidget(part)
    return box


class Section(QFrame):
    """A heading over a form."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.setProperty("role", "section")
        self.heading = label(title.upper(), "heading")
        self._rows = column(self.heading, margins=(12, 10), spacing=6)
        self.setLayout(self._rows)

    def add(self, name: str, *parts: QWidget) -> QWidget:
        """Add a line, and return it so that it can be hidden."""
        line = row(*parts)
        line.setStretch(0, 1)
        if name:
            title = label(name, "muted")
            title.setFixedWidth(NAME_PX)
            line.insertWidget(0, title)
        made = frame(line)
        self._rows.addWidget(made)
        return made

    def add_whole(self, part: Part) -> None:
        _filled(self._rows, (part,), (12, 10), 6)


class Number(QDoubleSpinBox):
    """It takes a decimal point or comma, and reports a value once it is typed in full."""

    def __init__(
        self, tip: str, low: float, high: float, decimals: int = 0, unit: str = ""
    ) -> None:
        super().__init__(toolTip=tip, keyboardTracking=False, focusPolicy=Qt.StrongFocus)
        self.setLocale(QLocale.c())
        self.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Fixed)
        self.setMinimumWidth(60)
        self.editingFinished.connect(lambda: self.lineEdit().setModified(False))
        self.configure(low, high, decimals, unit)

    def configure(self, low: float, high: float, decimals: int, unit: str) -> None:
        suffix = f" {unit}" if unit else ""
        wanted = low, high, decimals, suffix
        if wanted != (self.minimum(), self.maximum(), self.decimals(), self.suffix()):
            self.blockSignals(True)
            self.setDecimals(decimals)
            self.setRange(low, high)
            self.setSuffix(suffix)
            self.blockSignals(False)

    def show_value(self, value: float) -> None:
        """Without a signal, and without disturbing someone who is typing."""
        if not (self.hasFocus() and self.lineEdit().isModified()):
            self.blockSignals(True)
            self.setValue(value)
            self.blockSignals(False)

    def entered(self) -> float:
        """With whatever has been typed but not yet confirmed."""
        self.interpretText()
        return self.value()

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        return super().validate(text.replace(",", "."), position)

    def textFromValue(self, value: float) -> str:
        text = super().textFromValue(value)
        return text.rstrip("0").rstrip(".") if "." in text else text

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past must not change a value, least of all one that moves a motor."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class Choice(QComboBox):
    """Names for people, each standing for a value."""

    def __init__(self, tip: str, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(toolTip=tip, maxVisibleItems=24, focusPolicy=Qt.TabFocus)
        self.setItemDelegate(QStyledItemDelegate(self))  # the usual one ignores the style sheet
        self.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.offer(options or {})

    def offer(self, options: Mapping[str, Any]) -> None:
        self.blockSignals(True)
        self.clear()
        for name, value in options.items():
            self.addItem(name, value)
        self.blockSignals(False)

    def choose(self, value: Any) -> None:
        self.setCurrentIndex(max(self.findData(value), 0))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Elided(QLabel):
    """One line that gives up its middle where room is short."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.PlainText)
        self.setProperty("role", role)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.ElideMiddle, room.width())
        QPainter(self).drawText(room, int(self.alignment()), text)


class PathButton(QPushButton):
    """Shows the end of a path, and all of it in its tooltip."""

    def __init__(self, tip: str, choose: Callable[[], object]) -> None:
        super().__init__(focusPolicy=Qt.TabFocus, styleSheet="text-align: left")
        self.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Fixed)
        self.clicked.connect(lambda: choose())
        self._tip = tip
        self.show_path(None)

    def show_path(self, path: Path | None) -> None:
        self.path = path
        self.setToolTip(f"<p>{self._tip}</p>" + (f"<p>{escape(str(path))}</p>" if path else ""))
        self._fit_text()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_text()

    def _fit_text(self) -> None:
        whole, room = str(self.path or "Choose…"), self.width() - BUTTON_PADDING_PX
        self.setText(self.fontMetrics().elidedText(whole, Qt.ElideLeft, room).replace("&", "&&"))


def decimals_for(resolution: float) -> int:
    """Enough to tell apart values that are so close."""
    return min(max(math.ceil(-math.log10(resolution) - 1e-9), 0), 6)


def short_unit(geometry: Geometry) -> str:
    """Of depth, for a heading."""
    return "mm" if geometry.metric else "steps"


def duration(seconds: float) -> str:
    minutes, whole_seconds = divmod(math.ceil(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {whole_seconds} s" if minutes else f"{whole_seconds} s"
