"""An axis of an ASI MS-2000. Its homing drives at a limit switch, so it is not offered."""

from focusrange.rig.drives.base import Motion
from focusrange.rig.drives.counting import CountingDrive
from focusrange.rig.drives.settings import AsiSettings

_LEAVE_BINARY_MODE = b"\xffA"
_ERRORS = {
    ":N-1": "it does not know the command",
    ":N-2": "it has no such axis. Check axis in the rig file",
    ":N-4": "the target is out of its range. Check limits in the rig file",
    ":N-5": "the operation failed",
    ":N-21": "it was halted",
}


class Drive(CountingDrive):
    LABEL = "ASI controller"
    settings: AsiSettings
    unit = "µm"
    _step = 0.1

    def _connect(self) -> Motion:
        self._tolerance_steps = round(self.settings.tolerance_um / self._step)
        self._persist(self._greet, attempts=2)
        yield from self._await_rest()

    def _greet(self, attempt: int) -> None:
        if attempt:
            self._link.write(_LEAVE_BINARY_MODE)
        self._link.write("/\r")
        next(self._link.lines())  # an error will do: half a command may have been left over

    def _read_steps(self) -> int:
        return round(float(self._ask(f"W {self.settings.axis}", r"^:A +(-?\d+\.?\d*)$")))

    def _move(self, steps: int) -> Motion:
        self._ask(f"M {self.settings.axis}={steps}", "^(:A)")
        yield from self._await_rest()

    def _halt(self) -> Motion:
        self._link.write("\\\r")
        self._drain()  # :A and :N-21 both mean success
        yield from self._await_rest()

    def _await_rest(self) -> Motion:
        while self._ask("/", "^([NB])$") == "B":
            yield

    def _ask(self, command: str, pattern: str) -> str:
        self._link.write(f"{command}\r")
        reply = next(self._link.lines())
        if reply.startswith(":N"):
            raise self._refusal(reply, _ERRORS.get(reply))
        return self._link.match(pattern, reply)[1]
