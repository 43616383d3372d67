"""Messages, in a strip that never blocks the window: Stop must stay within reach."""

import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QFrame, QSizePolicy

from focusrange.errors import FocusrangeError
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.memory import open_outside
from focusrange.gui.widgets.parts import button, label, row, set_role

Remedy = tuple[str, Callable[[], object]]
"""A button's text, and what it does."""


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__(visible=False)
        self._remedy: Remedy | None = None
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextSelectableByMouse)
        self.message.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)
        self.remedy = button("", "", self._apply_remedy)
        dismiss = button("", "Dismiss", self.hide, "flat")
        dismiss.setIcon(theme.icon("close"))
        self.setLayout(row(self.message, self.remedy, dismiss, margins=(14, 5), spacing=10))
        self.layout().setStretch(0, 1)

    def tell(self, text: str, kind: str = "note", remedy: Remedy | None = None) -> None:
        """`kind` is note, warning or error."""
        self._remedy = remedy
        set_role(self, kind)
        self.message.setText(text)
        self.remedy.setText(remedy[0] if remedy else "")
        self.remedy.setVisible(bool(remedy))
        self.show()

    def report(self, error: BaseException, remedy: Remedy | None = None) -> None:
        self.tell(explain(error), "error", remedy)

    def announce_saved(self, folder: Path) -> None:
        self.tell(f"Saved in {folder}", remedy=("Show folder", partial(open_outside, folder)))

    def _apply_remedy(self) -> None:
        self.hide()
        if self._remedy:
            self._remedy[1]()


def explain(error: BaseException) -> str:
    if isinstance(error, FocusrangeError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Close other programs, and try again."
    traceback.print_exception(error)
    return f"focusrange has met a fault of its own: {error!r}. The terminal shows the details."
