"""The focus axis of a Prior ProScan II or III."""

from focusrange.rig.drives.base import Motion
from focusrange.rig.drives.counting import CountingDrive

_Z_MOVING = 4
_ERRORS = {
    "E,2": "it is still moving",
    "E,3": "it has no such drive",
    "E,5": "it does not know the command",
    "E,7": "it has no focus drive",
    "E,8": "the target is out of its range. Check limits in the rig file",
}


class Drive(CountingDrive):
    LABEL = "Prior controller"
    LINE_END = b"\r"
    unit = "µm"

    def _connect(self) -> Motion:
        self._ask("COMP,0")  # standard mode
        self._ask("ERROR,0")  # errors as numbers
        self._step = abs(self._ask("RES,Z"))
        if not self._step:
            raise self._refusal("a focus resolution of 0", "check that a focus drive is fitted")
        yield from self._await_rest()

    def _read_steps(self) -> int:
        return round(self._ask("PZ"))

    def _move(self, steps: int) -> Motion:
        self._link.write(f"GZ,{steps}\r")
        while self._hear(self._link.poll_line() or "") != "R":
            yield
        yield from self._await_rest()  # some controllers send R at once

    def _halt(self) -> Motion:
        self._link.write("I\r")  # K is quicker, but may lose the position
        self._drain()
        yield from self._await_rest()

    def _await_rest(self) -> Motion:
        while int(self._ask("$")) & _Z_MOVING:
            yield

    def _ask(self, command: str) -> float:
        self._link.write(f"{command}\r")
        # A move that was stopped may or may not send its own R.
        reply = next(line for line in self._link.lines() if self._hear(line) != "R")
        return float(self._link.match(r"^-?\d+\.?\d*$", reply)[0])

    def _hear(self, line: str) -> str:
        if line.startswith("E,"):
            raise self._refusal(line, _ERRORS.get(line))
        return line
