"""The files that are written only on request."""

from collections.abc import Callable, Collection
from functools import partial
from importlib import import_module
from pathlib import Path

from focusrange.errors import InputError
from focusrange.processing.geometry import Geometry
from focusrange.processing.result import Result

EXTRAS = {"mesh": "mesh.glb", "objects": "objects", "x3p": "surface.x3p"}
"""Each is written by `write` in the module of its name."""


def check_extras(extras: Collection[str], geometry: Geometry) -> None:
    for extra in extras:
        if extra not in EXTRAS:
            raise InputError(f"Cannot export {extra!r}. Choose from {', '.join(EXTRAS)}.")
    if "x3p" in extras and not (geometry.metric and geometry.lateral_unit == "mm"):
        raise InputError(
            "X3P is in metres, and this stack has no such scale. Give --step and --pixel-size, "
            "a calibration, or --distances with --focal-length and --pixel-pitch."
        )


def extra_writers(result: Result, extras: Collection[str]) -> dict[str, Callable[[Path], None]]:
    return {
        EXTRAS[extra]: partial(import_module(f"{__package__}.{extra}").write, result=result)
        for extra in extras
    }
