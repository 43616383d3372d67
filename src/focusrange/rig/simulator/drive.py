"""A focus drive with the faults of a real one: backlash, ringing and a forgetful controller."""

import math
import time
from collections.abc import Callable
from itertools import cycle
from threading import Event
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from focusrange.errors import DeviceError, PositionLost
from focusrange.rig.bounds import NotNegative, Positive
from focusrange.rig.drives.settings import FocusSettings
from focusrange.rig.protocols import HOME, Log, new_zero_id, no_log

HAND_FRAMES = 60
FAULTS = {
    "alarm": "raised an alarm. Clear it and home the drive",
    "reset": "restarted and has lost its position. Home it",
    "silent": "does not answer. Check its power and its cable",
    "unplugged": "was unplugged. Plug it in again",
}


class SimulatedFocusSettings(FocusSettings, frozen=True, kw_only=True, tag="simulator"):
    MM_PER_UNIT = 1.0
    limits: tuple[float, float] = (0.0, 10.0)
    settle_ms: NotNegative = 0.0
    resolution: Positive = 0.001
    speed: Positive | None = None
    """Units a second. None moves at once."""
    slack: NotNegative = 0.0
    """The gears' true play, which `backlash` is there to take up."""
    ringing_ms: NotNegative = 0.0
    """A move overshoots by half its length, which dies down to 1% in this time."""
    forgets: bool = False
    """Like many controllers, it calls 0 wherever it wakes up."""
    fault: Literal["alarm", "reset", "silent", "unplugged"] | None = None
    fault_after: Annotated[int, Meta(ge=0)] = 0
    """How many moves succeed first."""


def simulated_hand(
    start: float | None, stop: float | None, limits: tuple[float, float]
) -> Callable[[], float]:
    """An operator who turns from one end to the other and back, a little further for each frame."""
    there = np.linspace(*(limits if start is None or stop is None else (start, stop)), HAND_FRAMES)
    return cycle([*there.tolist(), *there[::-1].tolist()]).__next__


class SimulatedDrive:
    unit = "mm"

    def __init__(
        self,
        settings: SimulatedFocusSettings,
        log: Log = no_log,
        name: str = "focus",
        wakes_at: float | None = None,
    ) -> None:
        self._settings, self._log, self._name = settings, log, name
        self.zero_id: str | None = None
        self.resolution = settings.resolution
        self.referenced = not settings.forgets
        low, high = settings.limits
        self._motor = self._lens = low + (high - low) / 5 if wakes_at is None else wakes_at
        self._zero = self._motor if settings.forgets else 0.0
        self._overshoot, self._stopped_at = 0.0, 0.0
        self._moves = 0
        self._fault: str | None = None

    def lens_position(self) -> float:
        """The truth, which no real drive can tell. A rising move leaves the lens at the motor."""
        if not self._settings.ringing_ms:
            return self._lens
        elapsed_ms = 1000 * (time.monotonic() - self._stopped_at)
        return self._lens + self._overshoot * 0.01 ** (elapsed_ms / self._settings.ringing_ms)

    def position(self) -> float:
        if self._fault in ("silent", "unplugged"):
            raise self._error()
        return round(self._motor - self._zero, 9)

    def move_to(self, position: float, cancel: Event | None = None) -> None:
        self._log(f"{self._name} > move to {position:g}")
        self._run_to(round(position / self.resolution) * self.resolution + self._zero, cancel)

    def home(self, cancel: Event | None = None) -> None:
        self._log(f"{self._name} > home")
        self._run_to(self._settings.limits[0], cancel)
        if not (cancel and cancel.is_set()):
            self._zero, self.referenced, self.zero_id = 0.0, True, HOME

    def zero(self, position: float = 0.0) -> None:
        self._log(f"{self._name} > call this {position:g}")
        self._zero, self.referenced, self.zero_id = self._motor - position, True, new_zero_id()

    def stop(self) -> None:
        self._log(f"{self._name} > stop")

    def close(self) -> None:
        self._log(f"{self._name} > close")

    def _run_to(self, target: float, cancel: Event | None) -> None:
        self._moves += 1
        if self._settings.fault and self._moves > self._settings.fault_after:
            self._fault = self._settings.fault
            if self._fault == "reset":
                self._zero = self._motor
            self.referenced &= self._fault not in ("alarm", "reset")
            raise self._error()
        travel = target - self._motor
        if self._settings.speed:
            began = time.monotonic()
            if (cancel or Event()).wait(abs(travel) / self._settings.speed):
                covered = (time.monotonic() - began) * self._settings.speed
                travel = math.copysign(min(covered, abs(travel)), travel)
        self._motor += travel
        self._lens = min(max(self._lens, self._motor), self._motor + self._settings.slack)
        self._overshoot, self._stopped_at = travel / 2, time.monotonic()

    def _error(self) -> DeviceError:
        kind = PositionLost if self._fault in ("alarm", "reset") else DeviceError
        return kind(f"The simulated {self._name} drive {FAULTS[str(self._fault)]}.")
