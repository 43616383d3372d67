"""A light, with the rules that hold whatever drives it."""

import time
from contextlib import closing

from focusrange.errors import FocusrangeError
from focusrange.rig.lights.settings import BaseLightSettings
from focusrange.rig.protocols import LampDriver, Log


class Light:
    def __init__(self, lamps: LampDriver, settings: BaseLightSettings, log: Log) -> None:
        self._lamps, self._settings, self._log = lamps, settings, log
        self._switched = False
        self.pattern: str | None = None
        """The one that is on. None is as it was found, or unknown after a fault."""

    def show(self, pattern: str) -> None:
        if pattern != self.pattern:
            self._log(f"light: {pattern}")
            self.pattern, self._switched = None, True
            self._lamps.switch(self._settings.patterns[pattern])
            self.pattern = pattern
            time.sleep(self._settings.settle_ms / 1000)

    def close(self) -> None:
        """Leave the lamps as they were found, if they still listen."""
        with closing(self._lamps):
            try:
                if self._switched:
                    self._lamps.restore()
            except FocusrangeError as error:
                self._log(f"light: not restored: {error}")
