"""One, two or four views that share their zoom and their pointer. Each shows a layer."""

from collections.abc import Callable, Sequence
from functools import partial

from PyQt5.QtCore import QLineF, QRectF, pyqtSignal
from PyQt5.QtGui import QColor, QPainter, QPen, QRegion, QTransform
from PyQt5.QtWidgets import QButtonGroup, QFrame, QGridLayout

from focusrange.gui.explore.views.layers import Layer
from focusrange.gui.explore.views.pane import Pane
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.drawing import Annotation, draw_tags, screen_places
from focusrange.gui.widgets.memory import recall, remember
from focusrange.gui.widgets.parts import button, frame, row
from focusrange.gui.widgets.picture import Viewport
from focusrange.gui.widgets.picture_view import PaintOverlay, on_screen
from focusrange.gui.widgets.workers import Worker

COUNTS = (1, 2, 4)
CROWDED_PX = 340


class Panes(QFrame):
    hovered = pyqtSignal(object)
    clicked = pyqtSignal(object)
    dragged = pyqtSignal(object, object, bool)

    def __init__(self, name: str, usual: Sequence[str], painter: Worker) -> None:
        """The layout is remembered under `name`. `usual` names the first layer of each pane."""
        super().__init__()
        self.setProperty("role", "grid")
        self._name = name
        self._layers: Sequence[Layer] = ()
        self._wanted = [recall(f"{name}/pane{n}", layer) for n, layer in enumerate(usual)]
        self._pointer: tuple[Pane, tuple[int, int]] | None = None
        self.overlay: PaintOverlay | None = None
        self.figures: Callable[[], Sequence[Annotation]] = list
        """Drawn over every view, the 3-D one too."""
        self.viewport = Viewport()
        self.all = [Pane(self.viewport, painter, lambda: self.figures()) for _ in usual]
        grid = QGridLayout(self, spacing=1)
        grid.setContentsMargins(0, 0, 0, 0)
        for index, pane in enumerate(self.all):
            grid.addWidget(pane, index // 2, index % 2)
            pane.view.overlay = partial(self._draw_over, pane)
            pane.view.tags = partial(self._draw_tags, pane)
            pane.view.hovered.connect(partial(self._hover, pane))
            pane.view.clicked.connect(self.clicked)
            pane.view.dragged.connect(self.dragged)
            pane.choice.activated.connect(partial(self._note_choice, index))

        fit = button("Fit", "Show the whole picture (Ctrl+0)", self.fit, "flat")
        self.controls, self._counts = frame(row(fit, spacing=2)), QButtonGroup(self)
        """For the page's tool bar."""
        for count in COUNTS:
            choice = button(
                "", f"{count} view{'s' * (count > 1)}", partial(self.split, count), "flat"
            )
            choice.setIcon(theme.icon(f"panes-{count}"))
            choice.setCheckable(True)
            self._counts.addButton(choice, count)
            self.controls.layout().addWidget(choice)
        count = recall(f"{name}/panes", 2)
        self.split(count if count in COUNTS else 2)

    @property
    def visible(self) -> list[Pane]:
        return self.all[: self._counts.checkedId()]

    def offer(self, layers: Sequence[Layer]) -> None:
        self._layers = layers
        self.viewport.cover(tuple(map(max, zip(*(layer.shape for layer in layers), strict=True))))
        self._fill()

    def bring_up(self, layer: str) -> None:
        """In the last view, unless another already shows it."""
        if all(pane.shown != layer for pane in self.visible):
            self._wanted[len(self.visible) - 1] = layer
            self.visible[-1].choice.choose(layer)

    def exchange(self, layer: str, other: str) -> None:
        """From the next offer on, show the other in its place."""
        if other not in self._wanted[: len(self.visible)]:
            self._wanted = [other if wanted == layer else wanted for wanted in self._wanted]

    def split(self, count: int) -> None:
        remember(f"{self._name}/panes", count)
        self._counts.button(count).setChecked(True)
        for index, pane in enumerate(self.all):
            pane.setVisible(index < count)
        self.layout().setColumnStretch(0, 1)
        self.layout().setColumnStretch(1, int(count > 1))
        self.layout().setRowStretch(0, 1)
        self.layout().setRowStretch(1, int(count > 2))
        self._fill()

    def fit(self) -> None:
        self.viewport.fit()
        for pane in self.all:
            pane.surface.fit()

    def redraw(self) -> None:
        for pane in self.visible:
            pane.view.update()
            pane.surface.redraw()

    def _fill(self) -> None:
        names = [layer.name for layer in self._layers]
        for pane, wanted, fallback in zip(
            self.all, self._wanted, [*names, *[""] * 4], strict=False
        ):
            layers = self._layers if pane in self.visible else ()
            pane.offer(layers, wanted if wanted in names else fallback)

    def _note_choice(self, index: int) -> None:
        self._wanted[index] = self.all[index].shown
        remember(f"{self._name}/pane{index}", self._wanted[index])

    def _hover(self, pane: Pane, pixel: tuple[int, int] | None) -> None:
        self._pointer = (pane, pixel) if pixel else None
        self.hovered.emit(pixel)
        for other in self.visible:
            if other is not pane:
                other.view.update()

    def _draw_tags(
        self, pane: Pane, painter: QPainter, to_screen: QTransform, taken: QRegion
    ) -> None:
        crowded = to_screen.mapRect(self.viewport.bounds).width() < CROWDED_PX
        tagged = [
            (one, screen_places(to_screen, one.corners)) for one in self.figures() if one.text
        ]
        draw_tags(painter, tagged, QRectF(pane.view.rect()), taken, crowded)

    def _draw_over(self, pane: Pane, painter: QPainter, to_screen: QTransform) -> None:
        for figure in self.figures():
            figure.draw(painter, screen_places(to_screen, figure.corners))
        if self.overlay:
            self.overlay(painter, to_screen)
        if self._pointer and self._pointer[0] is not pane:
            place = on_screen(to_screen, self._pointer[1])
            arms = [QLineF(-8, 0, 8, 0).translated(place), QLineF(0, -8, 0, 8).translated(place)]
            for colour, width in (("black", 3), ("white", 1)):
                painter.setPen(QPen(QColor(colour), width))
                painter.drawLines(arms)
