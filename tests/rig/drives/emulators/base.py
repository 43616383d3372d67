"""A motor, a pseudo-terminal, and the faults that any controller can have."""

import os
import select
import time
import tty
from threading import Event, RLock, Thread


class Motor:
    """`physical` is the truth, in steps. `count` is what the controller believes."""

    def __init__(self, now):
        self.now = now
        self.steps_per_s = 100_000
        self.obstacle = float("inf")
        self.count_zero = 0
        self._start = self._target = self._started_at = 0

    @property
    def physical(self):
        run = round((self.now() - self._started_at) * self.steps_per_s)
        return self._start + max(-run, min(run, self._target - self._start))

    @property
    def count(self):
        return self.physical - self.count_zero

    @property
    def target_count(self):
        return self._target - self.count_zero

    @property
    def moving(self):
        return self.physical != self._target

    def go(self, count):
        self._start, self._started_at = self.physical, self.now()
        self._target = min(count + self.count_zero, self.obstacle)

    def halt(self):
        self._start = self._target = self.physical

    def place(self, physical):
        self._start = self._target = physical

    def relabel(self, count):
        self.count_zero = self.physical - count


class Emulator:
    """Subclasses give `TERMINATOR` and `obey`. A keyword overrides the attribute of that name.

    It runs on a test's clock or, without one, on a thread in real time.
    """

    TERMINATOR = b"\n"
    BANNER = ""
    STEP = 1
    """One motor step, in the unit that the driver reports."""
    focus_axis = "Z"
    silent = False
    frozen = False
    byte_by_byte = False

    def __init__(self, clock=None, **options):
        self.motor = Motor((lambda: clock.now) if clock else time.monotonic)
        self.stage = {axis: Motor(self.motor.now) for axis in "XY"}
        self.on_each_turn = None
        self.heard = bytearray()
        self.commands = []
        self.lock = RLock()
        self._input = bytearray()
        self._when_still = None
        self._boots_on_open = False
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port = os.ttyname(self._slave)
        for name, value in options.items():
            assert hasattr(self, name), name
            setattr(self, name, value)
        self.power_up()
        self._unplugged = Event()
        self._thread = None if clock else Thread(target=self._serve, daemon=True)
        if self._thread:
            self._thread.start()
        else:
            clock.listeners.append(self.take_turn)

    @property
    def motors(self):
        return self.stage | {self.focus_axis: self.motor}

    @property
    def moving(self):
        return any(motor.moving for motor in self.motors.values())

    def halt(self, lost_steps=0):
        for motor in self.motors.values():
            motor.count_zero += lost_steps * motor.moving
            motor.halt()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    def unplug(self):
        if not self._unplugged.is_set():
            self._unplugged.set()
            if self._thread:
                self._thread.join()
            os.close(self._master)
            os.close(self._slave)

    def restart(self):
        """A brown-out: the motor stops, and that place becomes count 0."""
        with self.lock:
            for motor in self.motors.values():
                motor.halt()
                motor.relabel(0)
            self._input.clear()
            self._when_still = None
            self.power_up()
            self.say(self.BANNER)

    def restart_on_next_open(self):
        """A pty has no DTR line, so the first bytes stand for it. They are lost, as in a boot."""
        self._boots_on_open = True

    def power_up(self):
        pass

    def say(self, reply):
        data = reply.encode("latin-1") if isinstance(reply, str) else reply
        if not self.silent:
            for piece in [bytes([byte]) for byte in data] if self.byte_by_byte else [data]:
                os.write(self._master, piece)
                time.sleep(0.0002 * self.byte_by_byte)

    def when_still(self, action):
        """Take no more commands until the motor rests, then do this."""
        self._when_still = action

    def intercept(self, byte):
        """Whether this byte acts at once, outside any command."""
        return False

    def next_command(self):
        command, end, rest = self._input.partition(self.TERMINATOR)
        if not end:
            return None
        self._input = rest
        return command.decode("latin-1")

    def _serve(self):
        while not self._unplugged.is_set():
            self.take_turn(0.003)

    def take_turn(self, wait_s=0):
        if self._unplugged.is_set() or self.frozen:
            return
        ready = select.select([self._master], [], [], wait_s)[0]
        with self.lock:
            self._receive(os.read(self._master, 4096) if ready else b"")
        if self.on_each_turn:
            self.on_each_turn()

    def _receive(self, data):
        self.heard += data
        if data and self._boots_on_open:
            self._boots_on_open = False
            self.restart()
            return
        for byte in data:
            if not self.intercept(bytes([byte])):
                self._input.append(byte)
        if self._when_still and not self.moving:
            action, self._when_still = self._when_still, None
            action()
        while not self._when_still and (command := self.next_command()) is not None:
            self.commands.append(command)
            self.say(self.obey(command) or "")
