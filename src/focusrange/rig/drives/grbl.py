"""GRBL 1.1, grblHAL and FluidNC, in machine coordinates, so that work offsets do not matter."""

from collections.abc import Sequence
from contextlib import suppress
from math import ceil
from time import monotonic

from focusrange.errors import DeviceError, FocusrangeError, InputError, PositionLost
from focusrange.rig.drives.base import Motion
from focusrange.rig.drives.counting import BookmarkedDrive, CountingDrive
from focusrange.rig.drives.settings import GrblSettings

_RESET = b"\x18"
_ALARM_PAUSE_S = 0.5
_ERRORS = {
    "error:3": "this build lacks the command. Check home_one_axis in the rig file",
    "error:5": "homing is off. Set $22=1, or $22=3 for home_one_axis on grblHAL. Or set its zero",
    "error:8": "it is still moving",
    "error:9": "it is locked. Home it or, if it has no switches, set its zero",
    "error:20": "it does not know the command. Check axis in the rig file",
}
_ALARMS = {"ALARM:1": "hard limit", "ALARM:2": "soft limit", "ALARM:3": "reset in motion"} | {
    f"ALARM:{number}": "homing failed" for number in range(6, 10)
}
_CRITICAL = ("ALARM:1", "ALARM:2", "ALARM:10", "ALARM:17")
"""After these it hears nothing but a reset. The last two are grblHAL's stop button and motor."""


