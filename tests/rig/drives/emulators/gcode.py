"""GRBL 1.1h, with what differs in grblHAL and FluidNC, and Marlin 2.0."""

import re

from tests.rig.drives.emulators.base import Emulator

STEPS_PER_MM = 400
OTHER_STEPS_PER_MM = 250


class Grbl(Emulator):
    BANNER = "\r\nGrbl 1.1h ['$' for help]\r\n"
    STEP = 1 / STEPS_PER_MM
    axes = "XYZ"
    homing = True
    homing_fails = False
    locked_at_boot = False
    reports_work_position = False
    reports_inches = False
    work_offset_mm = 0.0
    soft_limit_mm = float("inf")
    lists_inches = True
    """FluidNC's `$13` is a command, which `$$` leaves out."""
    reports_work_offset = True
    """On grblHAL that is a bit of `$10`."""
    homes_single_axes = True
    """And this is one of `$22`."""
    dropped_resets = 0
    _asks_for_reset_at = None

    def take_turn(self, wait_s=0):
        if self._asks_for_reset_at and self.motor.now() > self._asks_for_reset_at:
            self._asks_for_reset_at = None
            self.say("[MSG:Reset to continue]\r\n")
        super().take_turn(wait_s)

    def power_up(self):
        self.alarm, self.deaf, self.held = self.locked_at_boot, False, False
        self._homing, self._feed, self._reports = False, None, 0

    def intercept(self, byte):
        if self._asks_for_reset_at:  # a reset that comes this early is cleared
            self.dropped_resets += byte == b"\x18"
            return True
        if byte == b"\x18":
            self._soft_reset()
        elif byte == b"\r":  # it ends a line too
            self._input += b"\n"
        elif self.deaf or self._homing:
            return self.deaf or byte in b"?!~"
        elif byte == b"?":
            self.say(self._report())
        elif byte == b"!" and not self.alarm:
            self.halt()
            self.held = True
            self.when_still(self._stay_held)
        return byte in b"\x18\r?!~"

    def _stay_held(self):
        self.when_still(self._stay_held)

    def _soft_reset(self):
        if self.moving:
            self.halt(lost_steps=7)
            self.say("ALARM:6\r\n" if self._homing else "ALARM:3\r\n")
            self.alarm = True
        if self._when_still or self.deaf:
            self.say("ok\r\n")  # for the line that was cut short
        alarm, self._when_still = self.alarm, None
        self._input.clear()
        self.power_up()
        self.alarm = alarm
        self.say(self.BANNER + "[MSG:'$H'|'$X' to unlock]\r\n" * alarm)

    def trip(self, number):
        with self.lock:
            self.halt()
            self._asks_for_reset_at = self.motor.now() + 0.5
            self.alarm, self.deaf, self._when_still = True, True, None
            self.say(f"ALARM:{number}\r\n")

    def _coordinates(self, millimetres):
        text = "{:.4f}" if self.reports_inches else "{:.3f}"
        places = {axis: motor.count / OTHER_STEPS_PER_MM for axis, motor in self.stage.items()}
        places[self.focus_axis], unit_mm = millimetres, 25.4 if self.reports_inches else 1
        return ",".join(text.format(places.get(axis, 0) / unit_mm) for axis in self.axes)

    def _report(self):
        states = {"Alarm": self.alarm, "Hold:0": self.held, "Run": self.moving, "Idle": True}
        state = next(name for name, holds in states.items() if holds)
        here = self.motor.count * self.STEP
        place = f"MPos:{self._coordinates(here)}"
        if self.reports_work_position:
            place = f"WPos:{self._coordinates(here - self.work_offset_mm)}"
        self._reports += 1
        is_due = self.reports_work_offset and self._reports % 10 == 5
        offset = f"|WCO:{self._coordinates(self.work_offset_mm)}" * is_due
        return f"<{state}|{place}|FS:0,0{offset}>\r\n"

    def obey(self, line):
        line = line.replace(" ", "").upper()
        if line.startswith("$"):
            return self._system(line)
        words = re.findall(r"([A-Z])(-?[\d.]+)", line)
        values = {letter: float(number) for letter, number in words}
        codes = {float(number) for letter, number in words if letter == "G"}
        if line and self.alarm:
            return "error:9\r\n"
        if set(values) - set("GFP" + self.axes):
            return "error:20\r\n"
        self._feed = values.get("F", self._feed)
        if 4 in codes and self.focus_axis not in values:
            return self.when_still(lambda: self.say("ok\r\n"))
        if self.focus_axis in values:
            if 1 in codes and not self._feed:
                return "error:22\r\n"
            target = values[self.focus_axis] + self.work_offset_mm * (53 not in codes)
            if target > self.soft_limit_mm:
                return self.trip(2)
            self.motor.go(round(target * STEPS_PER_MM))
        for axis in (values.keys() & self.stage) - {self.focus_axis}:
            self.stage[axis].go(round(values[axis] * OTHER_STEPS_PER_MM))
        return "ok\r\n"

    def _system(self, line):
        if self.moving:
            return "error:8\r\n"
        if line == "$$":
            values = {1: 25, 10: int(not self.reports_work_position), 13: int(self.reports_inches)}
            if not self.lists_inches:
                del values[13]
            for index, axis in enumerate(self.axes):
                values[100 + index] = (
                    f"{STEPS_PER_MM if axis == self.focus_axis else OTHER_STEPS_PER_MM:.3f}"
                )
            return "".join(f"${key}={value}\r\n" for key, value in values.items()) + "ok\r\n"
        if line == "$13" and not self.lists_inches:
            return f"$13={int(self.reports_inches)}\r\nok\r\n"
        if line == "$X":
            self.alarm = False
            return "[MSG:Caution: Unlocked]\r\nok\r\n"
        if line in ("$H", f"$H{self.focus_axis}"):
            if not self.homing or not (line == "$H" or self.homes_single_axes):
                return "error:5\r\n"
            self._homing = True
            for motor in self.motors.values() if line == "$H" else [self.motor]:
                motor.count_zero = 0
                motor.go(0)
            return self.when_still(self._finish_homing)
        replies = {
            "$I": "[VER:1.1h.20190830:]\r\n[OPT:V,15,128]\r\n",
            "$G": "[GC:G0 G54 G17 G21 G90 G94 M5 M9 T0 F0 S0]\r\n",
        }
        return f"{replies[line]}ok\r\n" if line in replies else "error:3\r\n"

    def _finish_homing(self):
        self._homing, self.alarm = False, self.homing_fails
        self.say(f"ALARM:8\r\nok\r\n{self.BANNER}" if self.homing_fails else "ok\r\n")


