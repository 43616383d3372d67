"""Widgets that choose: one of a list, or a path."""

from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path
from typing import Any

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QResizeEvent, QWheelEvent
from PyQt5.QtWidgets import (
    QComboBox,
    QPushButton,
    QSizePolicy,
    QStyledItemDelegate,
)

BUTTON_PADDING_PX = 24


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
