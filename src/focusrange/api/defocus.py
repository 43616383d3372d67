"""Blur from single images: the defocus map with its uses, and ranking by sharpness."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from focusrange.errors import InputError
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


class Ranked(NamedTuple):
    score: float | None
    """None where there is nothing to measure, or the file was refused."""
    path: Path
    error: str = ""


@dataclass(frozen=True)
class DefocusOutcome:
    """What became of one image of a batch: its summary, or why it was refused."""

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
    from focusrange.processing.defocus import estimate, paper  # these load PyMaxflow

    score_of = _scorer(method)
    source, pixels = _load(image)
    if output is not None:
        _check_output(Path(output), source)
    progress("Measuring blur", 0, 1)
    score = score_of(pixels)
    defocus_map = paper.defocus_map if method == "paper" else estimate.defocus_map
    if score is not None and (found := defocus_map(pixels)):
        sharp = deblur(pixels, found, progress)
        result = DefocusResult(source, method, pixels, found.sigma, found.in_focus, sharp, score)
    else:
        unknown = np.full(pixels.shape[:2], np.nan, np.float32)
        nowhere = np.zeros(pixels.shape[:2], bool)
        result = DefocusResult(source, method, pixels, unknown, nowhere, pixels.copy(), None)
    if output is not None:
        progress("Writing", 0, 1)
        save_defocus(result, output)
    return result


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
    """Run `defocus` on each file, into `output/<stem>`. A bad file does not stop the others."""
    from focusrange.api.batch import unique_names
    from focusrange.io.output_folder import check_output

    _scorer(method)
    check_output(Path(output))
    files = list({path.absolute(): path for path in map(Path, paths)}.values())
    outcomes = []
    for done, (path, name) in enumerate(zip(files, unique_names(files), strict=True)):
        progress("Measuring images", done, len(files))
        folder = Path(output) / name
        try:
            summary = defocus(path, folder, method=method).summary
            outcomes.append(DefocusOutcome(path, folder, summary))
        except InputError as error:
            outcomes.append(DefocusOutcome(path, folder, error=str(error)))
    return outcomes


def sharpness(image: Image, *, method: Method = "default") -> float | None:
    """The score that `rank` sorts by: higher is sharper. None if there is nothing to measure."""
    return _scorer(method)(_load(image)[1])


def rank(paths: Iterable[FilePath], *, method: Method = "default") -> list[Ranked]:
    """The files, sharpest first. Blank and refused ones come last."""
    _scorer(method)

    def ranked(path: Path) -> Ranked:
        try:
            return Ranked(sharpness(path, method=method), path)
        except InputError as error:
            return Ranked(None, path, str(error))

    scored = threaded(ranked, map(Path, paths))
    return sorted(scored, key=lambda one: -(one.score or 0))


def _scorer(method: Method) -> Callable[[np.ndarray], float | None]:
    if method not in get_args(Method):
        raise InputError(f"There is no method {method!r}. Use 'default' or 'paper'.")
    return contrast.edge_contrast if method == "paper" else live.sharpness


def _load(image: Image) -> tuple[str, np.ndarray]:
    """The image's name in messages, and its pixels."""
    if isinstance(image, np.ndarray):
        source, pixels = "The array", image
    else:
        source, pixels = str(image), _read(Path(image))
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
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError(f"{source} holds NaN or infinite pixels. Replace them with numbers.")
    return source, pixels


def _read(path: Path) -> np.ndarray:
    header = read_header(path)
    if header.pages > 1:
        raise InputError(
            f"{path} holds {header.pages} images. "
            "Save one of them alone, or give the stack to `focusrange process`."
        )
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
