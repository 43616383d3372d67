"""The Optotune Lens Driver 4 and 4i. It reports no end of motion: settle_ms is the whole wait."""

import struct

from focusrange.rig.drives.base import Motion, SerialDrive
from focusrange.rig.drives.settings import OptotuneSettings

_FULL_SCALE = 4095
_CODES_PER_DIOPTRE = 200
_CURRENT_MODE = 1


def crc(data: bytes) -> bytes:
    """CRC-16/ARC, low byte first."""
    value = 0
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = value >> 1 ^ (0xA001 if value & 1 else 0)
    return value.to_bytes(2, "little")


class Drive(SerialDrive):
    LABEL = "Optotune lens driver"
    settings: OptotuneSettings

    def _connect(self) -> Motion:
        # The usual greeting, "Start", is left out: it sets the current to zero.
        (firmware_type,) = self._ask(b"H", "xc")
        if self.settings.mode == "current":
            (full_scale,) = self._ask(b"CrMA\0\0", "xxxh")  # in hundredths of a mA
            if self._ask(b"MMA", "xxxB") != (_CURRENT_MODE,):
                self._ask(b"MwDA", "xxx")
            self.unit, self._step = "mA", full_scale / 100 / _FULL_SCALE
            self._range_steps = (-_FULL_SCALE, _FULL_SCALE)
        else:
            highest, lowest = self._ask(b"MwCA", "xxxxhh")
            self.unit, self._step = "dpt", 1 / _CODES_PER_DIOPTRE
            self._origin_steps = 5 * _CODES_PER_DIOPTRE if firmware_type == b"A" else 0
            self._range_steps = (lowest, highest)
        yield from ()

    def _read_steps(self) -> int:
        if self.settings.mode == "current":
            return self._ask(b"Ar\0\0", "xh")[0]
        return self._ask(b"PrDA\0\0\0\0", "xxh")[0]

    def _move(self, steps: int) -> Motion:
        code = struct.pack(">h", steps)
        self._send(b"Aw" + code if self.settings.mode == "current" else b"PwDA" + code + b"\0\0")
        yield from ()  # only a failure is answered, and the read-back meets that

    def _send(self, command: bytes) -> None:
        self._link.write(command + crc(command))

    def _ask(self, command: bytes, layout: str) -> tuple:
        """Replies are read by length, because their bytes may spell a line end."""
        self._send(command)
        reply = self._link.read(1)
        if reply in (b"E", b"N"):
            raise self._refusal("an error", "it refused a command. Check the cable and the lens")
        reply += self._link.read(struct.calcsize(f">{layout}") + 3)
        body = reply[:-4]
        if reply != command[:1] + body[1:] + crc(body) + b"\r\n":
            raise self._link.garbled(reply)
        return struct.unpack(f">{layout}", body)
