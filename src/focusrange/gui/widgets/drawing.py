"""Lines and words that can be read on any picture."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PyQt5.QtCore import QPointF, QRect, QRectF, QSizeF, Qt
from PyQt5.QtGui import QColor, QPainter, QPen, QPolygonF, QRegion, QTransform

from focusrange.gui.widgets import theme

HANDLE_PX, GAP_PX = 7, 3
STRAIGHT_PX = 0.3  # a path's lesser bends do not show, and each is slow to draw
FAR_PX = 1e6  # past this, float32 is too coarse for a place on the screen
MOST_TAGS = 30  # in sight. More would hide the picture


@dataclass(frozen=True)
class Annotation:
    """A path over a picture, which the 3-D view drapes over the surface."""

    corners: np.ndarray
    """(N, 2): column and row. A closed path ends where it starts."""
    colour: str
    """Of its line, which has a black edge so that it shows on any colour."""
    text: str = ""
    selected: bool = False
    text_colour: str = theme.TEXT

    def draw(self, painter: QPainter, places: np.ndarray) -> None:
        """`places` is the path on the screen."""
        own_width = 2.6 if self.selected else 1.6
        line = QPolygonF(map(QPointF, *_straightened(places).T.tolist()))
        for ink, width in (("black", own_width + 2.4), (self.colour, own_width)):
            painter.setPen(QPen(QColor(ink), width, Qt.SolidLine, Qt.SquareCap, Qt.BevelJoin))
            painter.drawPolyline(line)


def _straightened(places: np.ndarray) -> np.ndarray:
    """OpenCV would drop a last point that is the first again, and never returns from NaNs."""
    if len(places) <= 5 or not np.abs(places).max() < FAR_PX:
        return places
    bends = cv2.approxPolyDP(places[:-1].astype(np.float32), STRAIGHT_PX, False)
    return np.vstack([bends[:, 0], places[-1:]])


def draw_tags(
    painter: QPainter,
    figures: Sequence[tuple[Annotation, np.ndarray]],
    view: QRectF,
    taken: QRegion,
    crowded: bool,
) -> None:
    """Each figure's text, at the first place by its path on the screen that is free and in sight.

    The selected ones choose first. A `crowded` view tags no others, nor does one with too many in
    sight. One that finds no room goes without, since a click on its mark still names it.
    """
    tagged = [(figure, _tagged_room(places)) for figure, places in figures if figure.text]
    tagged = [pair for pair in tagged if view.intersects(pair[1].adjusted(-1, -1, 1, 1))]
    if crowded or len(tagged) > MOST_TAGS:
        tagged = [pair for pair in tagged if pair[0].selected]
    for figure, around in sorted(tagged, key=lambda pair: not pair[0].selected):
        box = _tag_box(painter, figure.text)
        for centre in _places_by(around, box.height() + GAP_PX):
            box.moveCenter(centre)
            box.moveLeft(max(min(box.left(), view.right() - box.width()), view.left()))
            box.moveTop(max(min(box.top(), view.bottom() - box.height()), view.top()))
            if not taken.intersects(box.toAlignedRect()):
                taken = taken.united(
                    draw_tag(painter, box.center(), figure.text, figure.text_colour)
                )
                break


def _tagged_room(places: np.ndarray) -> QRectF:
    """The box around a closed path, or the middle of a line."""
    xs, ys = places.T.tolist()
    if math.dist((xs[0], ys[0]), (xs[-1], ys[-1])) > STRAIGHT_PX:
        return QRectF(QPointF(*np.median(places, 0)), QSizeF())
    return QRectF(QPointF(min(xs), min(ys)), QPointF(max(xs), max(ys)))


def _places_by(around: QRectF, pitch: float) -> Iterator[QPointF]:
    """Above it, below it, just inside it, and then a line further out."""
    above, below = around.top() - pitch / 2 - 1, around.bottom() + pitch / 2 + 1
    inside = (above + pitch + 2, below - pitch - 2) if around.height() > pitch else ()
    for y in (above, *inside[:1], below, *inside[1:], above - pitch, below + pitch):
        yield QPointF(around.center().x(), y)


def screen_places(to_screen: QTransform, corners: np.ndarray) -> np.ndarray:
    """Of (N, 2) columns and rows, in which a pixel's centre is a whole number."""
    return (corners + 0.5) * to_screen.m11() + (to_screen.dx(), to_screen.dy())


def draw_handles(painter: QPainter, places: np.ndarray) -> None:
    painter.setPen(QColor("black"))
    painter.setBrush(QColor("white"))
    for left, top in (places - HANDLE_PX / 2).tolist():
        painter.drawRect(QRectF(left, top, HANDLE_PX, HANDLE_PX))
    painter.setBrush(Qt.NoBrush)


def draw_tag(painter: QPainter, centre: QPointF, text: str, colour: str = theme.TEXT) -> QRect:
    """Returns the room that it takes."""
    box = _tag_box(painter, text)
    box.moveCenter(centre)
    draw_backing(painter, box)
    painter.setPen(QColor(colour))
    painter.drawText(box, Qt.AlignCenter, text)
    return box.toAlignedRect()


def _tag_box(painter: QPainter, text: str) -> QRectF:
    metrics = painter.fontMetrics()
    return QRectF(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)


def draw_backing(painter: QPainter, box: QRectF) -> None:
    painter.setPen(Qt.NoPen)
    painter.setBrush(QColor(theme.CANVAS))
    painter.drawRoundedRect(box, 4, 4)
    painter.setBrush(Qt.NoBrush)
