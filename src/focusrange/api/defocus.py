"""Blur from single images: the defocus map, the in-focus mask and the deblurred picture."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from focusrange.api.jobs import PathLike
from focusrange.api.jobs.images import Image, load_image, memory_for, sharpness_measure
from focusrange.api.jobs.tasks import batch_tasks, counted, failure_of
from focusrange.errors import InputError
from focusrange.processing.defocus.deblur import deblur
from focusrange.processing.defocus.result import DefocusResult
from focusrange.processing.settings import MethodName
from focusrange.progress import Progress, silent

MOST_PIXELS = 110_000_000
"""Of an image to map and deblur: the largest cameras' frames. They take about 5.5 GB of memory."""


@dataclass(frozen=True)
class DefocusOutcome:
    """What became of one image of a batch: its summary, or why it has no result."""

    path: Path
    output: Path
    summary: str = ""
    error: str = ""


def defocus(
    image: Image,
    output: PathLike | None = None,
    *,
    method: MethodName = "default",
    progress: Progress = silent,
) -> DefocusResult:
    """Map an image's blur, find what is in focus, and deblur the rest. Write to `output` if given.

    `method="paper"` follows Tai and Brown (2009). A blank image has a `score` of None.
    """
    sharpness_measure(method)
    with memory_for(image):
        result = _result(image, output, method, progress)
        if output is not None:
            progress("Writing", 0, 1)
            save_defocus(result, output)
    return result


def _result(
    image: Image, output: PathLike | None, method: MethodName, progress: Progress
) -> DefocusResult:
    from focusrange.processing.defocus import estimate, paper  # these load PyMaxflow

    source, pixels = load_image(image, MOST_PIXELS)
    if output is not None:
        _check_output(Path(output), source)
    progress("Measuring blur", 0, 1)
    score = sharpness_measure(method)(pixels)
    defocus_map = paper.defocus_map if method == "paper" else estimate.defocus_map
    if score is not None and (found := defocus_map(pixels)):
        sharp = deblur(pixels, found, progress)
        return DefocusResult(source, method, pixels, found.sigma, found.in_focus, sharp, score)
    unknown = np.full(pixels.shape[:2], np.nan, np.float32)
    nowhere = np.zeros(pixels.shape[:2], bool)
    return DefocusResult(source, method, pixels, unknown, nowhere, pixels.copy(), None)


def save_defocus(result: DefocusResult, output: PathLike) -> None:
    """Write sigma.tif, in_focus.png, deblurred.tif and report.html."""
    from focusrange.io.reports.defocus_report import write_result

    _check_output(Path(output), result.source)
    write_result(result, Path(output))


def defocus_many(
    paths: Iterable[PathLike],
    output: PathLike,
    *,
    method: MethodName = "default",
    progress: Progress = silent,
) -> list[DefocusOutcome]:
    """Run `defocus` on each file, into `output/<stem>`.

    A bad file does not stop the others. One whose folder holds another image's result is refused.
    """
    from focusrange.io.reports.defocus_report import check_same_image

    def outcome(path: Path, folder: Path) -> DefocusOutcome:
        try:
            with memory_for(path):
                result = _result(path, folder, method, silent)
                check_same_image(result, folder)
                save_defocus(result, folder)
        except Exception as error:
            return DefocusOutcome(path, folder, error=failure_of(error, path)[1])
        return DefocusOutcome(path, folder, result.summary)

    sharpness_measure(method)
    tasks = batch_tasks(paths, output)
    outcomes = (outcome(*task) for task in tasks)
    return list(counted(outcomes, len(tasks), "Measuring images", progress))


def _check_output(folder: Path, source: str) -> None:
    """Writing replaces a folder's earlier result, which must not be the input or a stack's."""
    from focusrange.io.output_folder import check_output, written_files
    from focusrange.io.reports.defocus_report import FILES

    if Path(source).resolve() in [(folder / name).resolve() for name in FILES]:
        raise InputError(f"The result would replace {source} itself. Name another output folder.")
    if set(written_files(folder)) - set(FILES):
        raise InputError(f"{folder} holds the result of another command. Name another folder.")
    check_output(folder, FILES)
