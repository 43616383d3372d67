"""Marlin 2. The position is the stepper's count: the coordinate that it prints is only a plan."""

from itertools import takewhile
from time import monotonic

from focusrange.errors import DeviceError, InputError
from focusrange.rig.drives.base import Motion
from focusrange.rig.drives.counting import CountingDrive
from focusrange.rig.drives.link import NoReply
from focusrange.rig.drives.settings import MarlinSettings

_QUICK_STOP_S = 1.0  # M410 takes this long, so a shorter move is left to finish
_KEEPALIVE_S = 2.0
_RESET_IT = "Press its reset button or switch it off and on, then connect again and home it"


class Drive(CountingDrive):
    LABEL = "Marlin controller"
    BANNER = "start\n"
    settings: MarlinSettings
    unit = "mm"
    _ends_at: float | None = None
    _killed = _has_probe = False

    def _connect(self) -> Motion:
        try:
            self._persist(self._greet, attempts=4)
        except NoReply as silence:
            raise NoReply(f"{silence}\nA board that has halted needs a reset.") from None
        self._stop_levelling()
        for command in ("G21", "G90", "M18 S0"):  # the last keeps the motor holding when idle
            self._command(command)
        yield from self._wait("M400")
        axis = self.settings.axis
        steps_per_mm = self._link.match(rf"M92.* {axis}(\d+\.?\d*)", self._command("M92"))[1]
        self._step = 1 / float(steps_per_mm)
        self._min_steps = self.settings.min_steps
        self._tolerance_steps = self._min_steps - 1
        self._align_coordinate()

    def _greet(self, attempt: int) -> None:
        self._link.write("M115\n")
        for line in self._link.lines():
            self.restarts_on_open |= line.endswith(
                "start"
            )  # a bootloader may leave noise before it
            if "FIRMWARE_NAME" in line:
                break
        capabilities = takewhile(lambda line: not line.startswith("ok"), self._link.lines())
        self._has_probe = "Cap:Z_PROBE:1" in list(capabilities)

    def _stop_levelling(self) -> None:
        """Bed levelling would move the focus with X and Y. A build without it only complains."""
        self._link.write("M420 S0\n")
        next(line for line in self._link.lines() if line.startswith("ok"))
        self._link.drain()

    def _align_coordinate(self) -> None:
        """Moves are given as coordinates, so undo any offset between those and the count."""
        axis, counted_mm = self.settings.axis, self._read_steps() * self._step
        planned_mm = float(self._link.match(rf"{axis}: ?(-?\d+\.\d+)", self._command("M114"))[1])
        if abs(planned_mm - counted_mm) > 0.005 + self.resolution:
            self._command(f"G92 {axis}{counted_mm:.5f}")

    def _read_steps(self) -> int:
        pattern = rf"Count.* {self.settings.axis}: ?(-?\d+)"
        return int(self._link.match(pattern, self._command("M114"))[1])

    def _move(self, steps: int) -> Motion:
        axis, feed = self.settings.axis, self.settings.feed_mm_per_min
        travel_s = abs(steps - self._expected[0]) * self._step / feed * 60
        self._ends_at = monotonic() + travel_s
        self._command(f"G1 {axis}{steps * self._step:.5f} F{feed:.3f}")
        # Not every build says that it is busy, and the firmware may cap the feed rate.
        yield from self._wait("M400", 10 * travel_s + 2 * self._link.timeout_s + _KEEPALIVE_S)

    def _home(self) -> Motion:
        others = [axis for axis in self._axes if axis is not self]
        if self.settings.axis == "Z" and self._has_probe and others:
            raise InputError(
                f"{self._name} has a Z probe, and may run X and Y past their limits to home Z. "
                "Home it from its own menu, or move it to a mark, and set its zero there."
            )
        return self._home_beside({axis: axis._locate() for axis in others})

    def _home_beside(self, counts: dict["Drive", int]) -> Motion:
        """`counts` are those of the controller's other axes, which are meant to stay still."""
        axis, self._ends_at = self.settings.axis, None
        yield from self._wait("G28 Z" if axis == "Z" else f"G28 {axis} R0")  # or Z rises first
        self._stop_levelling()  # some builds switch it on after homing
        self._align_coordinate()
        for other, count in counts.items():
            if other._read_steps() != count:  # by Z_SAFE_HOMING or CODEPENDENT_XY_HOMING
                other._forget()
                other._locate()
                other._align_coordinate()

    def _halt(self) -> Motion:
        if self._fault:
            return
        if self._ends_at is None or self._ends_at > monotonic() + _QUICK_STOP_S:
            self._link.write("M410\n")
            self.referenced = False  # it stops dead, and may lose steps
        # How many oks are owed is not known, so wait for a reply that is not an ok.
        self._link.write("M400\nM115\n")
        silence_s = 2 * self._link.timeout_s + _KEEPALIVE_S
        yield from self._listen_for("FIRMWARE_NAME", silence_s)
        yield from self._listen_for("ok", silence_s)

    def _wait(self, command: str, silence_s: float | None = None) -> Motion:
        self._send(command)
        yield from self._listen_for("ok", silence_s or self._move_timeout_s)

    def _listen_for(self, reply: str, silence_s: float) -> Motion:
        heard_at = monotonic()
        while not (line := self._hear(self._link.poll_line() or "")).startswith(reply):
            if line:
                heard_at = monotonic()
            elif monotonic() > heard_at + silence_s:
                raise DeviceError(f"{self._name} fell silent. Check its power and cable.")
            yield

    def _send(self, command: str) -> None:
        if self._killed:
            raise self._lose("has halted", _RESET_IT)
        self._link.write(f"{command}\n")

    def _command(self, command: str) -> str:
        self._send(command)
        reply = ""
        for line in self._link.lines():
            if self._hear(line).startswith("ok"):
                break
            reply += f"{line}\n"
        return reply

    def _hear(self, line: str) -> str:
        """Act on what may arrive at any time."""
        if line == "start":
            raise self._lose("restarted")
        if "kill() called" in line:  # as it does when homing is stopped before the switch
            self._killed = True
            raise self._lose("has halted", _RESET_IT)
        if line.startswith("Error:") or "endstops hit" in line:
            raise self._lose(f"reported {line!r}")
        if "Unknown command" in line:  # an ok follows all the same
            raise self._refusal(line, "this build of the firmware lacks that command")
        return line
