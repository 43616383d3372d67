"""Zaber ASCII, ASI MS-2000 and Prior ProScan."""

import re

from tests.rig.drives.emulators.base import Emulator


class Zaber(Emulator):
    checksums = False
    corrupts = False
    alerts = False
    chained = False
    """X and Y follow, as devices 2 and 3."""
    flag = "--"
    hidden_flags = ()
    """Less urgent ones, which only `warnings` lists."""
    limit = 100_000

    def restart(self):
        with self.lock:
            super().restart()
            self.flag = "WR"

    def obey(self, line):
        line, _, checksum = line.strip().partition(":")
        device, axis, number, command = re.match(r"/(\d*) ?(\d*) ?(\d*) ?(.*)", line).groups()
        device = int(device or 1) or 1
        if device > 1 + 2 * self.chained:
            return None
        motor = [self.motor, *self.stage.values()][device - 1]
        if self.motor.physical == self.motor.obstacle:
            self.flag = "FS"
        data = "BADAXIS" if axis not in ("", "0", "1") else self._data(command, motor)
        head = f"{device:02} {axis or 0}" + (f" {int(number):02}" if number else "")
        verdict = "RJ" if data.startswith("BAD") else "OK"
        body = f"{head} {verdict} {'BUSY' if motor.moving else 'IDLE'} {self.flag} {data}"
        if checksum or self.checksums:
            body += f":{-(sum(body.encode()) + self.corrupts) % 256:02X}"
        return "!01 1 IDLE --\r\n#01 0 news\r\n" * self.alerts + f"@{body}\r\n"

    def _data(self, command, motor):
        match command.split():
            case ["move", "abs", target]:
                if self.flag == "WR" or not 0 <= int(target) <= self.limit:
                    return "BADDATA"
                motor.go(int(target))
            case ["home"]:
                self.flag, motor.count_zero = "--", 0
                motor.go(0)
            case ["stop"]:
                motor.halt()
            case ["warnings", *clear]:
                flags = [self.flag, *self.hidden_flags] * (self.flag != "--")
                listing = " ".join([f"{len(flags):02}", *flags])
                self.flag = "--" if clear and self.flag != "WR" else self.flag
                return listing
            case ["get", name]:
                values = {"pos": motor.count, "limit.min": 0, "limit.max": self.limit}
                values |= {"system.axiscount": 1, "resolution": 64, "comm.packet.size.max": 80}
                return str(values.get(name, "BADCOMMAND"))
            case [_, *_]:
                return "BADCOMMAND"
        return "0"


class Asi(Emulator):
    TERMINATOR = b"\r"
    STEP = 0.1
    binary_mode = False
    servo_error = 0

    def intercept(self, byte):
        if b"\xffA" in self.heard:
            self.binary_mode = False
        if byte == b"A" and self._input.endswith(b"\xff"):
            self._input.clear()
            return True
        return self.binary_mode

    def obey(self, line):
        name, _, argument = line.upper().strip().partition(" ")
        axis, _, number = argument.partition("=")
        if name in ("/", "STATUS"):
            return "B\r\n" if self.moving else "N\r\n"
        if name in ("\\", "HALT"):
            reply = ":N-21\r\n" if self.moving else ":A \r\n"
            self.halt()
            return reply
        if name == "INFO":
            return f"{'Axis Name ChX: Z':33}Limits Status: f\r\n" * (axis == "Z")
        if name not in ("M", "MOVE", "W", "WHERE", "RS", "RDSTAT"):
            return ":N-1\r\n"
        if not (motor := self.motors.get(axis)):
            return ":N-2\r\n"
        if name in ("M", "MOVE"):
            motor.go(round(float(number or 0)) + self.servo_error)
            return ":A \r\n"
        return f":A {motor.count:.1f} \r\n" if name[0] == "W" else f":A {2 + motor.moving}\r\n"


class Prior(Emulator):
    TERMINATOR = b"\r"
    STEP = 0.1
    answers_at_once = False
    resolution = "0.1"

    def intercept(self, byte):
        if byte == b"I" and not self._input:
            self.halt()
        return False

    def obey(self, line):
        match re.split("[, ]", line.strip()):
            case ["COMP" | "ERROR", _]:
                return "0\r"
            case ["?"]:
                return "PROSCAN INFORMATION\rFOCUS = NORMAL\rEND\r"
            case ["RES", "Z"]:
                return f"{self.resolution}\r"
            case ["RES", "S"]:
                return "1\r"
            case ["PX" | "PY" | "PZ" as query]:
                return f"{self.motors[query[1]].count}\r"
            case ["$"]:
                moving = sum(m.moving << bit for bit, m in enumerate(self.motors.values()))
                return f"{moving + 16}\r"  # a filter wheel is turning too
            case ["GZ" | "G" as command, *targets]:
                for axis, target in zip(command[1:] or "XY", targets, strict=True):
                    self.motors[axis].go(int(target))
                return "R\r" if self.answers_at_once else self.when_still(lambda: self.say("R\r"))
            case ["I"]:
                return "R\r"
        return "E,5\r"
