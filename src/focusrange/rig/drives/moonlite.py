"""Moonlite focusers and their Arduino clones. Only queries are answered."""

from time import monotonic

from focusrange.errors import DeviceError
from focusrange.rig.drives.base import Motion
from focusrange.rig.drives.counting import CountingDrive

_START_S = 0.5  # a move that has not begun also reads as stopped


class Drive(CountingDrive):
    LABEL = "Moonlite focuser"
    LINE_END = b"#"
    unit = "steps"
    _range_steps = (0, 0xFFFF)

    def _connect(self) -> Motion:
        self._persist(self._greet)
        self._link.write(":-#")  # temperature compensation would move the motor
        while self._ask("GI"):
            yield

    def _greet(self, attempt: int) -> None:
        self.restarts_on_open = attempt > 0  # a clone is deaf while it boots
        self._link.write(":GV#")
        self._link.read(2)
        self._drain()  # only clones end this reply with a #

    def _read_steps(self) -> int:
        return self._ask("GP")

    def _move(self, steps: int) -> Motion:
        self._link.write(f":SN{steps:04X}#")
        if (heard := self._ask("GN")) != steps:
            raise DeviceError(f"{self._name} heard the target {steps} as {heard}. Check the cable.")
        self._link.write(":FG#")
        started_by = monotonic() + _START_S
        while self._ask("GI") or (monotonic() < started_by and self._read_steps() != steps):
            yield

    def _halt(self) -> Motion:
        self._link.write(":FQ#")
        self._drain()
        while self._ask("GI"):
            yield

    def _ask(self, query: str) -> int:
        self._link.write(f":{query}#")
        digits = "1,2" if query == "GI" else "4"
        return int(self._link.match(rf"^[0-9A-Fa-f]{{{digits}}}$", next(self._link.lines()))[0], 16)
