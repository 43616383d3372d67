"""Exposure and gain, with the histogram that they are set by."""

from functools import partial

import numpy as np
from PyQt5.QtCore import QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent, QPolygonF
from PyQt5.QtWidgets import QWidget

from focusrange.gui.live.preview import Preview
from focusrange.gui.live.station import Station
from focusrange.gui.widgets import theme
from focusrange.gui.widgets.number import Number
from focusrange.gui.widgets.parts import FormSection, label, set_role
from focusrange.rig.capture.checks import CLIPPED_SHARE

CHANNEL_COLOURS = {1: ["#6f7884"], 3: ["#7c221e", "#145a24", "#10286c"]}


class Histogram(QWidget):
    def __init__(self) -> None:
        super().__init__(toolTip="Brightness from black to white. Keep it off the right edge.")
        self.setFixedHeight(76)
        self._counts: np.ndarray | None = None
        self._clipped = False

    def display(self, counts: np.ndarray | None, clipped: bool) -> None:
        self._counts, self._clipped = counts, clipped
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, width, height = QPainter(self), self.width(), self.height()
        painter.fillRect(self.rect(), QColor(theme.CANVAS))
        if self._counts is None:
            return
        if self._clipped:
            painter.fillRect(QRectF(width - 4, 0, 4, height), QColor(theme.WARNING))
        painter.setRenderHint(QPainter.Antialiasing)
        painter.setCompositionMode(QPainter.CompositionMode_Plus)
        painter.setPen(Qt.NoPen)
        across = np.linspace(0, width, self._counts.shape[1]).tolist()
        tops = height - (height - 4) * np.sqrt(self._counts / self._counts.max())
        for top, colour in zip(tops.tolist(), CHANNEL_COLOURS[len(tops)], strict=True):
            outline = [QPointF(0, height), *map(QPointF, across, top), QPointF(width, height)]
            painter.setBrush(QColor(colour))
            painter.drawPolygon(QPolygonF(outline))


class CameraPanel(FormSection):
    def __init__(self, station: Station) -> None:
        super().__init__("Camera")
        self._station = station
        self.histogram, self.clipping = Histogram(), label(" ", "muted")
        self.exposure = Number("Exposure", "The exposure time of each frame", (0.001, 60_000), "ms")
        self.gain = Number("Gain", "Gain adds noise: prefer a longer exposure", (-100, 100), "dB")
        self.exposure.decimals, self.gain.decimals, self.gain.step = 3, 1, 1
        self.exposure.changed.connect(partial(station.set_camera, "exposure_ms"))
        self.gain.changed.connect(partial(station.set_camera, "gain_db"))
        self.add_whole(self.histogram)
        self.add_whole(self.clipping)
        self.add("Exposure", self.exposure)
        self.add("Gain", self.gain)
        station.changed.connect(self._refresh)
        station.previewed.connect(self._show)

    def _show(self, preview: Preview) -> None:
        clipped = preview.clipped > CLIPPED_SHARE
        self.histogram.display(preview.histogram, clipped)
        warning = f"{preview.clipped:.0%} is clipped: shorten the exposure"
        self.clipping.setText(warning if clipped else f"{preview.clipped:.1%} clipped")
        set_role(self.clipping, "warning" if clipped else "muted")

    def _refresh(self) -> None:
        readings = self._station.readings
        for box, value in [
            (self.exposure, readings.exposure_ms if readings else None),
            (self.gain, readings.gain_db if readings else None),
        ]:
            box.setEnabled(value is not None)
            if value is None:
                box.set_value(None)
            elif not self._station.busy:
                box.show_value(value)
        if not readings:
            self.histogram.display(None, False)
            self.clipping.setText(" ")
