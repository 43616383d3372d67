"""The Birger EF-232 adapter for Canon EF lenses, in its verbose mode."""

import re

from focusrange.rig.drives.base import Motion
from focusrange.rig.drives.counting import CountingDrive
from focusrange.rig.drives.link import NoReply
from focusrange.rig.drives.settings import BirgerSettings

_NO_LENS = "no lens is mounted"
_ERRORS = {
    "ERR2": "the lens is switched to MF. Switch it to AF",
    "ERR3": _NO_LENS,
    "ERR21": "it is not ready. Try again",
    "ERR22": "it is not ready. Try again",
    "ERR23": "its library is not licensed",
    "ERR24": "it has not learnt the lens's range. Home it",
}


class Drive(CountingDrive):
    LABEL = "Birger adapter"
    LINE_END = b"\r"
    BANNER = "Lens Disconnected"
    settings: BirgerSettings
    unit = "counts"
    _blocked = False

    def _connect(self) -> Motion:
        self._tolerance_steps = self.settings.tolerance_counts
        self._link.write("rm1,0\r")  # an earlier program may have left another reply mode
        self._link.drain()
        if self._ask("lp") != 1:
            raise self._refusal("lp 0", _NO_LENS)
        yield from ()

    def _read_steps(self) -> int:
        return self._ask("pf")

    def _move(self, steps: int) -> Motion:
        return self._perform(f"fa{steps}")

    def _home(self) -> Motion:
        yield from self._perform("mz")
        self._link.write("sf0\r")
        self._drain()
        yield from self._perform("la")
        yield from self._perform("fa0")  # learning may leave the lens outside the limits

    def _halt(self) -> Motion:
        return self._await_done()  # there is no stop command

    def _await_done(self) -> Motion:
        while self._blocked:
            self._hear(self._link.poll_line() or "")
            if self._blocked:
                yield

    def _perform(self, command: str) -> Motion:
        self._link.write(f"{command}\r")
        self._blocked = True
        try:
            next(line for line in self._link.lines() if self._hear(line) == command)
        except NoReply:  # no echo, so no DONE will come either
            self._blocked = False
            raise
        yield from self._await_done()

    def _ask(self, command: str) -> int:
        self._link.write(f"{command}\r")
        return int(next(n for n in self._link.lines() if re.fullmatch(r"-?\d+", self._hear(n))))

    def _hear(self, line: str) -> str:
        """OK means only that a command was heard: failures come after it."""
        if line.startswith(("DONE", "ERR", self.BANNER)):
            self._blocked = False
        if line.startswith("ERR"):
            raise self._refusal(line, _ERRORS.get(line))
        if line.startswith(self.BANNER):
            raise self._lose("lost contact with its lens")
        return line
