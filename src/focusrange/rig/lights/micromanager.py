"""Lamps that a group of a Micro-Manager configuration switches."""

from contextlib import suppress

from focusrange.errors import FocusrangeError
from focusrange.rig.lights.settings import MicromanagerLightSettings
from focusrange.rig.micromanager import Core
from focusrange.rig.protocols import Camera, Log


class MicromanagerLamps:
    def __init__(
        self, settings: MicromanagerLightSettings, log: Log, camera: Camera | None
    ) -> None:
        assert settings.config
        self._core, self._group = Core.acquire(settings.config, settings.adapters), settings.group
        try:
            for preset in settings.patterns.values():
                self._core.require_preset(self._group, preset)
            # The properties themselves, since they may match none of the presets.
            self._found = list(self._core("getConfigGroupState", self._group))
        except BaseException:
            self.close()
            raise

    def switch(self, preset: str) -> None:
        self._core.apply_preset(self._group, preset)

    def restore(self) -> None:
        for device, name, value in self._found:
            with suppress(FocusrangeError):  # one device's refusal must not leave another lamp on
                self._core("setProperty", device, name, value)
                self._core("waitForDevice", device)

    def close(self) -> None:
        self._core.release()
