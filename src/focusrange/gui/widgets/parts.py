"""Small parts that every page is built from. `role` picks a look from style.qss."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from PyQt5.QtCore import QObject, QSize, Qt, pyqtSignal
from PyQt5.QtGui import QPainter, QPaintEvent
from PyQt5.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from focusrange.errors import InputError
from focusrange.gui.widgets import theme
from focusrange.processing.geometry import Geometry

SIDEBAR_PX = 276
NAME_PX = 72
METER_STEPS = 1000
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


class _Refusals(QObject):
    raised = pyqtSignal(str)


refusals = _Refusals()
"""Carries what a field or a button refuses to the window's banner."""


def refusing(action: Callable[[], object]) -> Callable[[], None]:
    """A slot that tells the operator of an InputError, such as that of a mistyped field."""

    def slot() -> None:
        try:
            action()
        except InputError as error:
            refusals.raised.emit(str(error))

    return slot


def confirm(parent: QWidget, title: str, question: str, go_on: str, go_back: str) -> bool:
    """Ask before something that cannot be undone. Enter and Esc both go back."""
    box = QMessageBox(QMessageBox.Warning, title, question, parent=parent, textFormat=Qt.PlainText)
    yes = box.addButton(go_on, QMessageBox.DestructiveRole)
    box.setDefaultButton(box.addButton(go_back, QMessageBox.RejectRole))
    box.exec()
    box.deleteLater()
    return bool(box.clickedButton() is yes)


def button(text: str, tip: str, action: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(text, toolTip=tip, focusPolicy=Qt.TabFocus, autoDefault=False)
    made.setProperty("role", role)
    made.clicked.connect(refusing(action))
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


def scrolling(*sections: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True, horizontalScrollBarPolicy=Qt.ScrollBarAlwaysOff)
    area.setWidget(frame(column(*sections, STRETCH)))
    area.setFocusPolicy(Qt.NoFocus)
    return area


def sidebar(*sections: QWidget, foot: QLayout | None = None) -> QFrame:
    """The sections scroll on a small screen. The foot is always in sight."""
    layout = column(scrolling(*sections))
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


class FormSection(QFrame):
    """A heading over a form."""

    def __init__(self, title: str, folded: bool | None = None, name_px: int = NAME_PX) -> None:
        """Unless `folded` is None, a click on the heading folds the form away or opens it.

        Without a title it is a bare form, to go inside another.
        """
        super().__init__()
        self.setProperty("role", "section")
        self._rows, self._name_px = column(spacing=6), name_px
        self.body = frame(self._rows)
        if folded is None:
            self.heading = label(title.upper(), "heading")
        else:
            self.heading = button(title.upper(), "Show or hide", lambda: None, "heading")
            self.heading.setCheckable(True)
            self.heading.toggled.connect(self._unfold)
            self.heading.setChecked(not folded)
            self._unfold(not folded)
        self.setLayout(column(self.heading, self.body, margins=(12, 10), spacing=6))
        if not title:
            self.heading.hide()
            self.setProperty("role", "")
            self.layout().setContentsMargins(0, 4, 0, 0)

    def add(self, name: str, *parts: QWidget) -> QWidget:
        """Add a line, and return it so that it can be hidden."""
        line = row(*parts)
        line.setStretch(0, 1)
        if name:
            title = label(name, "muted")
            title.setFixedWidth(self._name_px)
            line.insertWidget(0, title)
        made = frame(line)
        self._rows.addWidget(made)
        return made

    def add_whole(self, part: Part) -> None:
        _filled(self._rows, (part,), (0, 0), 6)

    def _unfold(self, shown: bool) -> None:
        self.body.setHidden(not shown)
        self.heading.setIcon(theme.icon("down" if shown else "right"))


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
