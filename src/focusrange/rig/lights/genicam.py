"""Lamps on a GenICam camera's output lines, by the standard's user outputs."""

from contextlib import suppress
from typing import Any

from focusrange.errors import FocusrangeError, InputError
from focusrange.rig.cameras.genicam import GenicamCamera
from focusrange.rig.lights.settings import GenicamLightSettings
from focusrange.rig.protocols import Camera, Log

LINE, OUTPUT = "LineSelector", "UserOutputSelector"


class GenicamLamps:
    def __init__(self, settings: GenicamLightSettings, log: Log, camera: Camera | None) -> None:
        assert isinstance(camera, GenicamCamera)
        self._device, self._lines = camera.device, settings.lines
        self._found: dict[tuple[str, str, str], Any] = {}
        """What each node held before it was first changed, by its selector's name and choice."""
        for selector, names in (LINE, self._lines), (OUTPUT, self._lines.values()):
            offered = self._device.choices(selector)
            if missing := [name for name in names if name not in offered]:
                raise InputError(
                    f"The camera has no {missing[0]}. Its {selector} offers: "
                    f"{', '.join(offered) or 'nothing'}. Check lines in [light]."
                )

    def switch(self, high: tuple[str, ...]) -> None:
        for line, output in self._lines.items():
            self._set(OUTPUT, output, "UserOutputValue", line in high)
            if (LINE, line, "LineSource") not in self._found:
                if self._device.has("LineMode"):
                    self._set(LINE, line, "LineMode", "Output")
                self._set(LINE, line, "LineSource", output)

    def restore(self) -> None:
        for (selector, choice, node), value in reversed(self._found.items()):
            with suppress(FocusrangeError):  # one node's refusal must not leave another lamp on
                self._set(selector, choice, node, value)

    def close(self) -> None:
        """The camera owns the device."""

    def _set(self, selector: str, choice: str, node: str, value: Any) -> None:
        self._device.write(selector, choice)
        before = self._device.read(node)
        self._found.setdefault((selector, choice, node), before)
        if before != value:  # a line that can only be an output refuses even that mode
            self._device.write(node, value)
