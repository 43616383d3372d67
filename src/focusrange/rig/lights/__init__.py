"""Lamps with named patterns. Each driver loads only when it is asked for."""

from importlib import import_module

from focusrange.rig.lights.light import Light
from focusrange.rig.lights.settings import LightSettings
from focusrange.rig.protocols import Camera, Log


def open_light(settings: LightSettings, log: Log, camera: Camera | None) -> Light:
    """Connect, and note how the lamps were found. Nothing is switched yet."""
    module = import_module(f"{__name__}.{settings.kind}")
    lamps = getattr(module, f"{settings.kind.capitalize()}Lamps")(settings, log, camera)
    return Light(lamps, settings, log)
