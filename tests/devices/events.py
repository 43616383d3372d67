"""Making things happen in the middle of a move."""

import time
from threading import Thread

IMPATIENT = {"reply_timeout_s": 0.4}
"""For tests that wait for a timeout."""


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def during_move(device, action):
    """Slow the motor, and act once it has run a little way."""
    device.motor.halt()
    device.motor.steps_per_s, start = 400, device.motor.physical

    def watch():
        wait_until(lambda: abs(device.motor.physical - start) > 20)
        action()

    Thread(target=watch, daemon=True).start()


def far(device):
    """A position that the slowed motor needs over a minute to reach. A Birger cannot be stopped."""
    return (400 if type(device).__name__ == "Birger" else 30_000) * device.STEP
