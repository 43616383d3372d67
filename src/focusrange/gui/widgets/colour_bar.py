"""The scale beside a picture, whose ends the operator can type."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PyQt5.QtCore import QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QImage, QPainter, QPaintEvent
from PyQt5.QtWidgets import QWidget

from focusrange.gui.widgets import theme
from focusrange.gui.widgets.number import Number
from focusrange.gui.widgets.parts import STRETCH, column, label
from focusrange.io.reports.numbers import round_ticks
from focusrange.processing.imaging.pictures import colour_bar

WIDTH_PX, BAR_PX, LINE_PX = 68, 10, 16
TICKS = 6


@dataclass(frozen=True)
class ColourScale:
    unit: str
    top: float
    bottom: float
    colours: int = cv2.COLORMAP_TURBO
    pole: float | None = None
    """If it is given, colour is even in 1 / (value − pole)."""

    def with_ends(self, top: float | None, bottom: float | None) -> "ColourScale":
        """None leaves an end where it is. Ends that would leave no range are ignored."""
        top, bottom = self.top if top is None else top, self.bottom if bottom is None else bottom
        behind_the_lens = self.pole is not None and min(top, bottom) <= self.pole
        return self if top == bottom or behind_the_lens else replace(self, top=top, bottom=bottom)

    def share(self, values: ArrayLike) -> np.ndarray:
        """From 0 at the top to 1 at the bottom."""
        top, bottom = self._even([self.top, self.bottom])
        return (self._even(values) - top) / (bottom - top)

    def ticks(self) -> list[float]:
        """Round values, about evenly spread along the bar."""
        if self.pole is None:
            return [float(tick) for tick in round_ticks(self.top, self.bottom)]
        top, bottom = self._even([self.top, self.bottom])
        edges = np.linspace(top, bottom, 2 * TICKS)
        spans = np.sort((self.pole + 1 / edges).reshape(-1, 2)).tolist()
        return [_roundest(low, high) for low, high in spans]

    def _even(self, values: ArrayLike) -> np.ndarray:
        return np.asarray(values) if self.pole is None else 1 / np.subtract(values, self.pole)


class ColourBar(QWidget):
    """It keeps its width when empty, so that linked pictures stay the same size."""

    adjusted = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.scale: ColourScale | None = None
        self.setFixedWidth(WIDTH_PX)
        tip = "Type the value for this end of the colours. Empty is automatic"
        self.top, self.bottom = (Number("The colour range", tip, blank="") for _ in range(2))
        self.unit = label(role="muted")
        self.setLayout(column(self.unit, self.top, STRETCH, self.bottom, margins=(5, 0), spacing=2))
        for end in (self.top, self.bottom):
            end.changed.connect(self.adjusted)
        self.display(None)

    @property
    def ends(self) -> tuple[float | None, float | None]:
        return self.top.value, self.bottom.value

    def reset(self) -> None:
        for end in (self.top, self.bottom):
            end.set_value(None)

    def display(self, scale: ColourScale | None) -> None:
        self.scale = scale
        for part in (self.unit, self.top, self.bottom):
            part.setVisible(scale is not None)
        if scale:
            self.unit.setText(scale.unit or " ")
            decimals = 2 - math.floor(math.log10(min(abs(scale.top - scale.bottom), 999)))
            self.top.setPlaceholderText(f"{scale.top:z.{decimals}f}")
            self.bottom.setPlaceholderText(f"{scale.bottom:z.{decimals}f}")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (scale := self.scale) is None:
            return
        painter = QPainter(self)
        font = painter.font()
        font.setPixelSize(theme.FONT_PX - 1)
        painter.setFont(font)
        top = self.top.geometry().bottom() + 9
        bar = QRectF(6, top, BAR_PX, self.bottom.y() - 8 - top)
        ramp = colour_bar(scale.colours)[0, ::-1].tobytes()
        painter.drawImage(bar, QImage(ramp, 1, len(ramp) // 3, 3, QImage.Format_RGB888))
        last_y = -math.inf
        for share, tick in sorted((float(scale.share(tick)), tick) for tick in scale.ticks()):
            y = bar.top() + (bar.height() - 1) * share
            painter.fillRect(QRectF(bar.right(), y, 3, 1), QColor(theme.MUTED))
            if y - last_y >= LINE_PX - 3:  # a short bar has no room for every label
                place, last_y = QRectF(bar.right() + 6, y - LINE_PX / 2, WIDTH_PX, LINE_PX), y
                painter.drawText(place, Qt.AlignVCenter, f"{tick:z.7g}")


def _roundest(low: float, high: float) -> float:
    """The number between them that has the fewest digits."""
    power = 10.0 ** math.ceil(math.log10(max(abs(low), abs(high))))
    while True:
        for step in (power, power / 2):
            if (value := math.ceil(low / step) * step) <= high:
                return value
        power /= 10
