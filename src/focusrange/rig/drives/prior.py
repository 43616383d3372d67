"""An axis of a Prior ProScan II or III."""

from focusrange.rig.drives.base import Motion
from focusrange.rig.drives.counting import CountingDrive
from focusrange.rig.drives.settings import PriorSettings

_MOVING = {"X": 1, "Y": 2, "Z": 4}
_STAGE_TOLERANCE_UM = 2.0  # one with encoders rests near its target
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
    settings: PriorSettings
    unit = "µm"

    def _connect(self) -> Motion:
        self._ask("COMP,0")  # standard mode
        self._ask("ERROR,0")  # errors as numbers
        self._step = abs(self._ask("RES,Z" if self.settings.axis == "Z" else "RES,S"))
        if self.settings.axis != "Z":
            self._tolerance_steps = round(_STAGE_TOLERANCE_UM / (self._step or 1))
        if not self._step:
            raise self._refusal("a resolution of 0", "check that the drive is fitted")
        yield from self._await_rest()

    def _read_steps(self) -> int:
        return round(self._ask(f"P{self.settings.axis}"))

    def _move(self, steps: int) -> Motion:
        if self.settings.axis == "Z":
            self._link.write(f"GZ,{steps}\r")
        else:  # a move of the stage names both its axes
            place = {"X": self._ask("PX"), "Y": self._ask("PY"), self.settings.axis: steps}
            self._link.write(f"G,{place['X']:.0f},{place['Y']:.0f}\r")
        while self._hear(self._link.poll_line() or "") != "R":
            yield
        yield from self._await_rest()  # some controllers send R at once

    def _halt(self) -> Motion:
        self._link.write("I\r")  # K is quicker, but may lose the position
        self._drain()
        yield from self._await_rest()

    def _await_rest(self) -> Motion:
        while int(self._ask("$")) & _MOVING[self.settings.axis]:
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
