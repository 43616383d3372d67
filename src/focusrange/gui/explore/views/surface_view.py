"""The 3-D view, or why there is none."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from PyQt5.QtCore import QRectF, Qt, QTimer
from PyQt5.QtGui import QOpenGLContext, QPainter, QRegion
from PyQt5.QtWidgets import QFrame

from focusrange.gui.explore.views.surface import SurfaceMesh, load_scene
from focusrange.gui.widgets.choices import Choice
from focusrange.gui.widgets.drawing import Annotation, draw_tags
from focusrange.gui.widgets.parts import label, row

STRETCHES = (1, 2, 5, 10, 20, 50, 100, 200, 500)
CROWDED_PX = 700
MOST_PATHS = 5000
SPECK = np.zeros((3, 3), "f4"), np.array([[0, 1, 2]], "u4"), np.zeros((3, 4), "u1")
"""A mesh that shows nothing, and makes OpenGL compile its shader."""
NO_OPENGL = (
    "The 3-D view needs OpenGL 2.1, which this display does not offer.\n"
    "Everything else works. Export writes a point cloud and a mesh for other programs."
)


class SurfaceView(QFrame):
    """OpenGL is first touched when there is a surface to show."""

    def __init__(self, figures: Callable[[], Sequence[Annotation]]) -> None:
        super().__init__()
        self.setProperty("role", "canvas")
        self.notice = label("", "muted", wrap=True)
        self.notice.setAlignment(Qt.AlignCenter)
        self.notice.setMargin(24)
        self.setLayout(row(self.notice))
        self.stretch = Choice("How far heights are exaggerated", {f"Z ×{n}": n for n in STRETCHES})
        """For the pane's header."""
        self.stretch.activated.connect(self._set_axes)
        self.scene: Any = None
        self._figures = figures
        self._surface: SurfaceMesh | None = None
        self._paths: dict[bytes, np.ndarray] = {}
        self._opening: Iterator[None] | None = None
        self._next_turn = QTimer(self, interval=20, timeout=self._advance)

    @property
    def ready(self) -> bool:
        return self.scene is not None and not self._next_turn.isActive()

    def display(self, surface: SurfaceMesh) -> None:
        earlier, self._surface = self._surface, surface
        if self.ready and earlier and surface.looks_like(earlier):
            return
        self._paths.clear()
        if self.ready:
            self._set_mesh()
            if not (earlier and np.array_equal(earlier.bounds, surface.bounds)):
                self._frame()
        elif self._opening is None:
            self._opening = self._open()
            self._next_turn.start()

    def fit(self) -> None:
        if self.scene:
            self.scene.fit(from_above=bool(self._surface and self._surface.relief_axis == 2))

    def redraw(self) -> None:
        if self.scene:
            self.scene.sheet.update()

    def _open(self) -> Iterator[None]:
        """Each of these is slow the first time, so each gets its own turn of the event loop."""
        context, module = QOpenGLContext(), load_scene()
        if not (module and context.create() and context.format().version() >= (2, 1)):
            self.notice.setText(NO_OPENGL)
            return
        yield
        self.scene = module.MeshView(self._draw_marks)
        self.scene.resize(self.size())
        self.notice.hide()
        self.layout().addWidget(self.scene)
        yield
        self.scene.set_mesh(*SPECK)
        yield
        self._frame()
        yield
        self._frame()  # another surface may have come meanwhile
        self._set_mesh()

    def _advance(self) -> None:
        if self._opening and next(self._opening, True):
            self._next_turn.stop()
            self.redraw()

    def _set_mesh(self) -> None:
        if surface := self._surface:
            self.scene.set_mesh(surface.points.reshape(-1, 3), surface.faces, surface.colours)

    def _frame(self) -> None:
        if surface := self._surface:
            natural = surface.natural_stretch if surface.to_scale else 1
            self.stretch.choose(max(n for n in STRETCHES if n <= max(natural, 1)))
            self._set_axes()
            self.fit()

    def _set_axes(self) -> None:
        if self.scene and (surface := self._surface):
            scales = np.ones(3)
            scales[surface.relief_axis] = self.stretch.currentData() * (
                1 if surface.to_scale else surface.natural_stretch
            )
            self.scene.set_axes(surface.bounds, surface.axes, scales)

    def _draped(self, surface: SurfaceMesh, corners: np.ndarray) -> np.ndarray:
        """Kept from one painting to the next, since few marks move between them."""
        if (key := corners.astype(float).tobytes()) not in self._paths:
            if len(self._paths) > MOST_PATHS:
                self._paths.clear()
            self._paths[key] = surface.draped(corners)
        return self._paths[key]

    def _draw_marks(self, painter: QPainter, taken: QRegion) -> None:
        if self.ready and (surface := self._surface):
            figures = [figure for figure in self._figures() if len(figure.corners) > 1]
            paths = [self._draped(surface, figure.corners) for figure in figures]
            places = self.scene.project(np.vstack([np.zeros((0, 3)), *paths]))
            each = np.split(places, np.cumsum([len(path) for path in paths], dtype=int))
            drawn = [*zip(figures, each, strict=False)]
            for figure, path in drawn:
                figure.draw(painter, path)
            draw_tags(painter, drawn, QRectF(self.scene.rect()), taken, self.width() < CROWDED_PX)
