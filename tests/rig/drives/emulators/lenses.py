"""Optotune Lens Driver 4, Birger EF-232 and Moonlite."""

import struct

from tests.rig.drives.emulators.base import Emulator


def crc16_arc(data):
    """By long division on the mirrored bits, which is not how the driver does it."""
    remainder = int("".join(f"{byte:08b}"[::-1] for byte in data), 2) << 16
    while remainder.bit_length() > 16:
        remainder ^= 0x18005 << remainder.bit_length() - 17
    return int(f"{remainder:016b}"[::-1], 2).to_bytes(2, "little")


class Optotune(Emulator):
    STEP = 292.84 / 4095
    LENGTHS = (
        (b"Start", 5),
        (b"H", 3),
        (b"CrMA", 8),
        (b"Mw", 6),
        (b"MMA", 5),
        (b"A", 6),
        (b"P", 10),
    )
    firmware_type = b"A"
    mode = 1
    focal_code = 1000
    refuses_writes = False

    def next_command(self):
        for start, length in self.LENGTHS:
            if self._input.startswith(start) and len(self._input) >= length:
                command, self._input = bytes(self._input[:length]), self._input[length:]
                return command
        return None

    def obey(self, frame):
        if frame == b"Start":
            self.motor.place(0)
            return b"Ready\r\n"
        command = frame[:-2]
        refused = self.refuses_writes and command.startswith((b"Aw", b"Pw"))
        reply = b"E1" if refused or crc16_arc(command) != frame[-2:] else self._reply(command)
        return reply and reply + crc16_arc(reply) + b"\r\n"

    def _reply(self, command):
        if command.startswith(b"Aw"):
            return self.motor.place(*struct.unpack(">h", command[2:]))
        if command.startswith(b"PwDA"):
            if self.mode == 5:
                (self.focal_code,) = struct.unpack(">h", command[4:6])
            return None
        self.mode = {b"MwDA": 1, b"MwCA": 5}.get(command, self.mode)
        no_power = 1000 if self.firmware_type == b"A" else 0
        return {
            b"H": b"H" + self.firmware_type,
            b"CrMA\0\0": b"CMA" + struct.pack(">h", 29284),
            b"MwDA": b"MDA",
            b"MwCA": b"MCA\0" + struct.pack(">hh", no_power + 600, no_power - 400),
            b"MMA": b"MMA" + bytes([self.mode]),
            b"Ar\0\0": b"A" + struct.pack(">h", self.motor.physical),
            b"PrDA\0\0\0\0": b"PD" + struct.pack(">h", self.focal_code),
        }[command]


class Birger(Emulator):
    TERMINATOR = b"\r"
    verbose = False
    manual_focus = False
    has_lens = True
    line_end = "\r"

    def say(self, reply):
        super().say(reply.replace("\r", self.line_end))

    def obey(self, line):
        self.verbose = {"rm1,0": True, "rm0,1": False}.get(line, self.verbose)
        self.say(f"{line}\rOK\r" * self.verbose)
        name, number = line[:2], line[2:]
        if name in ("fa", "mz", "la"):
            if self.manual_focus:
                return "ERR2\r"
            self.motor.go({"mz": -self.motor.count_zero, "la": 700}.get(name, int(number or 0)))
            return self.when_still(lambda: self.say(self._done(name)))
        if name == "sf":
            self.motor.relabel(int(number))
        replies = {"rm": "", "sf": "", "lp": f"{self.has_lens:d}\r", "pf": f"{self.motor.count}\r"}
        return replies.get(name, "ERR1\r")

    def _done(self, name):
        at_stop = self.motor.physical == self.motor.obstacle
        return "DONE:LA\r" if name == "la" else f"DONE{self.motor.count},{at_stop:d}\r"


class Moonlite(Emulator):
    TERMINATOR = b"#"
    clone = False
    mishears = False
    target = 0

    def obey(self, line):
        name, digits = line.rpartition(":")[2][:2], line.rpartition(":")[2][2:]
        if name == "SN":
            self.target = 0 if self.mishears else int(digits[:4], 16)
        elif name == "FG":
            self.motor.go(self.target)
        elif name == "FQ":
            self.motor.halt()
        return {
            "GV": "10#" if self.clone else "10",
            "GI": f"{self.motor.moving:0{1 if self.clone else 2}d}#",
            "GP": f"{self.motor.count:04X}#",
            "GN": f"{self.target:04X}#",
            "GT": "0028#",
            "GD": "02#",
            "GH": "00#",
        }.get(name)
