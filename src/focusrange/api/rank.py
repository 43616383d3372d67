"""Score single images by their sharpness, and sort them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from focusrange.api.jobs import PathLike
from focusrange.api.jobs.images import Image, load_image, memory_for, sharpness_measure
from focusrange.errors import FocusrangeError
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.settings import MethodName


class Ranked(NamedTuple):
    score: float | None
    """None where there is nothing to measure, or the file was refused."""
    path: Path
    error: str = ""


def sharpness(image: Image, *, method: MethodName = "default") -> float | None:
    """The score that `rank` sorts by: higher is sharper. None if there is nothing to measure."""
    with memory_for(image):
        return sharpness_measure(method)(load_image(image)[1])


def rank(paths: Iterable[PathLike], *, method: MethodName = "default") -> list[Ranked]:
    """The files, sharpest first. Blank and refused ones come last."""
    sharpness_measure(method)

    def ranked(path: Path) -> Ranked:
        try:
            return Ranked(sharpness(path, method=method), path)
        except FocusrangeError as error:
            return Ranked(None, path, str(error))

    scored = threaded(ranked, map(Path, paths))
    return sorted(scored, key=lambda one: -(one.score or 0))
