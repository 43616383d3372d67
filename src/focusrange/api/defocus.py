"""Blur from single images: the defocus map with its uses, and ranking by sharpness."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple, get_args

import cv2
import numpy as np

from focusrange.api.tasks import batch_tasks, counted, failure_of
from focusrange.errors import FocusrangeError, InputError
from focusrange.io.stacks.image import decode, read_header
from focusrange.processing.defocus import contrast, live
from focusrange.processing.defocus.bands import SMALLEST_SIDE_PX
from focusrange.processing.defocus.deblur import deblur
from focusrange.processing.defocus.result import DefocusResult
from focusrange.processing.imaging.threads import threaded
from focusrange.processing.settings import Method
from focusrange.progress import Progress, silent

FilePath = str | PathLike[str]
Image = FilePath | np.ndarray
"""A file, or a grey, RGB or RGBA array."""
MOST_PIXELS = 110_000_000
"""Of an image to map and deblur: the largest cameras' frames. They take about 5.5 GB of memory."""


class Ranked(NamedTuple):
    score: float | None
    """None where there is nothing to measure, or the file was refused."""
    path: Path
    error: str = ""


@dataclass(frozen=True)
class DefocusOutcome:
    """What became of one image of a batch: its summary, or why it has no result."""

    path: Path
    output: Path
    summary: str = ""
    error: str = ""


def defocus(
    image: Image,
    output: FilePath | None = None,
    *,
    method: Method = "default",
    progress: Progress = silent,
) -> DefocusResult:
    """Map an image's blur, find what is in focus, and deblur the rest. Write to `output` if given.

    `method="paper"` follows Tai and Brown (2009). A blank image has a `score` of None.
    """
    _scorer(method)
    with _memory_for(image):
        result = _result(image, output, method, progress)
        if output is not None:
            progress("Writing", 0, 1)
            save_defocus(result, output)
    return result


def _result(
    image: Image, output: FilePath | None, method: Method, progress: Progress
) -> DefocusResult:
    from focusrange.processing.defocus import estimate, paper  # these load PyMaxflow

    source, pixels = _load(image, MOST_PIXELS)
    if output is not None:
        _check_output(Path(output), source)
    progress("Measuring blur", 0, 1)
    score = _scorer(method)(pixels)
    defocus_map = paper.defocus_map if method == "paper" else estimate.defocus_map
    if score is not None and (found := defocus_map(pixels)):
        sharp = deblur(pixels, found, progress)
        return DefocusResult(source, method, pixels, found.sigma, found.in_focus, sharp, score)
    unknown = np.full(pixels.shape[:2], np.nan, np.float32)
    nowhere = np.zeros(pixels.shape[:2], bool)
    return DefocusResult(source, method, pixels, unknown, nowhere, pixels.copy(), None)


def save_defocus(result: DefocusResult, output: FilePath) -> None:
    """Write sigma.tif, in_focus.png, deblurred.tif and report.html."""
    from focusrange.io.reports.defocus_report import write_result

    _check_output(Path(output), result.source)
    write_result(result, Path(output))


def defocus_many(
    paths: Iterable[FilePath],
    output: FilePath,
    *,
    method: Method = "default",
    progress: Progress = silent,
) -> list[DefocusOutcome]:
    """Run `defocus` on each file, into `output/<stem>`.

    A bad file does not stop the others. One whose folder holds another image's result is refused.
    """
    from focusrange.io.reports.defocus_report import check_same_image

    def outcome(path: Path, folder: Path) -> DefocusOutcome:
        try:
            with _memory_for(path):
                result = _result(path, folder, method, silent)
                check_same_image(result, folder)
                save_defocus(result, folder)
        except Exception as error:
            return DefocusOutcome(path, folder, error=failure_of(error, path)[1])
        return DefocusOutcome(path, folder, result.summary)

    _scorer(method)
    tasks = batch_tasks(paths, output)
    outcomes = (outcome(*task) for task in tasks)
    return list(counted(outcomes, len(tasks), "Measuring images", progress))


