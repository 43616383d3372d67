"""One view, with its choice of layer and its colour bar."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PyQt5.QtCore import QRectF, Qt, QTimer
from PyQt5.QtWidgets import QFrame, QSizePolicy, QSlider, QStackedWidget

from focusrange.gui.explore.views.layers import Layer, Look, Window
from focusrange.gui.explore.views.surface import SurfaceMesh
from focusrange.gui.explore.views.surface_view import SurfaceView
from focusrange.gui.widgets.choices import Choice
from focusrange.gui.widgets.colour_bar import ColourBar
from focusrange.gui.widgets.drawing import Annotation
from focusrange.gui.widgets.parts import Elided, column, row
from focusrange.gui.widgets.picture import Picture, Viewport
from focusrange.gui.widgets.picture_view import PictureView
from focusrange.gui.widgets.workers import Task, Worker

REST_MS = 60
"""How long the zoom and the pan must rest before the part in sight is drawn in detail."""


class Pane(QFrame):
    def __init__(
        self, viewport: Viewport, painter: Worker, figures: Callable[[], Sequence[Annotation]]
    ) -> None:
        super().__init__()
        self.setProperty("role", "canvas")
        self._painter = painter
        self._layers: dict[str, Layer] = {}
        self._tasks: dict[str, Task] = {}
        self.choice, self.variant = Choice("What this view shows"), Choice("How it is shown")
        self.slider, self.caption = QSlider(Qt.Horizontal, pageStep=1), Elided("muted")
        self.slider.setToolTip("The frame to show")
        self.caption.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Preferred)
        self.view, self.surface, self.bar = PictureView(viewport), SurfaceView(figures), ColourBar()
        choices = self.choice, self.variant, self.surface.stretch
        for choice, least_px in zip(choices, (100, 90, 70), strict=True):
            choice.setSizeAdjustPolicy(Choice.AdjustToContents)
            choice.setMinimumWidth(least_px)
        self.surface.stretch.hide()
        self._views = QStackedWidget()
        self._views.addWidget(self.view)
        self._views.addWidget(self.surface)
        header = row(*choices, self.slider, self.caption, spacing=8)
        header.setStretch(3, 3)
        header.setStretch(4, 4)
        self.setLayout(column(header, row(self._views, self.bar, spacing=0), spacing=6))
        self.layout().setContentsMargins(8, 6, 0, 6)

        self._rest = QTimer(self, singleShot=True, interval=REST_MS, timeout=self._render_detail)
        viewport.changed.connect(self._rest.start)
        self.view.resized.connect(self._rest.start)
        self.choice.currentIndexChanged.connect(self._adopt_layer)
        for signal in (
            self.variant.currentIndexChanged,
            self.slider.valueChanged,
            self.bar.adjusted,
        ):
            signal.connect(self._render)

    @property
    def shown(self) -> str:
        return self.choice.currentText()

    def offer(self, layers: Sequence[Layer], wanted: str) -> None:
        earlier, self._layers = self._layers.get(self.shown), {one.name: one for one in layers}
        self.choice.offer({name: name for name in self._layers})
        self.choice.blockSignals(True)
        self.choice.choose(wanted)
        self.choice.blockSignals(False)
        if not layers:
            self.view.display(None)
        elif earlier and replace(self._layers[self.shown], render=earlier.render) == earlier:
            self._render()  # the next part is seen as the last one was
        else:
            self._adopt_layer()

    def _adopt_layer(self) -> None:
        layer = self._layers[self.shown]
        self.bar.reset()
        self.variant.offer({name: name for name in layer.variants})
        self.variant.setVisible(bool(layer.variants))
        if layer.frames and self.slider.maximum() != layer.frames - 1:
            self.slider.setRange(0, layer.frames - 1)
            self.slider.setValue(layer.frames // 2)
        self.slider.setVisible(bool(layer.frames))
        self._render()

    def _render(self) -> None:
        window = Window.whole(self._layers[self.shown].shape)
        self._draw("overview", window, self._display)
        self._render_detail()

    def _render_detail(self) -> None:
        layer, view = self._layers.get(self.shown), self.view
        if layer is None:
            return
        part = view.part_in_sight().intersected(QRectF(0, 0, *layer.shape[::-1])).toAlignedRect()
        stride = max(math.floor(1 / view.device_scale), 1)
        if stride < Window.whole(layer.shape).stride and view.isVisible() and not part.isEmpty():
            window = Window(part.top(), part.left(), part.bottom() + 1, part.right() + 1, stride)
            self._draw("detail", window, self._display_detail)
        else:
            view.display_detail(None)

    def _draw(self, role: str, window: Window, done: Callable[..., None]) -> None:
        """A request that has not been started gives way to the next."""
        layer = self._layers[self.shown]
        look = Look(window, max(self.variant.currentIndex(), 0), self.slider.value(), self.bar.ends)
        if role in self._tasks:
            self._tasks[role].cancel.set()
        done = partial(done, QRectF(*window.box))
        self._tasks[role] = self._painter.run("Drawing", lambda _: layer.render(look), done)

    def _display(self, place: QRectF, content: Picture | SurfaceMesh) -> None:
        before, scale = self.bar.scale, content.legend.scale
        self.caption.setText(content.legend.caption)
        self.caption.setToolTip(content.legend.caption)
        self.bar.display(scale)
        self.surface.stretch.setVisible(isinstance(content, SurfaceMesh))
        if isinstance(content, Picture):
            if self._views.currentWidget() is not self.view:
                self._rest.start()
            self._views.setCurrentWidget(self.view)
            self.view.display(content, place)
        else:
            self._views.setCurrentWidget(self.surface)
            self.surface.display(content)
        if before and scale and before.unit != scale.unit and self.bar.ends != (None, None):
            self.bar.reset()  # they were typed in the other unit
            self._render()

    def _display_detail(self, place: QRectF, content: Picture | SurfaceMesh) -> None:
        if isinstance(content, Picture):
            self.view.display_detail((content, place))
