"""Move the focus, and see how sharp the picture is."""

import math
from functools import partial

import numpy as np
from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QCheckBox, QSlider

from focusrange.api.connection import autofocus
from focusrange.gui.live.station import Station
from focusrange.gui.widgets.number import Number
from focusrange.gui.widgets.parts import (
    FormSection,
    button,
    confirm,
    decimals_for,
    label,
    meter,
    row,
    say,
)
from focusrange.gui.widgets.workers import Task
from focusrange.rig.capture.autofocus import Region
from focusrange.rig.rig import Rig

SLIDER_STEPS = 1000
NOT_REFERENCED = "The position is not referenced. Home or zero the drive."
NEW_ZERO = (
    "The drive already has a zero. Moving it shifts the limits too, and any calibration "
    "will no longer fit."
)


class FocusPanel(FormSection):
    def __init__(self, station: Station) -> None:
        super().__init__("Focus")
        self._station = station
        self._move: Task | None = None
        self.position = Number("Position", "Type a position, and press Enter", needs_enter=True)
        self.position.changed.connect(self.move_to)
        self.slider = QSlider(Qt.Horizontal, maximum=SLIDER_STEPS, focusPolicy=Qt.NoFocus)
        self.slider.setToolTip("The drive's travel, from one limit to the other")
        self.slider.wheelEvent = lambda event: event.ignore()
        self.slider.valueChanged.connect(self._slide)
        self.step = Number("The jog", "How far one jog moves")
        self.step.changed.connect(partial(setattr, self.position, "step"))
        self.down = button("−", "Jog down (Page Down)", lambda: self.jog(-1))
        self.up = button("+", "Jog up (Page Up)", lambda: self.jog(1))
        self.auto = button("Autofocus", "Or click on the picture (Ctrl+F)", self.focus_on_region)
        self.home = button("Home", "Find the drive's reference", self._home)
        self.zero = button("Zero", "Call this place 0", self._zero)
        self.unreferenced = label(role="warning", wrap=True)

        self.add("Position", self.position)
        self.add_whole(self.slider)
        self.add("Jog by", self.step, self.down, self.up)
        self.add("", self.auto, self.home, self.zero)
        self.add_whole(self.unreferenced)
        station.chosen.connect(self._adopt_rig)
        station.changed.connect(self._refresh)

    def move_to(self, position: float) -> None:
        """A new target replaces one that has not been reached."""
        if self._move:
            self._move.cancel.set()
        self.show_position(position)
        self._move = self._station.run(
            "Moving", lambda rig, task: rig.move_to(position, task.cancel)
        )

    def jog(self, direction: int) -> None:
        if self.up.isEnabled():
            target = (self.position.value or 0) + direction * self.step.number()
            self.move_to(float(np.clip(target, *self._limits)))

    def focus_on_region(self) -> None:
        region = self._station.previewer.region

        def work(rig: Rig, task: Task) -> None:
            autofocus(rig, region, progress=task.report, cancel=task.cancel)

        if self.auto.isEnabled() and not self.isHidden():
            self._station.run("Focusing", work)

    def _home(self) -> None:
        self._station.run("Homing", lambda rig, task: rig.home(task.cancel))

    def _zero(self) -> None:
        has_zero = self._station.readings and self._station.readings.referenced
        if not has_zero or confirm(self, "Zero", NEW_ZERO, "Call this place 0", "Keep the zero"):
            self._station.run("Zeroing", lambda rig, task: rig.zero())

    def _slide(self, value: int) -> None:
        self.move_to(float(np.interp(value, (0, SLIDER_STEPS), self._limits)))

    @property
    def _limits(self) -> tuple[float, float]:
        return self._station.settings.focus.limits if self._station.settings else (0.0, 1.0)

    def _adopt_rig(self) -> None:
        self.setHidden(bool(self._station.settings and self._station.settings.by_hand))
        low, high = self._limits
        self.position.step = 10 ** math.floor(math.log10((high - low) / 100))
        self.step.set_value(self.position.step)

    def show_position(self, position: float) -> None:
        self.position.show_value(position)
        if not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setValue(round(np.interp(position, self._limits, (0, SLIDER_STEPS))))
            self.slider.blockSignals(False)

    def _refresh(self) -> None:
        readings, tasks = self._station.readings, self._station.worker.tasks
        only_moving = all(task.title == "Moving" for task in tasks)
        for control in (self.position, self.slider, self.step, self.down, self.up):
            control.setEnabled(bool(readings) and only_moving)
        for control in (self.auto, self.home, self.zero):
            control.setEnabled(bool(readings) and not tasks)
        note = NOT_REFERENCED if readings and not readings.referenced else ""
        say(self.unreferenced, (readings and readings.interlock) or note)
        if not readings:
            self.position.set_value(None)
        elif not tasks:
            (low, high), decimals = self._limits, decimals_for(readings.resolution)
            self.position.configure((low, high), readings.unit, decimals)
            self.step.configure((readings.resolution, high - low), readings.unit, None)
            if (self.step.value or 0) < readings.resolution:
                self.step.show_value(readings.resolution)
            self.show_position(readings.position)


class SharpnessPanel(FormSection):
    def __init__(self, station: Station) -> None:
        super().__init__("Sharpness")
        self._station = station
        self.meter = meter("Of the box that was clicked on, or else of the whole picture")
        self.reading = label("–")
        self.reading.setFixedWidth(34)
        self.reading.setAlignment(Qt.AlignRight | Qt.AlignVCenter)
        self.peaking = QCheckBox("Focus peaking", toolTip="Paint sharp edges green (Ctrl+P)")
        self.peaking.toggled.connect(lambda on: setattr(station.previewer, "peaking", on))
        self.add_whole(row(self.meter, self.reading))
        self.add_whole(self.peaking)
        station.previewed.connect(lambda preview: self._show(preview.sharpness))
        station.changed.connect(self._forget)

    def _forget(self) -> None:
        if not self._station.connected:
            self._show(None)

    def _show(self, sharpness: float | None) -> None:
        self.meter.setValue(round((sharpness or 0) * self.meter.maximum()))
        self.reading.setText("–" if sharpness is None else f"{sharpness:.2f}")


def region_around(pixel: tuple[int, int], shape: tuple[int, int]) -> Region:
    side = max(min(shape) // 8, 16)
    top, left = np.clip(np.subtract(pixel, side // 2), 0, np.subtract(shape, side)).tolist()
    return left, top, side, side
