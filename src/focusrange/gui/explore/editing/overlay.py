"""What is drawn over every view: the marks, the chosen object's outline, and the brush."""

from functools import cached_property

import cv2
import numpy as np
from PyQt5.QtCore import QPointF, Qt
from PyQt5.QtGui import QColor, QPainter, QPen, QPolygonF, QTransform

from focusrange.gui.explore.editing.grips import grips_of
from focusrange.gui.explore.editing.tools import RETOUCH, UNPAINT, Hand
from focusrange.gui.explore.editing.workbench import LEVEL, Workbench
from focusrange.gui.explore.views.layers import Window
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.drawing import Annotation, draw_handles, screen_places
from focusrange.gui.widgets.verdict import VERDICT_COLOURS
from focusrange.io.reports.numbers import reading_text
from focusrange.processing.inspection.measuring.points import Pixel
from focusrange.processing.inspection.places import corners

OUTLINE_SIDE = 800
MOST_CONTOURS = 20
MOST_DEFECTS = 100
CLOSED = [0, 1, 2, 3, 0]
CIRCLE = np.array([(np.cos(turn), np.sin(turn)) for turn in np.linspace(0, 2 * np.pi, 13)])


class MarkOverlay:
    def __init__(self, bench: Workbench, hand: Hand) -> None:
        self._bench, self._hand = bench, hand
        self.pointer: Pixel | None = None
        self.outline: list[Annotation] = []
        bench.changed.connect(lambda: vars(self).pop("_marks", None))

    def figures(self) -> list[Annotation]:
        hand = self._hand
        drafts = [corners(box)[CLOSED] for box in hand.boxes]
        drafts += [] if hand.draft is None else [hand.draft]
        if len(hand.path) > 1 and hand.tool is not RETOUCH:
            drafts.append(np.array(hand.path)[:, ::-1])
        for stroke in self._bench.edits.strokes if hand.tool is UNPAINT else ():
            points = np.array(stroke.points, float)
            drafts.append(points if len(points) > 1 else points + stroke.radius_px * CIRCLE)
        return [*self.outline, *self._marks, *(Annotation(path, "white") for path in drafts)]

    @cached_property
    def _marks(self) -> list[Annotation]:
        """A mark is tagged with its name, and the selected one with its value too.

        One that passes has a white line, since green is lost on a map that is mostly green.
        """
        bench, figures = self._bench, []
        for grip in grips_of(bench.marks):
            path = grip.outline if grip.key == "line" else grip.outline[CLOSED]
            selected = grip.index == bench.selected
            text, colour, line = "Level" * (grip.key == 0), theme.BRIGHT, theme.BRIGHT
            if grip.index != LEVEL:
                mark = bench.marks.measure[grip.index]
                reading = bench.reading(mark)
                verdict, text = reading.verdict if reading else "", mark.name
                colour = VERDICT_COLOURS.get(verdict, theme.TEXT)
                line = colour if verdict in ("fail", "unsure") else "white"
                if reading and selected:
                    text += f": {reading_text(bench.units.converted(reading))}"
                text = text if grip.key == mark.PLACES[-1] else str(grip.key) * selected
                for defect in reading.defects[:MOST_DEFECTS] if reading else ():
                    radius = max(bench.result.geometry.shape) / 70
                    figures.append(Annotation((defect.column, defect.row) + radius * CIRCLE, line))
                fitted = reading.fitted if reading and grip.key == mark.PLACES[0] else ()
                figures += [Annotation(np.vstack([circle, circle[:1]]), line) for circle in fitted]
            figures.append(Annotation(path, line, text, selected, colour))
        return figures

    def __call__(self, painter: QPainter, to_screen: QTransform) -> None:
        """What only the flat views show."""
        bench, hand = self._bench, self._hand
        for grip in grips_of(bench.marks):
            if grip.index == bench.selected:
                draw_handles(painter, screen_places(to_screen, grip.outline))
        path = screen_places(to_screen, np.reshape(hand.path, (-1, 2))[:, ::-1])
        if hand.tool is not RETOUCH:
            draw_handles(painter, path[:1])
            return
        radius = hand.brush_px * to_screen.m11()
        ink = QColor(255, 255, 255, 90)
        painter.setPen(QPen(ink, 2 * radius, Qt.SolidLine, Qt.RoundCap, Qt.RoundJoin))
        painter.drawPolyline(QPolygonF(map(QPointF, *path.T.tolist())))
        if self.pointer:
            painter.setPen(QColor("white"))
            centre = screen_places(to_screen, np.array(self.pointer[::-1]))
            painter.drawEllipse(QPointF(*centre), radius, radius)


def outline_of(segments: np.ndarray, label: int) -> list[Annotation]:
    mask = Window.whole(segments.shape, OUTLINE_SIDE).of_map(segments) == label
    contours = cv2.findContours(mask.view("u1"), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    scale, figures = np.divide(segments.shape, mask.shape)[::-1], []
    for contour in sorted(contours, key=len)[-MOST_CONTOURS:]:
        path = (cv2.approxPolyDP(contour, 0.6, True)[:, 0] + 0.5) * scale - 0.5
        figures.append(Annotation(np.vstack([path, path[:1]]), "white"))
    return figures
