"""The XY stage from above, with all that has been seen on it. Places are in the stage's unit."""

import numpy as np
from PyQt5.QtCore import QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PyQt5.QtWidgets import QWidget

from focusrange.gui.live.preview import Preview
from focusrange.gui.live.station import Station
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.picture import Picture

Corners = tuple[float, float, float, float]

THUMBNAIL_PX = 192
VIEWS_ACROSS = 5
DRAG_PX = 5
ZOOM = 1.25


class StageMap(QWidget):
    clicked = pyqtSignal(float, float)
    dragged = pyqtSignal(tuple)
    """The stage's positions at two opposite corner tiles."""

    def __init__(self, station: Station) -> None:
        super().__init__(toolTip="Drag out the area  ·  Click to go there  ·  Scroll to zoom")
        self.setMinimumSize(120, 120)
        self.setCursor(Qt.CrossCursor)
        self._station = station
        self.area: Corners | None = None
        self.seen: dict[tuple[float, float], tuple[np.ndarray, QImage]] = {}
        """By the place of each picture: its size, and itself. The latest lies on top."""
        self._signs = np.ones(2)
        self._place, self._view, self._centre = np.zeros(2), np.zeros(2), np.zeros(2)
        self._reach = 0.0
        """From the centre to the nearer edge of the widget."""
        self._drag: list[QPointF] = []
        station.chosen.connect(self._forget)
        station.previewed.connect(self._show_live)
        station.arrived.connect(self._follow)

    def mirror(self, x: bool, y: bool) -> None:
        """For a stage whose X does not run to the picture's right, or whose Y does not run up."""
        self._signs = np.where([x, y], -1.0, 1.0)
        self.update()

    def show_area(self, area: Corners | None) -> None:
        self.area = area
        self._bring_into_view(*np.reshape(area or (), (-1, 2)))

    def lay(self, place: tuple[float, float], picture: Picture) -> None:
        """A picture of the whole view, at any size."""
        rows, columns = picture.shape
        image = QImage(THUMBNAIL_PX, max(THUMBNAIL_PX * rows // columns, 1), QImage.Format_RGB32)
        with QPainter(image) as painter:
            picture.draw(painter, QRectF(image.rect()))
        key = float(f"{place[0]:.5g}"), float(f"{place[1]:.5g}")
        self.seen.pop(key, None)
        self.seen[key] = self._view, image
        self.update()

    def on_screen(self, place: np.ndarray) -> QPointF:
        right, up = (place - self._centre) * self._signs * self._scale
        return QRectF(self.rect()).center() + QPointF(right, -up)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, stage = QPainter(self), self._station.readings and self._station.readings.stage
        painter.fillRect(self.rect(), QColor(theme.CANVAS))
        if not (stage and self._reach):
            return
        painter.fillRect(self._around(*np.transpose(stage.limits)), QColor(theme.BUTTON))
        painter.setRenderHint(QPainter.SmoothPixmapTransform)
        self._draw_seen(painter)
        painter.setPen(QPen(QColor(theme.BRIGHT), 2))
        if len(self._drag) == 2:
            painter.drawRect(QRectF(*self._drag))
        elif self.area:
            painter.drawRect(self._around(np.array(self.area[:2]), np.array(self.area[2:])))
        painter.setPen(QPen(QColor(theme.WARNING), 1.5))
        painter.drawRect(self._around(self._place, self._place))
        painter.setPen(QColor(theme.MUTED))
        width = f"{self.width() / self._scale:.3g} {stage.unit} across"
        painter.drawText(self.rect().adjusted(6, 0, 0, -4), Qt.AlignBottom, width)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.LeftButton and self._reach:
            self._drag = [event.localPos()]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag and (event.localPos() - self._drag[0]).manhattanLength() > DRAG_PX:
            self._drag[1:] = [event.localPos()]
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        places, self._drag = [*map(self._on_stage, self._drag)], []
        stage = self._station.readings and self._station.readings.stage
        if stage and len(places) == 1:
            self.clicked.emit(*np.clip(places[0], *np.transpose(stage.limits)).tolist())
        elif stage and places:
            # The corner tiles lie inside what was drawn.
            middle, half = np.mean(places, 0), np.maximum(np.ptp(places, 0) - self._view, 0) / 2
            corners = np.clip([middle - half, middle + half], *np.transpose(stage.limits))
            self.dragged.emit(tuple(corners.round(4).ravel().tolist()))
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._reach:
            held, factor = self._on_stage(event.posF()), ZOOM ** (-event.angleDelta().y() / 120)
            factor = float(np.clip(self._reach * factor / self._view.max(), 0.5, 500))
            factor *= self._view.max() / self._reach
            self._reach, self._centre = self._reach * factor, held + (self._centre - held) * factor
            self.update()

    @property
    def _scale(self) -> float:
        return min(self.width(), self.height()) / 2 / self._reach

    def _draw_seen(self, painter: QPainter) -> None:
        """The places are worked out together, since an area has up to 2,500 tiles."""
        if self.seen:
            sizes, images = zip(*self.seen.values(), strict=True)
            offsets = (np.array([*self.seen]) - self._centre) * self._signs * (1, -1)
            boxes = np.hstack([offsets - np.divide(sizes, 2), sizes]) * self._scale
            boxes[:, :2] += self.width() / 2, self.height() / 2
            for box, image in zip(boxes.tolist(), images, strict=True):
                painter.drawImage(QRectF(*box), image)

    def _on_stage(self, point: QPointF) -> np.ndarray:
        away = point - QRectF(self.rect()).center()
        return self._centre + self._signs * (away.x(), -away.y()) / self._scale

    def _around(self, one: np.ndarray, other: np.ndarray) -> QRectF:
        """What pictures cover from one place to another."""
        half = self._view / 2
        corners = np.minimum(one, other) - half, np.maximum(one, other) + half
        return QRectF(*map(self.on_screen, corners)).normalized()

    def _bring_into_view(self, *places: np.ndarray) -> None:
        for place in places if self._reach else ():
            needed = float((abs(place - self._centre) + self._view / 2).max())
            self._reach = max(self._reach, 1.05 * needed)
        self.update()

    def _show_live(self, preview: Preview) -> None:
        readings = self._station.readings
        if not (self.isVisible() and readings and readings.stage and readings.pixel_size_um):
            return
        pixel = readings.pixel_size_um / 1000 / readings.stage.mm_per_unit
        self._view = pixel * np.array(preview.picture.shape[::-1])
        if not self._reach:
            self._centre = np.array(readings.stage.position)
            self._reach = VIEWS_ACROSS / 2 * float(self._view.max())
            self.show_area(self.area)
        if not self._station.busy:
            self._place = np.array(readings.stage.position)
            self.lay(readings.stage.position, preview.picture)

    def _follow(self, axis: int, position: float) -> None:
        if axis:
            self._place[axis - 1] = position
            self._bring_into_view(self._place)

    def _forget(self) -> None:
        self.seen, self._reach = {}, 0.0
        self.update()