class Marlin(Emulator):
    BANNER = "start\necho:Marlin 2.0.9.5\necho: Free Memory: 2531  PlannerBufferBytes: 1200\n"
    STEP = 1 / STEPS_PER_MM
    soft_limit_mm = float("inf")
    shift_mm = 0.0
    lacks = ()
    has_probe = False
    safe_homing = False
    """Z_SAFE_HOMING: X and Y are homed, and run to the bed's centre, before Z is."""
    has_mesh = levelling = False
    """With a mesh, homing switches levelling on (ENABLE_LEVELING_AFTER_G28)."""

    def power_up(self):
        self._dropped_mm, self._homing, self._killed = 0.0, False, False

    @property
    def _planned_mm(self):
        return self.motor.target_count * self.STEP + self._dropped_mm

    def intercept(self, byte):
        if byte == b"\n" and self._input.endswith(b"M410") and self.moving:
            self.halt(lost_steps=3)
            if self._homing:  # validate_homing_move() finds that no switch was hit
                self._killed, self._when_still = True, None
                self._input.clear()
                self.say("echo:Homing Failed\nError:Printer halted. kill() called!\n")
        return self._killed

    def _home(self, axis, raises):
        self._homing, self.levelling = True, self.has_mesh
        targets = {axis: 0}
        if axis == "Z":
            self._dropped_mm = self.shift_mm = 0.0
            targets |= dict.fromkeys("XY", 100 * 80) if self.safe_homing else {}
        elif raises:  # Z_CLEARANCE_FOR_HOMING
            self.motor.go(self.motor.count + 5 * STEPS_PER_MM)
        for name, count in targets.items():
            self.motors[name].count_zero = 0
            self.motors[name].go(count)

    def _finish_homing(self):
        self._homing = False
        self.say(self._position() + "ok\n")

    def _position(self):
        planned = self._planned_mm + self.shift_mm
        x, y = (motor.count for motor in self.stage.values())
        counts = f"Count X: {x} Y:{y} Z:{self.motor.count}"
        return f"X:{x / 80:.2f} Y:{y / 80:.2f} Z:{planned:.2f} E:0.00 {counts}\n"

    def obey(self, line):
        line = re.sub(r"^N\d+ |\*\d+$", "", line.strip())
        if not line:
            return None
        code, *words = line.split()
        z = next((float(word[1:] or 0) for word in words if word[0] == "Z"), None)
        if code in ("G0", "G1") and z is not None:
            wanted_mm = min(z - self.shift_mm, self.soft_limit_mm)
            if abs((target := round(wanted_mm * STEPS_PER_MM)) - self.motor.count) >= 6:
                self.motor.go(target)
            self._dropped_mm = wanted_mm - self.motor.target_count * self.STEP
        elif code in ("G0", "G1") and words[0][0] in self.stage:
            self.stage[words[0][0]].go(round(float(words[0][1:]) * 80))
            if self.levelling:
                self.motor.go(self.motor.count + 40)
        elif code == "M420" and self.has_mesh:
            self.levelling = words != ["S0"]
            return f"echo:Bed Leveling {'ON' if self.levelling else 'OFF'}\nok\n"
        elif code == "G92":
            self.shift_mm = z - self._planned_mm
        elif code == "M400":
            self.when_still(lambda: self.say("ok N0 P15 B3\n"))
            return "echo:busy: processing\n" * self.moving
        elif code == "G28":
            self._home(words[0], raises="R0" not in words)
            return self.when_still(self._finish_homing)
        replies = dict.fromkeys(["G0", "G1", "G21", "G90", "G92", "M18", "M110", "M410"], "") | {
            "M92": f"echo: M92 X80.00 Y80.00 Z{STEPS_PER_MM:.2f} E93.00\n",
            "M114": self._position(),
            "M115": "FIRMWARE_NAME:Marlin 2.0.9.5 PROTOCOL_VERSION:1.0\nCap:EMERGENCY_PARSER:0\n"
            f"Cap:Z_PROBE:{self.has_probe:d}\n",
        }
        if code not in replies or code in self.lacks:
            return f'echo:Unknown command: "{line}"\nok\n'
        return replies[code] + "ok\n"