class Drive(CountingDrive):
    LABEL = "GRBL controller"
    BANNER = "Grbl"  # grblHAL's is GrblHAL
    settings: GrblSettings
    unit = "mm"
    _work_offset: str | None = None
    _can_hold = True
    _locked = False

    def position_error(self) -> FocusrangeError | None:
        if self._locked and not self._fault:
            return PositionLost(f"{self._name} is in alarm: {_ERRORS['error:9']}.")
        return super().position_error()

    def _connect(self) -> Motion:
        state = self._persist(self._greet)
        while state in ("Run", "Jog", "Home"):
            yield
            state = self._status()[0]
        if state not in ("Idle", "Alarm"):  # held by a program that has gone
            self._reset()
        elif state == "Alarm":
            self.referenced = False
        self._link.drain()
        values = "\n".join(self._command("$$"))
        self._axis = "XYZA".index(self.settings.axis)
        if f"$10{self._axis}=" not in values:
            raise InputError(f"{self._name} has no axis {self.settings.axis}. Check the rig file.")
        self._step = 1 / float(self._link.match(rf"\$10{self._axis}=(\d+\.?\d*)", values)[1])
        if "$13=" not in values:  # FluidNC tells only when it is asked
            values += "\n".join(["", *self._command("$13")])
        inches = self._link.match(r"\$13=([01])", values)[1] == "1"
        self._report_unit_mm, last_digit_mm = (25.4, 0.00254) if inches else (1.0, 0.001)
        self._tolerance_steps = (
            ceil(last_digit_mm / self._step) if last_digit_mm > self._step else 0
        )
        # A native USB board greets each new connection without restarting.
        self.restarts_on_open = self.restarts_on_open and self._read_steps() == 0

    def _greet(self, attempt: int) -> str:
        if attempt == 2:  # after a limit alarm it is deaf to everything else
            self._link.write(_RESET)
        self._link.write("?")
        for line in self._link.lines():
            if self.BANNER in line:
                self.restarts_on_open = True
                self._link.write("?")
            elif line.startswith("<"):
                break
        return self._link.match(r"<(\w+)", line)[1]

    def _read_steps(self) -> int:
        for _ in range(50):  # the work offset comes with only one report in every 10 to 30
            report = self._status()[1]
            if "MPos" in report:
                return self._to_count(report["MPos"])
            if "WPos" in report and self._work_offset:
                return self._to_count(report["WPos"], self._work_offset)
        if "WPos" in report:  # grblHAL leaves the offset out, unless $10 asks for it
            raise DeviceError(f"{self._name} reports no machine position. Set $10=1 on it.")
        raise DeviceError(f"{self._name} reports no position. It needs GRBL 1.1.")

    def _to_count(self, *coordinates: str) -> int:
        pattern = rf"^(?:[^,]+,){{{self._axis}}}(-?\d+\.\d+)(,|$)"
        total = sum(float(self._link.match(pattern, each)[1]) for each in coordinates)
        return round(total * self._report_unit_mm / self._step)

    def _move(self, steps: int) -> Motion:
        self._can_hold = True
        axis, feed = self.settings.axis, self.settings.feed_mm_per_min
        self._command(f"G90 G21 G53 G1 {axis}{steps * self._step:.5f} F{feed:.3f}")
        self._link.write("G4 P0.001\n")  # on a line of its own, it is answered once the move ends
        self._acknowledged = False
        while not self._acknowledged:
            if line := self._link.poll_line(0.1):
                self._hear(line)
            elif (state := self._status()[0]) not in ("Run", "Idle"):
                raise DeviceError(f"{self._name} went into {state} while moving. Clear the cause.")
            if not self._acknowledged:
                yield

    def _home(self) -> Motion:
        self._can_hold, self._acknowledged = False, False
        self._link.write(f"$H{self.settings.axis if self.settings.home_one_axis else ''}\n")
        while not self._acknowledged:  # it does not answer `?` meanwhile
            self._hear(self._link.poll_line() or "")
            yield
        self._status()  # a reset also gives an ok, just before its banner

    def _homed_together(self) -> Sequence[BookmarkedDrive]:
        return [self] if self.settings.home_one_axis else self._axes

    def _halt(self) -> Motion:
        """Slow down, then reset to empty the queue. A reset at rest keeps the position."""
        if self._can_hold and not self._fault:
            self._link.write("!")
            with suppress(DeviceError):
                while self._status()[0] in ("Run", "Hold:1"):
                    yield
        self._reset()

    def _reset(self) -> None:
        self._link.write(_RESET)
        self._work_offset = None
        for line in self._link.lines():
            if line.startswith("ALARM"):
                self._lose(f"raised {line}")
            elif self.BANNER in line:
                break
        self._link.drain()

    def _leave_critical_alarm(self) -> None:
        """It pauses after the alarm, and drops a reset that comes before it asks for one."""
        deadline = monotonic() + _ALARM_PAUSE_S + self._link.timeout_s
        while "Reset to continue" not in (self._link.poll_line() or "") and monotonic() < deadline:
            pass
        self._reset()

    def _unlock(self) -> None:
        self._status()
        if self._locked:
            self._command("$X")

    def _command(self, command: str) -> list[str]:
        self._link.write(f"{command}\n")  # CR LF would earn two oks
        return [self._hear(line) for line in iter(self._link.lines().__next__, "ok")]

    def _status(self) -> tuple[str, dict[str, str]]:
        self._link.write("?")
        line = next(line for line in self._link.lines() if self._hear(line).startswith("<"))
        state, *fields = line.strip("<>").split("|")
        report = {name: value for name, _, value in (field.partition(":") for field in fields)}
        self._work_offset = report.get("WCO", self._work_offset)
        self._locked = state.startswith("Alarm")  # grblHAL adds its number
        return state, report

    def _hear(self, line: str) -> str:
        """Act on what may arrive at any time."""
        if line == "ok":
            self._acknowledged = True
        elif self.BANNER in line:
            raise self._lose("restarted")
        elif line.startswith("ALARM"):
            error = self._lose(f"raised {line} ({_ALARMS.get(line, 'see its manual')})")
            if line in _CRITICAL:
                with suppress(DeviceError):  # the alarm is the cause to name
                    self._leave_critical_alarm()
            raise error
        elif line.startswith("error"):
            raise self._refusal(line, _ERRORS.get(line))
        return line
