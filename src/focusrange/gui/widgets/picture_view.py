"""A picture that zooms and pans, and reports the pointer in its rows and columns."""

from collections.abc import Callable

from PyQt5.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QTransform, QWheelEvent
from PyQt5.QtWidgets import QApplication, QSizePolicy, QWidget

from focusrange.gui.widgets import theme
from focusrange.gui.widgets.picture import Legend, Picture, Viewport

Overlay = Callable[[QPainter, QTransform], None]
"""Draws over the picture, given the transform from its pixels to the screen."""


class PictureView(QWidget):
    hovered = pyqtSignal(object)
    """A pixel, or None off the picture."""
    clicked = pyqtSignal(object)
    dragged = pyqtSignal(object, object, bool)
    """Both ends, and whether the button is released. Only while `draws` is set."""

    def __init__(self, viewport: Viewport | None = None, placeholder: str = "") -> None:
        super().__init__(mouseTracking=True, focusPolicy=Qt.ClickFocus)
        self.setAttribute(Qt.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Expanding, QSizePolicy.Expanding)
        self.setMinimumSize(120, 90)
        self.viewport, self.placeholder = viewport or Viewport(), placeholder
        self.picture: Picture | None = None
        self.overlay: Overlay | None = None
        self.draws = False
        """Whether the left button draws. The other buttons always pan."""
        self._pressed: tuple[QPoint, QPointF] | None = None
        self._moved = False
        self.viewport.changed.connect(self.update)

    def display(self, picture: Picture | None) -> None:
        self.picture = picture
        self.update()

    def magnify(self, factor: float) -> None:
        self.viewport.magnify(factor, self.size())

    def show_actual_pixels(self) -> None:
        self.magnify(1 / self._device_scale)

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
        target = to_screen.mapRect(self.viewport.bounds)
        self.picture.draw(painter, target)
        painter.setRenderHint(QPainter.Antialiasing)
        if self.overlay:
            self.overlay(painter, to_screen)
        self._draw_legend(painter, self.picture.legend, target)
        if self.viewport.zoom > 1.001:
            corner = QPointF(self.width() - 32, self.height() - 18)
            draw_tag(painter, corner, f"{self._device_scale:.0%}")

    def wheelEvent(self, event: QWheelEvent) -> None:
        factor = 1.25 ** (event.angleDelta().y() / 120)
        self.viewport.magnify(factor, self.size(), self._place(event.pos()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture:
            self._pressed, self._moved = (event.pos(), self._place(event.pos())), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._place(event.pos())
        if self._pressed:
            travel = (event.pos() - self._pressed[0]).manhattanLength()
            self._moved |= travel >= QApplication.startDragDistance() / 2
            if self._moved and self.draws and event.buttons() == Qt.LeftButton:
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
        if self._moved and self.draws:
            self._report_drag(pressed[1], place, released=True)
        elif not self._moved and self.viewport.bounds.contains(place):
            self.clicked.emit(self.viewport.pixel_at(place))

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def _draw_legend(self, painter: QPainter, legend: Legend, target: QRectF) -> None:
        for number, left, top in legend.numbers:
            offset = QPointF(left * target.width(), top * target.height()) / 100
            draw_tag(painter, target.topLeft() + offset, str(number))
        corner = QRectF(self.rect()).bottomLeft()
        for line, (meaning, colour) in enumerate(legend.keys.items()):
            text = f"/// {meaning}"
            offset = QPointF(
                painter.fontMetrics().horizontalAdvance(text) / 2 + 10, -13 - 21 * line
            )
            draw_tag(painter, corner + offset, text, QColor(*colour).lighter(140).name())

    @property
    def _device_scale(self) -> float:
        return self.viewport.scale(self.size()) * self.devicePixelRatioF()

    def _place(self, screen: QPoint) -> QPointF:
        return self.viewport.to_screen(self.size()).inverted()[0].map(QPointF(screen))

    def _report_drag(self, start: QPointF, end: QPointF, released: bool) -> None:
        self.dragged.emit(self.viewport.pixel_at(start), self.viewport.pixel_at(end), released)


def on_screen(to_screen: QTransform, pixel: tuple[float, float]) -> QPointF:
    """The centre of the pixel at a row and a column."""
    return to_screen.map(QPointF(pixel[1] + 0.5, pixel[0] + 0.5))


def draw_tag(painter: QPainter, centre: QPointF, text: str, colour: str = theme.TEXT) -> None:
    """Words that can be read on any picture."""
    metrics = painter.fontMetrics()
    box = QRectF(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)
    box.moveCenter(centre)
    painter.setPen(Qt.NoPen)
    painter.setBrush(QColor(0, 0, 0, 185))
    painter.drawRoundedRect(box, 4, 4)
    painter.setBrush(Qt.NoBrush)
    painter.setPen(QColor(colour))
    painter.drawText(box, Qt.AlignCenter, text)
