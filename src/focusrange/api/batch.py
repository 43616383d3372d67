"""Many stacks, on this machine or on a Dask cluster."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Unpack

from focusrange.api.jobs import PathLike
from focusrange.api.jobs.batches import run_all
from focusrange.api.jobs.job import Job, ProcessOptions
from focusrange.api.jobs.outcome import Outcome
from focusrange.api.jobs.tasks import batch_tasks
from focusrange.errors import InputError
from focusrange.io.stacks import stacks_in
from focusrange.progress import Progress, silent

SUFFIXES = {"jpeg": ".jpg", "png": ".png", "tiff": ".tif"}


def process_many(
    stacks: Iterable[PathLike],
    output: PathLike,
    *,
    picture: Literal["jpeg", "png", "tiff"] | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Unpack[ProcessOptions],
) -> list[Outcome]:
    """Process each stack into `output/<name>`, with the options of `process`.

    A bad stack does not stop the others. One already done with the same files and options is
    skipped, and one whose name holds another stack's result is refused. A file of several times or
    positions counts as that many stacks.

    Args:
        picture: Write only each all-in-focus picture, as `output/<name>.jpg` for example.
        scheduler: The address of a Dask cluster that sees the same paths.
    """
    if picture and picture not in SUFFIXES:
        raise InputError(f"Cannot write a picture as {picture!r}. Choose jpeg, png or tiff.")
    job = Job.of(picture_only=bool(picture), **options)
    tasks = batch_tasks((part for stack in stacks for part in stacks_in(Path(stack))), output)
    if picture:
        tasks = [(stack, to.with_name(to.name + SUFFIXES[picture])) for stack, to in tasks]
    return run_all(job, tasks, scheduler, progress)
