"""One motor, with the rules that hold whatever its kind."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event

from focusrange.errors import DeviceError, FocusrangeError, InputError
from focusrange.rig.drives.base import BaseDrive
from focusrange.rig.drives.counting import BookmarkedDrive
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


def refusal_to_move(
    drive: FocusDrive, limits: tuple[float, float], axis: str
) -> FocusrangeError | None:
    """The error for a move from where the drive is: an unknown place, or outside the limits.

    A drive that never had a reference has lost none. Its limits count from where it woke.
    """
    position, (low, high) = drive.position(), limits  # the reading may show a restart
    if isinstance(drive, BaseDrive) and (error := drive.position_error()):
        return type(error)(f"The {axis} may not move. {error}")
    # A drive that was sent to a limit may rest a little past it.
    margin = drive.resolution + getattr(drive, "tolerance", 0)
    if not low - margin <= position <= high + margin:
        return InputError(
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
        self.on_arrival: Callable[[float], object] = lambda position: None
        """Told of the position that each move reads back."""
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
        error = self._refusal_to_move()
        return str(error) if error else None

    def require_movable(self) -> None:
        if error := self._refusal_to_move():
            raise error

    def _refusal_to_move(self) -> FocusrangeError | None:
        return refusal_to_move(self.drive, self.limits, self._name)

    @contextmanager
    def seeking_zero(self, positions: Sequence[float]) -> Iterator[None]:
        """Let a drive that has lost its reference take these positions, to find its zero again.

        It may have been put back on its mark, or may still stand where it was last known. The
        limits hold either way: they narrow to what the two have in common.
        """
        if not isinstance(self.drive, BookmarkedDrive):
            yield
            return
        limits, here = self.limits, self.position()
        with self.drive.trusting_its_count() as last_known:
            shifts = [0, *(here - place for place in last_known)]
            low, high = limits[0] + max(shifts), limits[1] + min(shifts)
            self.require_movable()
            if not low <= min(positions) <= max(positions) <= high:
                raise InputError(
                    f"{self.drive.lost_reference()}, from where this sweep would leave its limits. "
                    "Home it, or set its zero with about its true position, and check again."
                )
            self.limits = low, high
            try:
                yield
            finally:
                self.limits = limits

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
        self.on_arrival(reached := self.drive.position())
        return reached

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
