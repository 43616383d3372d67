"""The files that are written only on request."""

from collections.abc import Callable, Collection
from functools import partial
from importlib import import_module
from pathlib import Path

from focusrange.errors import InputError
from focusrange.processing.geometry import Geometry
from focusrange.processing.result import Result

EXTRAS = {
    "objects": "objects",
    "x3p": "surface.x3p",
    "png": "all_in_focus.png",
    "mesh": "mesh.glb",
    "jpeg": "all_in_focus.jpg",
}
"""The file of each, the slowest first."""
PICTURES = ("jpeg", "png")
PICTURE_SUFFIXES = (".tif", ".tiff", ".jpg", ".jpeg", ".png")
JPEG_MOST_PX = 65_500


def check_extras(extras: Collection[str], geometry: Geometry) -> None:
    for extra in extras:
        if extra not in EXTRAS:
            raise InputError(f"Cannot export {extra!r}. Choose from {', '.join(sorted(EXTRAS))}.")
    if "x3p" in extras and not (geometry.metric and geometry.lateral_unit == "mm"):
        raise InputError(
            "X3P is in metres, and this stack has no such scale. Give the step and the pixel size, "
            "a calibration, or the distances with the focal length and the pixel pitch."
        )
    if "jpeg" in extras:
        check_jpeg(geometry.shape)


def check_jpeg(shape: tuple[int, int]) -> None:
    if max(shape) > JPEG_MOST_PX:
        raise InputError(f"A JPEG holds at most {JPEG_MOST_PX} pixels a side. Choose PNG or TIFF.")


def extra_writers(result: Result, extras: Collection[str]) -> dict[str, Callable[[Path], None]]:
    def writer(extra: str) -> Callable[..., None]:
        if extra in PICTURES:
            return import_module(f"{__package__}.picture").write_picture
        return import_module(f"{__package__}.{extra}").write

    return {
        file: partial(writer(extra), result=result)
        for extra, file in EXTRAS.items()
        if extra in extras
    }