def sharpness(image: Image, *, method: Method = "default") -> float | None:
    """The score that `rank` sorts by: higher is sharper. None if there is nothing to measure."""
    with _memory_for(image):
        return _scorer(method)(_load(image)[1])


def rank(paths: Iterable[FilePath], *, method: Method = "default") -> list[Ranked]:
    """The files, sharpest first. Blank and refused ones come last."""
    _scorer(method)

    def ranked(path: Path) -> Ranked:
        try:
            return Ranked(sharpness(path, method=method), path)
        except FocusrangeError as error:
            return Ranked(None, path, str(error))

    scored = threaded(ranked, map(Path, paths))
    return sorted(scored, key=lambda one: -(one.score or 0))


def _scorer(method: Method) -> Callable[[np.ndarray], float | None]:
    if method not in get_args(Method):
        raise InputError(f"There is no method {method!r}. Use 'default' or 'paper'.")
    return contrast.edge_contrast if method == "paper" else live.sharpness


@contextmanager
def _memory_for(image: Image) -> Iterator[None]:
    """Turn a lack of memory, which OpenCV reports in its own way, into a message."""
    try:
        yield
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and error.code != cv2.Error.StsNoMem:
            raise
        raise FocusrangeError(
            f"{_name(image)} needs more memory than is free. "
            "Close other programs, or crop the image or scale it down."
        ) from error


def _name(image: Image) -> str:
    return "The array" if isinstance(image, np.ndarray) else str(image)


def _load(image: Image, most_pixels: float = np.inf) -> tuple[str, np.ndarray]:
    """The image's name in messages, and its pixels."""
    source = _name(image)
    pixels = image if isinstance(image, np.ndarray) else _read(Path(image), most_pixels)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    is_picture = pixels.ndim == 2 or (pixels.ndim == 3 and 2 <= pixels.shape[2] <= 4)
    if not is_picture or pixels.dtype.kind not in "iuf":
        raise InputError(
            f"{source} holds {pixels.dtype} in the shape {pixels.shape}. "
            "Give numbers in rows, columns and at most 4 channels."
        )
    if min(pixels.shape[:2]) < SMALLEST_SIDE_PX:
        raise InputError(
            f"{source} is only {pixels.shape[1]} × {pixels.shape[0]} pixels. "
            f"Measuring blur needs at least {SMALLEST_SIDE_PX} a side."
        )
    _check_size(source, pixels.shape, most_pixels)
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(f"{source} holds NaN or infinite pixels. Replace them with numbers.")
    return source, pixels


def _check_size(source: object, shape: tuple[int, ...], most_pixels: float) -> None:
    if shape[0] * shape[1] > most_pixels:
        raise InputError(
            f"{source} is {shape[1]} × {shape[0]} pixels, and mapping blur takes at most "
            f"{most_pixels / 1e6:g} megapixels. Crop it or scale it down."
        )


def _read(path: Path, most_pixels: float) -> np.ndarray:
    header = read_header(path)
    if header.pages > 1:
        raise InputError(
            f"{path} holds {header.pages} images. "
            "Save one of them alone, or give the stack to `focusrange process`."
        )
    _check_size(path, header.shape, most_pixels)
    return decode(path, header)


def _check_output(folder: Path, source: str) -> None:
    """Writing replaces a folder's earlier result, which must not be the input or a stack's."""
    from focusrange.io.output_folder import check_output, written_files
    from focusrange.io.reports.defocus_report import FILES

    if Path(source).resolve() in [(folder / name).resolve() for name in FILES]:
        raise InputError(f"The result would replace {source} itself. Name another output folder.")
    if set(written_files(folder)) - set(FILES):
        raise InputError(f"{folder} holds the result of another command. Name another folder.")
    check_output(folder, FILES)
