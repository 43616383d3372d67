"""The look that every plot shares."""

import pyqtgraph as pg
from PyQt5.QtCore import Qt
from PyQt5.QtGui import QColor, QFont, QPainter, QPaintEvent, QPen
from PyQt5.QtWidgets import QApplication

from focusrange.gui.widgets import theme


def pen(colour: str, width: float = 1, style: Qt.PenStyle = Qt.SolidLine) -> QPen:
    """pyqtgraph counts widths in the screen's own pixels, which would thin them at high DPI."""
    return pg.mkPen(colour, width=width * QApplication.instance().devicePixelRatio(), style=style)


class Plot(pg.PlotWidget):
    def __init__(self, placeholder: str = "") -> None:
        """The placeholder shows while the plot is not `filled`."""
        super().__init__(enableMenu=False)
        self._placeholder = placeholder
        self.setViewportUpdateMode(self.FullViewportUpdate)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.showGrid(True, True, 0.12)
        self.getPlotItem().layout.setContentsMargins(6, 12, 16, 4)
        self.setMinimumSize(200, 110)
        font = QFont(QApplication.font())
        font.setPixelSize(theme.FONT_PX - 1)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setTickFont(font)
            axis.setStyle(maxTickLevel=1)

    def name_axes(self, across: str, up: str) -> None:
        self.setLabel("bottom", across)
        self.setLabel("left", up)

    def set_filled(self, filled: bool) -> None:
        self.getPlotItem().setVisible(filled)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.getPlotItem().isVisible():
            painter = QPainter(self.viewport())
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(self.rect(), Qt.AlignCenter | Qt.TextWordWrap, self._placeholder)
