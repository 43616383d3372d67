"""What all drivers share: units, deadlines, cancelling, and the check that a move arrived."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import inf, isfinite
from threading import Event, RLock
from time import monotonic, sleep
from typing import Any, ClassVar, TypeVar

from focusrange.errors import DeviceError, FocusrangeError, InputError
from focusrange.rig.drives.link import NoReply, SerialLink
from focusrange.rig.drives.settings import SerialSettings
from focusrange.rig.protocols import Log

T = TypeVar("T")

Motion = Iterator[None]
"""A generator that yields while the motor runs. It is polled, timed and, if need be, abandoned."""

_POLL_S = 0.005


class BaseDrive(ABC):
    """A FocusDrive made from a driver's few hooks, which all count in the device's whole steps."""

    unit: str
    referenced = True
    zero_id: str | None = None
    restarts_on_open = False
    """Whether opening the port rebooted the controller. `_connect` finds out."""
    _step = 1.0
    """One step, in `unit`."""
    _min_steps = 1
    _tolerance_steps = 0
    _range_steps: tuple[float, float] = (-inf, inf)
    """What the device can take, where it would otherwise wrap or clamp."""
    _origin_steps = 0

    def __init__(self, name: str, move_timeout_s: float) -> None:
        self._name, self._move_timeout_s = name, move_timeout_s
        self._under_way = False
        self._lock = RLock()
        self._axes: list[Any] = []
        """The open drives of this controller, which a restart or an alarm befalls alike."""

    @abstractmethod
    def _read_steps(self) -> int: ...

    @abstractmethod
    def _move(self, steps: int) -> Motion: ...

    def _halt(self) -> Motion:
        """End an abandoned motion. Its replies may still be on their way."""
        yield from ()

    def _home(self) -> Motion:
        raise InputError(f"{self._name} has an absolute scale, and needs no homing.")

    @property
    def resolution(self) -> float:
        return self._step * self._min_steps

    @property
    def tolerance(self) -> float:
        """How far from its target it may come to rest, in `unit`."""
        return self._step * self._tolerance_steps

    def position(self) -> float:
        with self._exchange():
            return self._to_position(self._locate())

    def position_error(self) -> FocusrangeError | None:
        """Why the position last read is unknown, so that the rig must not move from it."""
        return None

    def move_to(self, position: float, cancel: Event | None = None) -> None:
        target = self._to_steps(position)
        if cancel and cancel.is_set():
            return
        with self._exchange():
            self._before_move(target)
            finished = self._run(self._move(target), cancel)
            reached = self._locate()
        if finished and abs(reached - target) > self._tolerance_steps:
            raise DeviceError(
                f"{self._name} stopped at {self._to_position(reached):g} {self.unit}, not at "
                f"{self._to_position(target):g}. Look for an end stop or an obstacle, "
                "and keep limits in the rig file within the travel."
            )

    def home(self, cancel: Event | None = None) -> None:
        with self._exchange():
            self._run(self._home(), cancel)

    def zero(self, position: float = 0.0) -> None:
        raise InputError(f"{self._name} has an absolute scale, so its zero cannot be moved.")

    def stop(self) -> None:
        with self._lock:
            if self._under_way:
                self._follow(self._halt())
                self._under_way = False

    @abstractmethod
    def close(self) -> None: ...

    def _locate(self) -> int:
        return self._read_steps()

    def _before_move(self, target: int) -> None:
        """A last chance to refuse."""
        low, high = self._range_steps
        if not low <= target <= high:
            raise InputError(
                f"{self._name} cannot reach {self._to_position(target):g} {self.unit}. Keep limits "
                f"in the rig file within {self._to_position(low):g} to {self._to_position(high):g}."
            )

    def _to_steps(self, position: float) -> int:
        if not isfinite(position):
            raise InputError(f"{position} is not a position. Give a number.")
        return round(position / self.resolution) * self._min_steps + self._origin_steps

    def _to_position(self, steps: float) -> float:
        return round((steps - self._origin_steps) * self._step, 9)

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        with self._lock:
            yield

    def _run(self, motion: Motion, cancel: Event | None = None) -> bool:
        """Whether the motion ran to its end. Whatever cuts it short, the motor is stopped."""
        self._under_way = True
        try:
            self._under_way = not self._follow(motion, cancel)
        except BaseException as cause:
            try:
                self.stop()
                self._locate()
            except DeviceError as failure:  # the first failure is the one to report
                if not isinstance(cause, DeviceError):
                    cause.add_note(str(failure))
            raise
        finished = not self._under_way
        self.stop()
        return finished

    def _follow(self, motion: Motion, cancel: Event | None = None) -> bool:
        deadline = monotonic() + self._move_timeout_s
        for _ in motion:
            if cancel and cancel.is_set():
                return False
            if monotonic() > deadline:
                raise DeviceError(
                    f"{self._name} did not finish moving within {self._move_timeout_s:g} s. "
                    "Check its power and cable, or raise move_timeout_s in the rig file."
                )
            sleep(_POLL_S)
        return True


class SerialDrive(BaseDrive):
    """A drive at the end of a serial line."""

    LABEL: ClassVar[str]
    LINE_END: ClassVar[bytes] = b"\n"
    _link: SerialLink

    def __init__(
        self,
        settings: SerialSettings,
        log: Log,
        beside: "SerialDrive | None" = None,
        speaker: str = "focus",
    ) -> None:
        """`beside` is another axis of the same controller, whose open line this one shares."""
        super().__init__(f"The {self.LABEL} on {settings.port}", settings.move_timeout_s)
        self.settings, self._speaker, self._owns_link = settings, speaker, beside is None
        if beside:
            self._link, self._lock, self._axes = beside._link, beside._lock, beside._axes
            self.restarts_on_open = beside.restarts_on_open
        else:
            self._link = SerialLink(settings, log, self._name, self.LINE_END)
        try:
            with self._exchange():
                self._open()
        except BaseException:
            SerialDrive.close(self)
            raise
        self._axes.append(self)

    @abstractmethod
    def _connect(self) -> Motion:
        """Greet the device, learn its scale, and wait out a move that an earlier program left."""

    def close(self) -> None:
        if self._owns_link:
            self._link.close()

    def _open(self) -> None:
        self._follow(self._connect())

    def _drain(self) -> None:
        """Throw away replies that nobody waits for any more."""
        self._link.drain()

    def _persist(self, greet: Callable[[int], T], attempts: int = 3) -> T:
        """Greet a device that may still be booting. `greet` is told the attempt, from 0."""
        for attempt in range(attempts - 1):
            with suppress(NoReply):
                return greet(attempt)
        return greet(attempts - 1)

    def _refusal(self, reply: str, meaning: str | None) -> DeviceError:
        return DeviceError(f"{self._name} reported {reply}: {meaning or 'see its manual'}.")

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        with self._lock:
            self._link.speaker = self._speaker
            broke_off, self._link.out_of_step = self._link.out_of_step, True
            if broke_off:
                self._drain()
            yield
            self._link.out_of_step = False
