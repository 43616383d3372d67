"""Metric depth, objects and an all-in-focus picture from a focus sweep."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, which keeps start-up short.
_PUBLIC = {
    "errors": ["FocusrangeError", "InputError", "DeviceError"],
    "api.process": ["process", "open_stack", "load_result", "save_result"],
    "api.batch": ["process_many"],
    "api.capture": ["open_rig", "capture", "autofocus"],
    "api.devices": ["list_devices", "check_rig"],
    "api.calibrate": ["calibrate", "calibration_session", "check_calibration", "load_calibration"],
    "api.defocus": ["defocus", "rank", "sharpness"],
    "api.measure": [
        *("measure_point", "measure_distance", "measure_profile", "measure_step"),
        *("level", "object_heights"),
    ],
    "processing.result": ["Result", "Segment"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'focusrange' has no attribute {name!r}")
    return getattr(import_module(f"focusrange.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
