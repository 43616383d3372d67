"""The scale beside a picture."""

from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent
from PyQt5.QtWidgets import QWidget

from focusrange.gui.widgets import theme
from focusrange.gui.widgets.picture import Picture, Scale
from focusrange.processing.imaging.pictures import colour_bar

WIDTH_PX, BAR_PX, LINE_PX = 64, 9, 16


class ColourBar(QWidget):
    """It keeps its width when empty, so that linked pictures stay the same size."""

    def __init__(self) -> None:
        super().__init__()
        self.scale: Scale | None = None
        self.setFixedWidth(WIDTH_PX)

    def display(self, scale: Scale | None) -> None:
        self.scale = scale
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (scale := self.scale) is None:
            return
        painter = QPainter(self)
        font = painter.font()
        font.setPixelSize(theme.FONT_PX - 1)
        painter.setFont(font)
        painter.setPen(QColor(theme.MUTED))
        painter.drawText(QRectF(6, 0, WIDTH_PX, LINE_PX), Qt.AlignVCenter, scale.unit)
        bar = QRectF(6, LINE_PX + 8, BAR_PX, self.height() - LINE_PX - 16)
        Picture(colour_bar(scale.colours).swapaxes(0, 1)[::-1]).draw(painter, bar)
        painter.setPen(QColor(theme.TEXT))
        for index, text in enumerate(scale.ticks):
            y = bar.top() + (bar.height() - 1) * index / (len(scale.ticks) - 1)
            painter.fillRect(QRectF(bar.right(), y, 3, 1), QColor(theme.MUTED))
            place = QRectF(bar.right() + 6, y - LINE_PX / 2, WIDTH_PX, LINE_PX)
            painter.drawText(place, Qt.AlignVCenter, text)
