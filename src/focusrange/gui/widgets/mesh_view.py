"""A mesh over a ruled floor, with labelled axes. Only this module needs OpenGL."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from PyQt5.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent, QRegion, QVector3D
from PyQt5.QtWidgets import QWidget
from pyqtgraph.opengl import GLLinePlotItem, GLMeshItem, GLViewWidget

from focusrange.gui.widgets import theme
from focusrange.gui.widgets.parts import row
from focusrange.io.reports.numbers import round_ticks, span_notation

FIELD_DEGREES = 30
LABEL_GAP_PX = 16


class _Sheet(QWidget):
    """Lies over the mesh, which Qt then need not render again when only a mark has moved."""

    def __init__(self, draw: Callable[[QPainter], None]) -> None:
        super().__init__()
        self.setAttribute(Qt.WA_TransparentForMouseEvents)
        self._draw = draw

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.Antialiasing)
            self._draw(painter)


class MeshView(GLViewWidget):
    """Points are in the part's own units, with Z up. The scene scales them to about 1 wide."""

    def __init__(self, overlay: Callable[[QPainter, QRegion], None]) -> None:
        """`overlay` is told the room that the axes' words have taken."""
        self.sheet = _Sheet(self._draw_over)
        super().__init__()
        self.setLayout(row(self.sheet))
        self.setBackgroundColor(theme.CANVAS)
        self._overlay = overlay
        self._mesh = GLMeshItem(computeNormals=False)
        self._floor = GLLinePlotItem(mode="lines", color=theme.LINE, glOptions="opaque")
        self._mesh.hide()
        self.addItem(self._floor)
        self.addItem(self._mesh)
        self._bounds, self._scale = np.eye(2, 3), np.ones(3)
        self._axes: Sequence[tuple[str, str]] = ()

    def set_mesh(self, points: np.ndarray, faces: np.ndarray, colours: np.ndarray) -> None:
        self._mesh.setVisible(len(faces) > 0)
        self._mesh.setMeshData(vertexes=points, faces=faces, vertexColors=colours)

    def set_axes(
        self, bounds: np.ndarray, axes: Sequence[tuple[str, str]], scales: np.ndarray
    ) -> None:
        """The lowest and the highest corner, and each axis's name, unit and exaggeration."""
        self._bounds, self._axes = bounds, axes
        self._scale = scales / (np.ptp(bounds, axis=0) * scales).max()
        (left, front, floor), (right, back, _) = bounds
        lines = [[(x, front), (x, back)] for x in [left, *round_ticks(left, right), right]]
        lines += [[(left, y), (right, y)] for y in [front, *round_ticks(front, back), back]]
        self._floor.setData(pos=np.insert(np.reshape(lines, (-1, 2)), 2, floor, axis=1))
        for item in (self._mesh, self._floor):
            item.resetTransform()
            item.scale(*self._scale)
            item.translate(*(-bounds.mean(0) * self._scale), local=False)
        self._floor.translate(0, 0, -0.01)  # or it would flicker through a flat base

    def fit(self, from_above: bool) -> None:
        """From the front left."""
        self.setCameraParams(
            center=QVector3D(), fov=FIELD_DEGREES, elevation=36 if from_above else 18, azimuth=-115
        )
        self._keep_in_sight()

    def resizeGL(self, width: int, height: int) -> None:
        self._keep_in_sight()

    def _keep_in_sight(self) -> None:
        turn = np.reshape(self.viewMatrix().data(), (4, 4))[:3, :3]
        seen = self._normalised(np.array(list(product(*self._bounds.T)))) @ turn
        slopes = np.tan(np.radians(FIELD_DEGREES / 2)) * np.array([1, self.height() / self.width()])
        self.setCameraPosition(distance=1.2 * (np.abs(seen[:, :2]) / slopes + seen[:, 2:]).max())

    def project(self, points: np.ndarray) -> np.ndarray:
        """(N, 3) points, as (N, 2) places on the widget."""
        viewport = self.getViewport()
        matrix = self.projectionMatrix(viewport, viewport) * self.viewMatrix()
        clip = np.insert(self._normalised(points), 3, 1, axis=1) @ np.reshape(matrix.data(), (4, 4))
        flat = clip[:, :2] / np.maximum(clip[:, 3:], 1e-3)
        return (flat * (1, -1) + 1) * (self.width(), self.height()) / 2

    def update(self) -> None:
        """pyqtgraph calls this whenever the camera moves."""
        super().update()
        self.sheet.update()

    def _draw_over(self, painter: QPainter) -> None:
        if self._axes:
            self._overlay(painter, self._draw_axes(painter))

    def _normalised(self, points: np.ndarray) -> np.ndarray:
        return (points - self._bounds.mean(0)) * self._scale

    def _draw_axes(self, painter: QPainter) -> QRegion:
        """Two run along the floor's nearest edges, and one stands on its leftmost corner."""
        floor = np.array(list(product(*self._bounds.T)))[::2]
        places = self.project(floor)
        nearest, leftmost = floor[places[:, 1].argmax()], floor[places[:, 0].argmin()]
        taken = QRegion()
        for axis, corner in enumerate((nearest, nearest, leftmost)):
            name, unit = self._axes[axis]
            low, high = self._bounds[:, axis]
            values = np.array([low, high, *round_ticks(low, high)])
            points = np.tile(corner, (len(values), 1))
            points[:, axis] = values
            start, end, *ticks = self.project(points)
            outward = (end - start)[::-1] * (1, -1) / max(float(np.hypot(*(end - start))), 1e-6)
            outward *= LABEL_GAP_PX * np.sign(outward @ (start - places.mean(0)))
            notation = span_notation(high - low, unit)
            painter.setPen(QColor(theme.TEXT))
            title = end - (0, 16) if axis == 2 else (start + end) / 2 + outward * (4.6, 2.3)
            taken = _write(painter, title, f"{name} ({notation.unit})", taken)
            painter.setPen(QColor(theme.MUTED))
            painter.drawLine(QLineF(*start, *end))
            for value, place in zip(values[2:], ticks, strict=True):
                painter.drawLine(QLineF(*place, *(place + outward / 4)))
                taken = _write(painter, place + outward * (1.25, 0.9), notation.exact(value), taken)
        return taken


def _write(painter: QPainter, centre: np.ndarray, text: str, taken: QRegion) -> QRegion:
    """Unless it would run into other words. Returns the room that is taken then."""
    metrics = painter.fontMetrics()
    box = QRectF(0, 0, metrics.horizontalAdvance(text) + 4, metrics.ascent())
    box.moveCenter(QPointF(*centre))
    if taken.intersects(box.toRect()):
        return taken
    painter.drawText(box, Qt.AlignCenter | Qt.TextDontClip, text)
    return taken.united(box.toRect())
