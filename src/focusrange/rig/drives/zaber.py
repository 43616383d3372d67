"""Zaber's ASCII protocol. The device itself says whether it has a reference."""

from collections.abc import Sequence
from typing import NamedTuple

from focusrange.errors import FocusrangeError
from focusrange.rig.drives.base import Motion, SerialDrive
from focusrange.rig.drives.settings import ZaberSettings

_MEANINGS = {
    "BADDATA": "the target is out of its range. Check limits in the rig file",
    "BADAXIS": "it has no such axis. Check axis in the rig file",
    "PARKED": "it is parked. Home it",
    "DRIVERDISABLED": "its motor driver is off. Check its power supply",
    "WR": "it has no reference. Home it",
    "WL": "a limit sensor was in the wrong place, so it may have slipped. Home it",
    "FV": "its supply voltage is out of range. Check its power supply",
    "FM": "its motor is too hot. Let it cool",
    "FS": "the motor stalled. Clear the way, then home it",
    "FD": "its motor driver is off. Check its power supply",
    "FE": "a limit sensor failed. Home it",
    "FQ": "its encoder failed. Home it",
}
_UNREFERENCED = {"WR", "WH", "WL"}
"""No reference, not homed, and a limit sensor in the wrong place. Other warnings, such as those
of temperature (WT) and voltage (WV), say nothing against the position."""


class _Reply(NamedTuple):
    busy: bool
    flags: list[str]
    """The most urgent first."""
    data: str


class Drive(SerialDrive):
    LABEL = "Zaber stage"
    settings: ZaberSettings
    _flags: Sequence[str] = ()

    def position_error(self) -> FocusrangeError | None:
        """WH is left out: with it, the stage counts from a position that someone has given it."""
        for flag in self._flags:
            if flag.startswith("F") or flag in ("WR", "WL"):
                return self._refusal(flag, _MEANINGS.get(flag))
        return None

    def _connect(self) -> Motion:
        microstep_um = self.settings.microstep_um
        self.unit, self._step = ("mm", microstep_um / 1000) if microstep_um else ("microsteps", 1)
        while self._ask("").busy:
            yield

    def _read_steps(self) -> int:
        return int(self._link.match(r"^-?\d+$", self._ask("get pos").data)[0])

    def _move(self, steps: int) -> Motion:
        self._require_sound(self._ask(""))  # some models would move from an unknown zero
        yield from self._perform(f"move abs {steps}")

    def _home(self) -> Motion:
        self._ask("warnings clear")
        yield from self._perform("home")

    def _halt(self) -> Motion:
        self._link.write(self._frame("stop"))
        self._drain()
        while self._ask("").busy:
            yield

    def _perform(self, command: str) -> Motion:
        self._ask(command)
        while (reply := self._ask("")).busy:
            yield
        self._require_sound(reply)

    def _require_sound(self, reply: _Reply) -> None:
        for flag in reply.flags:
            if flag.startswith("F") or flag == "WR":
                raise self._refusal(flag, _MEANINGS.get(flag))

    def _frame(self, command: str) -> str:
        return f"/{self.settings.device} {self.settings.axis} {command}".rstrip() + "\n"

    def _ask(self, command: str) -> _Reply:
        verdict, state, flag, data = self._query(command)
        flags = [flag]
        if flag.startswith("W") and flag != "WR":  # only the most urgent shows, and may hide WR
            flags += self._query("warnings")[3].split()[1:]
        self._flags = flags
        self.referenced = not any(one[0] == "F" or one in _UNREFERENCED for one in flags)
        if verdict == "RJ":
            meanings = filter(None, map(_MEANINGS.get, [*flags, data]))
            raise self._refusal(data, next(meanings, None))
        return _Reply(state == "BUSY", flags, data)

    def _query(self, command: str) -> tuple[str, str, str, str]:
        self._link.write(self._frame(command))
        address = f"@{self.settings.device:02} "  # alerts and the chain's other devices are skipped
        line = next(line for line in self._link.lines() if line.startswith(address))
        pattern = r"^@(\d+ \d (OK|RJ) (IDLE|BUSY) (\S\S) ([^:]+))(?::([0-9A-F]{2}))?$"
        body, verdict, state, flag, data, checksum = self._link.match(pattern, line).groups()
        if checksum and (sum(body.encode()) + int(checksum, 16)) % 256:
            raise self._link.garbled(line)
        return verdict, state, flag, data
