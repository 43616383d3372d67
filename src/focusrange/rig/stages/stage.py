"""An XY stage: two axes that move one after the other."""

from collections.abc import Sequence
from threading import Event

from focusrange.rig.axis import Axis, require_finite
from focusrange.rig.drives.settings import FocusSettings
from focusrange.rig.protocols import FocusDrive


class Stage:
    """Positions are (x, y) in the stage's own `unit` and axes. One thread at a time may use it."""

    def __init__(self, drives: Sequence[FocusDrive], rules: Sequence[FocusSettings]) -> None:
        self.x, self.y = map(Axis, ("stage's X", "stage's Y"), drives, rules)
        self.unit, self.limits = drives[0].unit, (self.x.limits, self.y.limits)
        self.mm_per_unit = rules[0].mm_per_unit or 1.0

    @property
    def referenced(self) -> bool:
        return self.x.referenced and self.y.referenced

    @property
    def zero_id(self) -> str | None:
        return self.x.zero_id

    def position(self) -> tuple[float, float]:
        return self.x.position(), self.y.position()

    def position_mm(self) -> tuple[float, float]:
        x, y = self.position()
        return x * self.mm_per_unit, y * self.mm_per_unit

    def reachable(self, x: float, y: float) -> tuple[float, float]:
        return self.x.reachable(x), self.y.reachable(y)

    def interlock(self) -> str | None:
        """Why it may not move from where it is. None if it may."""
        return self.x.interlock() or self.y.interlock()

    def require_movable(self) -> None:
        self.x.require_movable()
        self.y.require_movable()

    def move_to(self, x: float, y: float, cancel: Event | None = None) -> tuple[float, float]:
        """Nothing moves unless both axes may. Returns the position read back."""
        self.reachable(x, y)
        self.require_movable()
        try:
            self.position()  # notices a joystick, after which the slack must be taken up again
            return self.x.move_to(x, cancel), self.y.move_to(y, cancel)
        except BaseException:
            self.stop()
            raise

    def return_to(self, x: float, y: float, cancel: Event | None = None) -> None:
        if not self.interlock():
            self.x.return_to(x, cancel)
            self.y.return_to(y, cancel)

    def home(self, cancel: Event | None = None) -> None:
        for axis in self.x, self.y:
            if not (cancel and cancel.is_set()):
                axis.home(cancel)

    def zero(self, x: float = 0.0, y: float = 0.0) -> None:
        """Call this place (x, y)."""
        require_finite(x, y)
        self.x.zero(x)
        self.y.zero(y)

    def stop(self) -> None:
        self.x.stop()
        self.y.stop()

    def close(self) -> None:
        try:
            self.x.drive.close()
        finally:
            self.y.drive.close()
