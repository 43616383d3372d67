"""Messages. They float over the page, so they move nothing and leave Stop within reach."""

import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtCore import QEvent, QObject, Qt, QTimer
from PyQt5.QtWidgets import QFrame, QSizePolicy, QWidget

from focusrange.errors import FocusrangeError
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.memory import open_outside
from focusrange.gui.widgets.parts import (
    SIDEBAR_PX,
    button,
    label,
    refusals,
    refusing,
    row,
    set_role,
)

Remedy = tuple[str, Callable[[], object]]
"""A button's text, and what it does."""


NOTE_MS = 8000
WIDEST_PX = 780


class Banner(QFrame):
    """A plain note goes by itself. A warning, an error or a remedy waits for the operator."""

    def __init__(self, over: QWidget) -> None:
        super().__init__(over, visible=False)
        over.installEventFilter(self)
        refusals.raised.connect(self._refuse)
        self._expiry = QTimer(self, singleShot=True, interval=NOTE_MS, timeout=self.hide)
        self._remedy: Remedy | None = None
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextSelectableByMouse)
        self.message.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)
        self.remedy = button("", "", self._apply_remedy)
        dismiss = button("", "Dismiss", self.hide, "flat")
        dismiss.setIcon(theme.icon("close"))
        self.setLayout(row(self.message, self.remedy, dismiss, margins=(14, 7), spacing=10))
        self.layout().setStretch(0, 1)

    def tell(self, text: str, kind: str = "note", remedy: Remedy | None = None) -> None:
        """`kind` is note, warning or error."""
        self._remedy = remedy
        set_role(self, kind)
        self.message.setText(text)
        self.remedy.setText(remedy[0] if remedy else "")
        self.remedy.setVisible(bool(remedy))
        self._place()
        self.show()
        self.raise_()
        if kind == "note" and not remedy:
            self._expiry.start()
        else:
            self._expiry.stop()

    def report(self, error: BaseException, remedy: Remedy | None = None) -> None:
        self.tell(explain(error), "error", remedy)

    def announce_saved(self, folder: Path, cause: str = "") -> None:
        """`cause` says why it had to be a copy."""
        text = f"{cause} Your changes go to a copy: {folder}" if cause else f"Saved in {folder}"
        remedy = "Show folder", partial(open_outside, folder)
        self.tell(text, "warning" if cause else "note", remedy)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Resize:
            self._place()
        return False

    def _place(self) -> None:
        """At the foot of the page, between the side bars."""
        room = self.parentWidget().size()
        width = max(min(room.width() - 2 * SIDEBAR_PX - 24, WIDEST_PX), 300)
        height = self.layout().totalHeightForWidth(width)
        self.setGeometry((room.width() - width) // 2, room.height() - height - 12, width, height)

    def _refuse(self, text: str) -> None:
        self.tell(text, "warning")

    def _apply_remedy(self) -> None:
        self.hide()
        if self._remedy:
            refusing(self._remedy[1])()


def explain(error: BaseException) -> str:
    if isinstance(error, FocusrangeError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Close other programs, and try again."
    traceback.print_exception(error)
    return f"focusrange has met a fault of its own: {error!r}. The terminal shows the details."
