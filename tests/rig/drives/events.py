"""Making things happen in the middle of a move."""

IMPATIENT = {"reply_timeout_s": 0.4}
"""For tests that wait for a timeout."""


def during_move(device, action):
    """Slow the motor, and act once it has run a little way."""
    device.motor.halt()
    device.motor.steps_per_s, start = 400, device.motor.physical

    def watch():
        if abs(device.motor.physical - start) > 20:
            device.on_each_turn = None
            action()

    device.on_each_turn = watch


def far(device):
    """A position that the slowed motor needs over a minute to reach. A Birger cannot be stopped."""
    return (400 if type(device).__name__ == "Birger" else 30_000) * device.STEP
