"""One, two or four views that share their zoom and their pointer. Each shows a layer."""

from collections.abc import Sequence
from functools import partial

from PyQt5.QtCore import QLineF, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QPainter, QPen, QTransform
from PyQt5.QtWidgets import QButtonGroup, QFrame, QGridLayout, QSizePolicy, QSlider, QStackedWidget

from focusrange.gui.explore.layers import Layer
from focusrange.gui.explore.surface import Surface
from focusrange.gui.explore.surface_view import SurfaceView
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.colour_bar import ColourBar
from focusrange.gui.widgets.memory import recall, remember
from focusrange.gui.widgets.parts import Choice, Elided, button, column, frame, row
from focusrange.gui.widgets.picture import Picture, Viewport
from focusrange.gui.widgets.picture_view import Overlay, PictureView, on_screen
from focusrange.gui.widgets.workers import Task, Worker

COUNTS = (1, 2, 4)


class Pane(QFrame):
    def __init__(self, viewport: Viewport, painter: Worker) -> None:
        super().__init__()
        self.setProperty("role", "canvas")
        self._painter = painter
        self._layers: dict[str, Layer] = {}
        self._task: Task | None = None
        self.choice, self.variant = Choice("What this view shows"), Choice("How it is shown")
        for choice in (self.choice, self.variant):
            choice.setSizeAdjustPolicy(Choice.AdjustToContents)
            choice.setMinimumWidth(100)
        self.slider, self.caption = QSlider(Qt.Horizontal, pageStep=1), Elided("muted")
        self.slider.setToolTip("The frame to show")
        self.caption.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)
        self.view, self.surface, self.bar = PictureView(viewport), SurfaceView(), ColourBar()
        self._views = QStackedWidget()
        self._views.addWidget(self.view)
        self._views.addWidget(self.surface)
        header = row(self.choice, self.variant, self.slider, self.caption, spacing=8)
        header.setStretch(2, 3)
        header.setStretch(3, 4)
        self.setLayout(column(header, row(self._views, self.bar, spacing=0), spacing=6))
        self.layout().setContentsMargins(8, 6, 0, 6)
        self.choice.currentIndexChanged.connect(self._adopt_layer)
        self.variant.currentIndexChanged.connect(self._render)
        self.slider.valueChanged.connect(self._render)

    @property
    def shown(self) -> str:
        return self.choice.currentText()

    @property
    def ready(self) -> bool:
        return self._task not in self._painter.tasks

    def offer(self, layers: Sequence[Layer], wanted: str) -> None:
        self._layers = {layer.name: layer for layer in layers}
        same_as_before = wanted == self.shown
        self.choice.offer({name: name for name in self._layers})
        self.choice.blockSignals(True)
        self.choice.choose(wanted)
        self.choice.blockSignals(False)
        if layers:
            self._adopt_layer(keep_variant=same_as_before)
        else:
            self.view.display(None)

    def _adopt_layer(self, _: int = 0, keep_variant: bool = False) -> None:
        layer = self._layers[self.shown]
        variant = self.variant.currentText()
        self.variant.offer({name: name for name in layer.variants})
        self.variant.setVisible(bool(layer.variants))
        if keep_variant:
            self.variant.choose(variant)
        if layer.frames and self.slider.maximum() != layer.frames - 1:
            self.slider.setRange(0, layer.frames - 1)
            self.slider.setValue(layer.frames // 2)
        self.slider.setVisible(bool(layer.frames))
        self._render()

    def _render(self) -> None:
        layer = self._layers[self.shown]
        variant = self.slider.value() if layer.frames else max(self.variant.currentIndex(), 0)
        if self._task:
            self._task.cancel.set()
        self._task = self._painter.run("Drawing", lambda _: layer.render(variant), self._display)

    def _display(self, content: Picture | Surface) -> None:
        self.caption.setText(content.legend.caption)
        self.bar.display(content.legend.scale)
        if isinstance(content, Picture):
            self._views.setCurrentWidget(self.view)
            self.view.display(content)
        else:
            self._views.setCurrentWidget(self.surface)
            self.surface.display(content)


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
        self.overlay: Overlay | None = None
        self.viewport = Viewport()
        self.all = [Pane(self.viewport, painter) for _ in usual]
        grid = QGridLayout(self, spacing=1)
        grid.setContentsMargins(0, 0, 0, 0)
        for index, pane in enumerate(self.all):
            grid.addWidget(pane, index // 2, index % 2)
            pane.view.overlay = partial(self._draw_over, pane)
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

    def offer(self, layers: Sequence[Layer], shape: tuple[int, ...]) -> None:
        self._layers = layers
        self.viewport.cover(shape)
        self._fill()

    def bring_up(self, layer: str) -> None:
        """In the last view, unless another already shows it."""
        if all(pane.shown != layer for pane in self.visible):
            self._wanted[len(self.visible) - 1] = layer
            self.visible[-1].choice.choose(layer)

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

    def set_drawing(self, draws: bool) -> None:
        for pane in self.all:
            pane.view.draws = draws
            pane.view.setCursor(Qt.CrossCursor if draws else Qt.ArrowCursor)

    def redraw(self) -> None:
        self.viewport.changed.emit()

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

    def _draw_over(self, pane: Pane, painter: QPainter, to_screen: QTransform) -> None:
        if self.overlay:
            self.overlay(painter, to_screen)
        if self._pointer and self._pointer[0] is not pane:
            place = on_screen(to_screen, self._pointer[1])
            arms = [QLineF(-8, 0, 8, 0).translated(place), QLineF(0, -8, 0, 8).translated(place)]
            for colour, width in (("black", 3), ("white", 1)):
                painter.setPen(QPen(QColor(colour), width))
                painter.drawLines(arms)
