"""A part's verdict, large enough to read from across the room."""

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QLabel

from focusrange.gui.widgets import theme
from focusrange.gui.widgets.parts import set_role
from focusrange.processing.inspection import Inspection

VERDICT_COLOURS = {"pass": theme.GOOD, "fail": "#ff7b72", "unsure": theme.WARNING}


class Verdict(QLabel):
    """It keeps its room while there is no verdict, so that nothing below it moves."""

    def __init__(self, without: str) -> None:
        super().__init__(alignment=Qt.AlignCenter, textFormat=Qt.PlainText)
        self.setFixedHeight(52)
        self._without = without
        self.display(None)

    def display(self, inspection: Inspection | None) -> None:
        verdict, refused = (
            inspection.verdict if inspection else "",
            inspection and inspection.refusal,
        )
        self.setText("WRONG PART" if refused else verdict.upper() or self._without)
        set_role(self, "fail" if refused else verdict or "none")
