"""Draws the marks, and the outline of the chosen object, over every view."""

import cv2
import numpy as np
from PyQt5.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF, QTransform

from focusrange.gui.explore.marks import Marks
from focusrange.gui.explore.readout import distance_text
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.picture_view import draw_tag, on_screen
from focusrange.processing.imaging.pictures import sample

OUTLINE_SIDE = 1000
MOST_CONTOURS = 50


class MarksOverlay:
    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._outline = QPainterPath()

    def outline(self, segment: int | None) -> None:
        self._outline, result = QPainterPath(), self._marks.result
        if segment is None or result is None:
            return
        mask = (sample(result.segments, OUTLINE_SIDE) == segment).astype(np.uint8)
        contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        scale = result.segments.shape[1] / mask.shape[1]
        for contour in sorted(contours, key=len)[-MOST_CONTOURS:]:
            corners = (cv2.approxPolyDP(contour, 0.6, True)[:, 0] + 0.5) * scale
            self._outline.addPolygon(QPolygonF(map(QPointF, *corners.T.tolist())))
            self._outline.closeSubpath()

    def __call__(self, painter: QPainter, to_screen: QTransform) -> None:
        marks = self._marks
        _stroke(painter, to_screen.map(self._outline), "white")
        boxes = [(box, "Level", theme.GOOD) for box in marks.level_boxes]
        boxes += zip(marks.step_boxes, ("Base", "Top"), [theme.WARNING] * 2, strict=False)
        for box, name, colour in [*boxes, *([(marks.draft, "", "white")] if marks.draft else [])]:
            rectangle, path = to_screen.mapRect(QRectF(*box)), QPainterPath()
            path.addRect(rectangle)
            _stroke(painter, path, colour)
            if name:
                above = QPointF(rectangle.center().x(), max(rectangle.top() - 12, 10))
                draw_tag(painter, above, name, colour)
        if marks.line:
            start, end = (on_screen(to_screen, pixel) for pixel in marks.line)
            _stroke(painter, _joined([start, end], dot_px=0), theme.BRIGHT)
            draw_tag(painter, start, "A", theme.BRIGHT)
            draw_tag(painter, end, "B", theme.BRIGHT)
        if points := [on_screen(to_screen, pixel) for pixel in marks.points]:
            _stroke(painter, _joined(points, dot_px=3.5), "white")
            if marks.distance and marks.result and marks.distance.length is not None:
                middle = QLineF(*points).center() - QPointF(0, 14)
                draw_tag(painter, middle, distance_text(marks.distance))


def _joined(points: list[QPointF], dot_px: float) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon(QPolygonF(points))
    for point in points:
        path.addEllipse(point, dot_px, dot_px)
    return path


def _stroke(painter: QPainter, path: QPainterPath, colour: str) -> None:
    """With a dark edge, so that it shows on any picture."""
    for ink, width in ((QColor(0, 0, 0, 170), 4), (QColor(colour), 1.8)):
        painter.strokePath(path, QPen(ink, width, Qt.SolidLine, Qt.RoundCap, Qt.RoundJoin))
