"""One motor, with the rules that hold whatever its kind."""

import math
from contextlib import suppress
from threading import Event

from focusrange.errors import DeviceError, InputError
from focusrange.rig.drives.settings import FocusSettings
from focusrange.rig.protocols import FocusDrive

DEFAULT_BACKLASH = 0.01
"""As a share of the span between the limits."""


def require_within(position: float, limits: tuple[float, float], axis: str) -> None:
    low, high = limits
    if not low <= position <= high:
        raise InputError(
            f"Position {position:g} is outside the {axis} limits, {low:g} to {high:g}. "
            "Stay within them, or widen the limits in the rig file."
        )


def require_finite(*positions: float) -> None:
    for position in positions:
        if not math.isfinite(position):
            raise InputError(f"{position} is not a position. Give a number.")


def interlock(drive: FocusDrive, limits: tuple[float, float], axis: str) -> str | None:
    """Why the drive may not move from where it is, with the remedy. None if it may.

    The limits vouch only for the way between them, and only while their zero is a known place.
    """
    position, (low, high) = drive.position(), limits  # the reading may show a restart
    if not drive.referenced:
        remedy = "Home it, or set its zero."
        if getattr(drive, "restarts_on_open", False):
            remedy += " It restarts when its port opens, so set home_on_connect or stays_put too."
        return f"The {axis} is not referenced, so its limits could lie anywhere. {remedy}"
    margin = drive.resolution + getattr(
        drive, "tolerance", 0
    )  # of a drive that was sent to a limit
    if not low - margin <= position <= high + margin:
        return (
            f"The {axis} stands at {position:g} {drive.unit}, outside its limits, {low:g} to "
            f"{high:g}. Bring it within them by hand, set its zero, or change them in the rig file."
        )
    return None


class Axis:
    """Every move begins and ends within the limits, and arrives from below. Homing is exempt."""

    def __init__(self, name: str, drive: FocusDrive, rules: FocusSettings) -> None:
        self.drive, self.limits = drive, rules.limits
        low, high = rules.limits
        self.backlash = (
            DEFAULT_BACKLASH * (high - low) if rules.backlash is None else rules.backlash
        )
        self._name, self._settle_s = name, rules.settle_ms / 1000
        self._risen_to: float | None = None
        """Where the drive rests with its slack taken up, if it does."""

    @property
    def referenced(self) -> bool:
        return self.drive.referenced

    @property
    def zero_id(self) -> str | None:
        """Changes whenever position 0 may have become another place."""
        return self.drive.zero_id

    def position(self) -> float:
        position = self.drive.position()
        if self._risen_to is not None and abs(position - self._risen_to) > self.backlash / 2:
            self._risen_to = None  # someone has turned the knob
        return position

    def interlock(self) -> str | None:
        """Why it may not move from where it is. None if it may."""
        return interlock(self.drive, self.limits, self._name)

    def require_movable(self) -> None:
        if cause := self.interlock():
            raise InputError(cause)

    def reachable(self, position: float) -> float:
        """The nearest place at which the drive can stop. Outside the limits it is an InputError."""
        require_within(position, self.limits, self._name)
        low, high = self.limits
        step = self.drive.resolution
        lowest, highest = math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6)
        if lowest > highest:
            raise InputError(f"The drive moves in steps of {step:g}. Widen its limits.")
        steps = min(max(round(position / step), lowest), highest)
        return min(max(float(f"{steps * step:.12g}"), low), high)

    def move_to(self, position: float, cancel: Event | None = None) -> float:
        """Move, settle, and return the position that the drive reads back."""
        target, cancel = self.reachable(position), cancel or Event()
        self.require_movable()
        risen_to, self._risen_to = self._risen_to, None
        if risen_to is None or target < risen_to:
            run_up = self.reachable(max(target - self.backlash, self.limits[0]))
            if run_up < min(target, self.drive.position()):
                self.drive.move_to(run_up, cancel)
        if not cancel.is_set():
            self.drive.move_to(target, cancel)
        if not cancel.wait(self._settle_s):
            self._risen_to = target
        return self.drive.position()

    def return_to(self, origin: float, cancel: Event | None = None) -> None:
        """Go back to where the drive was found, if it may move."""
        low, high = self.limits
        if not ((cancel and cancel.is_set()) or self.interlock()):
            self.move_to(min(max(origin, low), high), cancel)

    def home(self, cancel: Event | None = None) -> None:
        self._risen_to = None
        self.drive.home(cancel)

    def zero(self, position: float = 0.0) -> None:
        """Call this place `position`."""
        require_finite(position)
        self._risen_to = None
        self.drive.zero(position)

    def stop(self) -> None:
        """Halt the motor if the drive still listens. What made us stop is the error to report."""
        self._risen_to = None
        with suppress(DeviceError):
            self.drive.stop()
