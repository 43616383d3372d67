"""Where a sweep begins and ends, and how many frames it takes."""

from typing import Any

from PyQt5.QtWidgets import QCheckBox

from focusrange.gui.station import Station
from focusrange.gui.widgets.parts import Number, Section, button, decimals_for, label, say
from focusrange.gui.widgets.workers import Task
from focusrange.processing.settings import Direction
from focusrange.rig.capture.frame_count import suggest_frames
from focusrange.rig.plan import FEWEST_FRAMES, MOST_FRAMES
from focusrange.rig.rig import Rig

BUTTON_PX = 72


class SweepPanel(Section):
    def __init__(self, station: Station) -> None:
        super().__init__("Sweep")
        self._station = station
        self._marked: set[Number] = set()
        self.near = Number("The position that focuses just before the nearest thing", 0, 0)
        self.far = Number("The position that focuses just behind the farthest thing", 0, 0)
        self.frames = Number("More frames give finer depth", FEWEST_FRAMES, MOST_FRAMES)
        self.mark_near = button("Mark", "Take the present position (Ctrl+[)", self._mark_near)
        self.mark_far = button("Mark", "Take the present position (Ctrl+])", self._mark_far)
        self.suggest = button("Suggest", "Measure the depth of field between the ends", self._probe)
        self.adaptive = QCheckBox("Adaptive", toolTip="Spend the frames where the surfaces are")
        self.advice = label(role="muted", wrap=True)
        for name, box, action in [
            ("Near end", self.near, self.mark_near),
            ("Far end", self.far, self.mark_far),
            ("Frames", self.frames, self.suggest),
        ]:
            box.setButtonSymbols(Number.NoButtons)
            box.valueChanged.connect(lambda: say(self.advice, ""))
            action.setFixedWidth(BUTTON_PX)
            self.add(name, box, action)
        self.add_whole(self.advice)
        self.add(" ", self.adaptive)
        station.chosen.connect(self._adopt_rig)
        station.changed.connect(self._refresh)

    def extent(self) -> dict[str, Any]:
        """As `capture` and a calibration take it."""
        return {
            "start": self.near.entered(),
            "stop": self.far.entered(),
            "frames": int(self.frames.entered()),
        }

    @property
    def direction(self) -> Direction | None:
        """A rig file does not say which end is near, so only the operator's own marks count."""
        if len(self._marked) < 2:
            return None
        return "near-to-far" if self.near.value() < self.far.value() else "far-to-near"

    def _mark_near(self) -> None:
        self._mark(self.near)

    def _mark_far(self) -> None:
        self._mark(self.far)

    def _mark(self, end: Number) -> None:
        if self._station.readings:
            end.setValue(self._station.readings.position)
            self._marked.add(end)

    def _probe(self) -> None:
        ends = self.near.entered(), self.far.entered()

        def work(rig: Rig, task: Task) -> int | None:
            return suggest_frames(rig, *ends, progress=task.report, cancel=task.cancel)

        self._station.run("Probing", work, done=self._take_suggestion)

    def _take_suggestion(self, frames: int | None) -> None:
        if frames:
            self.frames.setValue(frames)
            say(self.advice, f"{frames} frames suit the depth of field that was measured.")

    def _adopt_rig(self) -> None:
        self._marked.clear()
        say(self.advice, "")
        if settings := self._station.settings:
            (low, high), sweep = settings.focus.limits, settings.sweep
            ends = [low if sweep.start is None else sweep.start]
            ends.append(high if sweep.stop is None else sweep.stop)
            near, far = settings.simulator.distances_mm or (1, 0)
            if settings.camera.kind == "simulator":
                ends.sort(reverse=near > far)
            for box, position in zip((self.near, self.far), ends, strict=True):
                box.configure(low, high, 6, "")
                box.setValue(position)
            self.frames.setValue(sweep.frames)

    def _refresh(self) -> None:
        station = self._station
        for action in (self.mark_near, self.mark_far, self.suggest):
            action.setEnabled(station.connected and not station.busy)
        if station.readings and station.settings:
            decimals = decimals_for(station.readings.resolution)
            for box in (self.near, self.far):
                box.configure(*station.settings.focus.limits, decimals, station.readings.unit)
