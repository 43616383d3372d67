"""Any lamp controller on a serial port, by the commands that the rig file spells out."""

import re
import time
from contextlib import suppress

from focusrange.rig.drives.link import NoReply, SerialLink
from focusrange.rig.lights.settings import Commands, SerialLightSettings
from focusrange.rig.protocols import Camera, Log


class SerialLamps:
    def __init__(self, settings: SerialLightSettings, log: Log, camera: Camera | None) -> None:
        self._settings, self._found = settings, ""
        self._link = SerialLink(
            settings, log, "The light", settings.line_end[-1:].encode("latin-1")
        )
        self._link.speaker = "light"
        try:
            time.sleep(settings.boot_s)
            self._link.drain()
            if settings.ask:
                self._write(settings.ask)
                self._found = next(line for line in self._link.lines() if line != settings.ask)
                self._link.drain()
        except BaseException:
            self.close()
            raise

    def switch(self, commands: Commands) -> None:
        link, reply = self._link, self._settings.reply
        for command in _each(commands):
            if link.out_of_step:
                link.drain()
            link.out_of_step = True
            self._write(command)
            if reply:
                next(line for line in link.lines() if re.search(reply, line))
            link.out_of_step = False

    def restore(self) -> None:
        for command in _each(self._settings.restore):
            with suppress(NoReply):  # one lost answer must not leave another lamp on
                self.switch(command.replace("{}", self._found))
        self._link.drain()  # closing at once could cut the command off

    def close(self) -> None:
        self._link.close()

    def _write(self, command: str) -> None:
        self._link.write((command + self._settings.line_end).encode("latin-1", "replace"))


def _each(commands: Commands) -> tuple[str, ...]:
    return (commands,) if isinstance(commands, str) else commands
