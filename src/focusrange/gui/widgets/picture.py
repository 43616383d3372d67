"""A picture made ready to draw, and the part of it that is in view."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from PyQt5.QtCore import QObject, QPointF, QRectF, QSize, pyqtSignal
from PyQt5.QtGui import QImage, QPainter, QTransform

from focusrange.gui.widgets.colour_bar import ColourScale

SMALLEST_LEVEL_PX = 400
MOST_MAGNIFIED = 40


@dataclass(frozen=True)
class Ruler:
    """For the scale bar."""

    mm_per_pixel: float
    where: str = ""


@dataclass(frozen=True)
class Legend:
    caption: str = ""
    scale: ColourScale | None = None
    keys: Mapping[str, tuple[int, int, int]] = field(default_factory=dict)
    """What each colour of hatching means."""
    tags: Sequence[tuple[str, float, float]] = ()
    """To print on the picture, at their places from the left and the top, in percent."""
    ruler: Ruler | None = None


class Picture:
    """It holds each halving of itself, so drawing takes a time set by the screen, not the camera.

    Make it on a worker's thread.
    """

    def __init__(self, rgb: np.ndarray, legend: Legend | None = None) -> None:
        self.legend = legend or Legend()
        self._levels = [cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2BGRA)]
        while min(self._levels[-1].shape[:2]) >= 2 * SMALLEST_LEVEL_PX:
            half = cv2.resize(self._levels[-1], None, None, 0.5, 0.5, cv2.INTER_AREA)
            self._levels.append(half)

    @property
    def shape(self) -> tuple[int, int]:
        return self._levels[0].shape[:2]

    def draw(self, painter: QPainter, target: QRectF) -> None:
        width_px = target.width() * painter.device().devicePixelRatioF()
        sharp_enough = [level for level in self._levels if level.shape[1] >= width_px]
        level = sharp_enough[-1] if sharp_enough else self._levels[0]
        rows, columns = level.shape[:2]
        painter.setRenderHint(QPainter.SmoothPixmapTransform, width_px < 3 * columns)
        painter.drawImage(target, QImage(level.data, columns, rows, QImage.Format_RGB32))


class Viewport(QObject):
    """Zoom and pan. Views that share one are linked, whatever their sizes."""

    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.shape = (1, 1)
        self.fit()

    def cover(self, shape: tuple[int, ...]) -> None:
        """Take the pixel grid that every picture is stretched over. The same one keeps the zoom."""
        if shape[:2] != self.shape:
            self.shape = shape[0], shape[1]
            self.fit()

    @property
    def bounds(self) -> QRectF:
        return QRectF(0, 0, self.shape[1], self.shape[0])

    def fit(self) -> None:
        self.zoom, self.centre = 1.0, self.bounds.center()
        self.changed.emit()

    def scale(self, size: QSize) -> float:
        """Screen pixels to a pixel of the picture, in a view of that size."""
        return self.zoom * min(size.width() / self.shape[1], size.height() / self.shape[0])

    def to_screen(self, size: QSize) -> QTransform:
        scale = self.scale(size)
        centred = QTransform().translate(size.width() / 2, size.height() / 2).scale(scale, scale)
        return centred.translate(-self.centre.x(), -self.centre.y())

    def magnify(self, factor: float, size: QSize, about: QPointF | None = None) -> None:
        about = self.centre if about is None else about
        factor = max(min(factor, MOST_MAGNIFIED / self.scale(size)), 1 / self.zoom)
        self.zoom *= factor
        self.move_to(about + (self.centre - about) / factor)

    def move_to(self, centre: QPointF) -> None:
        middle = self.bounds.center()
        slack = middle * (1 - 1 / self.zoom)
        self.centre = middle + QPointF(
            float(np.clip(centre.x() - middle.x(), -abs(slack.x()), abs(slack.x()))),
            float(np.clip(centre.y() - middle.y(), -abs(slack.y()), abs(slack.y()))),
        )
        self.changed.emit()

    def pixel_at(self, place: QPointF) -> tuple[int, int]:
        """The nearest row and column."""
        row = min(max(math.floor(place.y()), 0), self.shape[0] - 1)
        return row, min(max(math.floor(place.x()), 0), self.shape[1] - 1)
