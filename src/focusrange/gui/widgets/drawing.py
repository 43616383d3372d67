"""Lines and words that can be read on any picture."""

from dataclasses import dataclass

import numpy as np
from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPen, QPolygonF, QTransform

from focusrange.gui.widgets import theme

HANDLE_PX, TAG_PX = 7, 12


@dataclass(frozen=True)
class Figure:
    """A path over a picture, which the 3-D view drapes over the surface."""

    corners: np.ndarray
    """(N, 2): column and row. A closed path ends where it starts."""
    colour: str
    text: str = ""
    selected: bool = False

    def draw(self, painter: QPainter, places: np.ndarray, crowded: bool) -> None:
        """`places` is the path on the screen. A crowded view tags only what is selected."""
        own_width = 2.4 if self.selected else 1.4
        line = QPolygonF(map(QPointF, *places.T.tolist()))
        for ink, width in (
            (QColor(0, 0, 0, 170), own_width + 2),
            (QColor(self.colour), own_width),
        ):
            painter.setPen(QPen(ink, width, Qt.SolidLine, Qt.SquareCap, Qt.BevelJoin))
            painter.drawPolyline(line)
        if self.text and (self.selected or not crowded):
            box = line.boundingRect()
            y = box.top() if line.isClosed() else box.center().y()
            inside = 0 <= y < 2 * TAG_PX  # where a tag above would be cut off
            centre = QPointF(box.center().x(), y + TAG_PX if inside else y - TAG_PX)
            draw_tag(painter, centre, self.text, self.colour)


def screen_places(to_screen: QTransform, corners: np.ndarray) -> np.ndarray:
    """Of (N, 2) columns and rows, in which a pixel's centre is a whole number."""
    return (corners + 0.5) * to_screen.m11() + (to_screen.dx(), to_screen.dy())


def draw_handles(painter: QPainter, places: np.ndarray) -> None:
    painter.setPen(QColor("black"))
    painter.setBrush(QColor("white"))
    for left, top in (places - HANDLE_PX / 2).tolist():
        painter.drawRect(QRectF(left, top, HANDLE_PX, HANDLE_PX))
    painter.setBrush(Qt.NoBrush)


def draw_tag(painter: QPainter, centre: QPointF, text: str, colour: str = theme.TEXT) -> None:
    metrics = painter.fontMetrics()
    box = QRectF(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)
    box.moveCenter(centre)
    draw_backing(painter, box)
    painter.setPen(QColor(colour))
    painter.drawText(box, Qt.AlignCenter, text)


def draw_backing(painter: QPainter, box: QRectF) -> None:
    painter.setPen(Qt.NoPen)
    painter.setBrush(QColor(0, 0, 0, 185))
    painter.drawRoundedRect(box, 4, 4)
    painter.setBrush(Qt.NoBrush)
