"""Time that passes only while a driver waits: a timeout costs nothing, and load does no harm."""

TICK_S = 0.002


class Clock:
    """Each look at it lets a moment pass, in which the listeners act."""

    def __init__(self):
        self.now = 0.0
        self.listeners = []

    def monotonic(self):
        self.sleep(TICK_S)
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        for listener in self.listeners:
            listener()

    def rule_the_drivers(self, monkeypatch):
        for module in ("base", "link", "grbl", "marlin", "moonlite"):
            monkeypatch.setattr(f"focusrange.rig.drives.{module}.monotonic", self.monotonic)
        monkeypatch.setattr("focusrange.rig.drives.base.sleep", self.sleep)
        monkeypatch.setattr("focusrange.rig.drives.link._READ_SLICE_S", 0)
