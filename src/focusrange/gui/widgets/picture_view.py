"""A picture that zooms and pans, and reports the pointer in its rows and columns."""

import math
from collections.abc import Callable

from PyQt5.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import (
    QColor,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QRegion,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PyQt5.QtWidgets import QApplication, QSizePolicy, QWidget

from focusrange.gui.widgets import theme
from focusrange.gui.widgets.drawing import draw_backing, draw_tag
from focusrange.gui.widgets.picture import Legend, Picture, Ruler, Viewport
from focusrange.io.reports.numbers import scale_bar

PaintOverlay = Callable[[QPainter, QTransform], None]
"""Draws over the picture, given the transform from its pixels to the screen."""


class PictureView(QWidget):
    hovered = pyqtSignal(object)
    """A pixel, or None off the picture."""
    clicked = pyqtSignal(object)
    dragged = pyqtSignal(object, object, bool)
    """Both ends, and whether the button is released. Only for a drag that `grabs` has taken."""
    resized = pyqtSignal()

    def __init__(self, viewport: Viewport | None = None, placeholder: str = "") -> None:
        super().__init__(mouseTracking=True, focusPolicy=Qt.ClickFocus)
        self.setAttribute(Qt.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Expanding, QSizePolicy.Expanding)
        self.setMinimumSize(120, 90)
        self.viewport, self.placeholder = viewport or Viewport(), placeholder
        self.picture: Picture | None = None
        self.overlay: PaintOverlay | None = None
        self.tags: Callable[[QPainter, QTransform, QRegion], None] | None = None
        """Draws last, and is told the room that the legend has taken."""
        self.grabs: Callable[[tuple[int, int], float], bool] = lambda pixel, pixel_px: False
        """Whether a drag from a pixel, so wide on the screen, draws. Otherwise it pans."""
        self._grabbed = False
        self._covers: QRectF | None = None
        self._detail: tuple[Picture, QRectF] | None = None
        self._pressed: tuple[QPoint, QPointF] | None = None
        self._moved = False
        self.viewport.changed.connect(self.update)

    def display(self, picture: Picture | None, covers: QRectF | None = None) -> None:
        """`covers` is its part of the viewport's grid, and by default all of it."""
        self.picture, self._covers, self._detail = picture, covers, None
        self.update()

    def display_detail(self, detail: tuple[Picture, QRectF] | None) -> None:
        """A finer picture of a part, with its place."""
        self._detail = detail
        self.update()

    def part_in_sight(self) -> QRectF:
        return self.viewport.to_screen(self.size()).inverted()[0].mapRect(QRectF(self.rect()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()

    def magnify(self, factor: float) -> None:
        self.viewport.magnify(factor, self.size())

    def show_actual_pixels(self) -> None:
        self.magnify(1 / self.device_scale)

    def screen_place(self, pixel: tuple[int, int]) -> QPoint:
        return on_screen(self.viewport.to_screen(self.size()), pixel).toPoint()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), QColor(theme.CANVAS))
        if self.picture is None:
            painter.setPen(QColor(theme.MUTED))
            inner = self.rect().adjusted(30, 0, -30, 0)
            painter.drawText(inner, Qt.AlignCenter | Qt.TextWordWrap, self.placeholder)
            return
        to_screen = self.viewport.to_screen(self.size())
        target = to_screen.mapRect(self._covers or self.viewport.bounds)
        self.picture.draw(painter, target)
        if self._detail:
            self._detail[0].draw(painter, to_screen.mapRect(self._detail[1]))
        painter.setRenderHint(QPainter.Antialiasing)
        if self.overlay:
            self.overlay(painter, to_screen)
        taken = self._draw_legend(painter, self.picture.legend, target)
        if self.viewport.zoom > 1.001:
            corner = QPointF(self.width() - 32, 16)
            taken += draw_tag(painter, corner, f"{self.device_scale:.0%}")
        if self.tags:
            self.tags(painter, to_screen, taken)

    def wheelEvent(self, event: QWheelEvent) -> None:
        factor = 1.25 ** (event.angleDelta().y() / 120)
        self.viewport.magnify(factor, self.size(), self._place(event.pos()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture:
            self._pressed, self._moved = (event.pos(), self._place(event.pos())), False
            pixel, pixel_px = (
                self.viewport.pixel_at(self._pressed[1]),
                self.viewport.scale(self.size()),
            )
            self._grabbed = event.button() == Qt.LeftButton and self.grabs(pixel, pixel_px)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._place(event.pos())
        if self._pressed:
            travel = (event.pos() - self._pressed[0]).manhattanLength()
            self._moved |= travel >= QApplication.startDragDistance() / 2
            if self._moved and self._grabbed:
                self._report_drag(self._pressed[1], place, released=False)
            elif self._moved:
                self.viewport.move_to(self.viewport.centre + self._pressed[1] - place)
                return
        inside = self.picture and self.viewport.bounds.contains(place)
        self.hovered.emit(self.viewport.pixel_at(place) if inside else None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed, place = self._pressed, None, self._place(event.pos())
        if not pressed or event.button() != Qt.LeftButton:
            return
        if self._moved and self._grabbed:
            self._report_drag(pressed[1], place, released=True)
        elif not self._moved and self.viewport.bounds.contains(place):
            self.clicked.emit(self.viewport.pixel_at(place))

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def _draw_legend(self, painter: QPainter, legend: Legend, target: QRectF) -> QRegion:
        taken = QRegion()
        for text, left, top in legend.tags:
            offset = QPointF(left * target.width(), top * target.height()) / 100
            taken += draw_tag(painter, target.topLeft() + offset, text)
        seen = target.intersected(QRectF(self.rect()))
        if legend.ruler:
            taken += self._draw_scale_bar(painter, legend.ruler, seen)
        corner = seen.bottomLeft()
        for line, (meaning, colour) in enumerate(legend.keys.items()):
            text = f"/// {meaning}"
            offset = QPointF(
                painter.fontMetrics().horizontalAdvance(text) / 2 + 10, -13 - 21 * line
            )
            taken += draw_tag(painter, corner + offset, text, QColor(*colour).lighter(140).name())
        return taken

    def _draw_scale_bar(self, painter: QPainter, ruler: Ruler, seen: QRectF) -> QRect:
        mm_per_px = ruler.mm_per_pixel / self.viewport.scale(self.size())
        if not 0 < seen.width() * mm_per_px < math.inf:
            return QRect()
        length_mm, text = scale_bar(seen.width() * mm_per_px, "mm")
        text, length_px = text + ruler.where, length_mm / mm_per_px
        box = QRectF(0, 0, max(length_px, painter.fontMetrics().horizontalAdvance(text)) + 14, 30)
        box.moveBottomRight(seen.bottomRight() - QPointF(5, 5))
        draw_backing(painter, box)
        bar = QRectF(box.center().x() - length_px / 2, box.bottom() - 9, length_px, 3)
        painter.fillRect(bar, QColor("white"))
        painter.setPen(QColor("white"))
        painter.drawText(box.adjusted(0, 3, 0, 0), Qt.AlignHCenter | Qt.AlignTop, text)
        return box.toAlignedRect()

    @property
    def device_scale(self) -> float:
        return self.viewport.scale(self.size()) * self.devicePixelRatioF()

    def _place(self, screen: QPoint) -> QPointF:
        return self.viewport.to_screen(self.size()).inverted()[0].map(QPointF(screen))

    def _report_drag(self, start: QPointF, end: QPointF, released: bool) -> None:
        self.dragged.emit(self.viewport.pixel_at(start), self.viewport.pixel_at(end), released)


def on_screen(to_screen: QTransform, pixel: tuple[float, float]) -> QPointF:
    """The centre of the pixel at a row and a column."""
    return to_screen.map(QPointF(pixel[1] + 0.5, pixel[0] + 0.5))
