"""Many stacks, on this machine or on a Dask cluster."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from focusrange.api.depth_scale import PathLike
from focusrange.api.job import Job
from focusrange.errors import FocusrangeError, InputError
from focusrange.io.output_folder import check_output
from focusrange.io.results.record import read_record
from focusrange.progress import Progress, silent


@dataclass(frozen=True)
class Outcome:
    """What became of one stack."""

    stack: Path
    output: Path
    status: Literal["done", "skipped", "refused", "failed"]
    """Skipped: it was done already. Refused: bad input. Failed: any other error."""
    error: str = ""
    frames: int = 0
    segments: int = 0
    warnings: Sequence[str] = ()
    seconds: float = 0.0


def process_many(
    stacks: Iterable[PathLike],
    output: PathLike,
    *,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> list[Outcome]:
    """Process each stack into `output/<name>`, with the options of `process`.

    A bad stack does not stop the others, and one already done with the same files and options is
    skipped. `scheduler` is the address of a Dask cluster that sees the same paths.
    """
    unique = list({os.path.abspath(stack): Path(stack) for stack in stacks}.values())  # noqa: PTH100
    check_output(Path(output))
    outputs = [Path(output) / name for name in unique_names(unique)]
    tasks = list(zip(unique, outputs, strict=True))
    return run_all(Job.of(**options), tasks, scheduler, progress)


def run_all(
    job: Job,
    tasks: list[tuple[Path, Path]],
    scheduler: str | None,
    progress: Progress,
) -> list[Outcome]:
    """Each task is a stack and its output folder. The outcomes keep their order."""
    if scheduler:
        from focusrange.api.cluster import run_on_cluster

        arriving = run_on_cluster(scheduler, job, tasks)
    else:
        arriving = (run_one(job, *task) for task in tasks)
    outcomes: dict[Path, Outcome] = {}
    progress("Processing stacks", 0, len(tasks))
    for outcome in arriving:
        outcomes[outcome.output] = outcome
        progress("Processing stacks", len(outcomes), len(tasks))
    return [outcomes[output] for _, output in tasks]


def run_one(job: Job, stack: Path, output: Path) -> Outcome:
    started = time.perf_counter()
    try:
        skipped = job.is_done(stack, output)
        if not skipped:
            job.run(stack, output)
        record = read_record(output)
    except InputError as error:
        return Outcome(stack, output, "refused", str(error))
    except (FocusrangeError, OSError) as error:
        return Outcome(stack, output, "failed", str(error))
    except Exception as error:  # a night's batch must outlast even a fault of ours
        return Outcome(stack, output, "failed", f"{stack}: {error!r}")
    return Outcome(
        stack,
        output,
        "skipped" if skipped else "done",
        frames=len(record.inputs.frames),
        segments=len(record.objects),
        warnings=record.warnings,
        seconds=time.perf_counter() - started,
    )


def unique_names(paths: Sequence[PathLike]) -> list[Path]:
    """For each path, as much of its end as tells it from the others, whatever the case.

    A file loses its suffix, unless only that tells it apart.
    """
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - links keep their names
    bare = [
        path.with_name(path.stem.removesuffix(".ome")) if path.is_file() else path for path in whole
    ]
    shared = Counter(str(path).casefold() for path in bare)
    kept = [b if shared[str(b).casefold()] == 1 else w for b, w in zip(bare, whole, strict=True)]
    parts = [[path.drive.strip("\\:"), *path.parts[1:]] for path in kept]
    lengths = [1] * len(parts)
    while True:
        names = [Path(*part[-length:]) for part, length in zip(parts, lengths, strict=True)]
        keys = [str(name).casefold() for name in names]
        counts = Counter(keys)
        longer = [i for i, key in enumerate(keys) if counts[key] > 1 and lengths[i] < len(parts[i])]
        if not longer:
            break
        for index in longer:
            lengths[index] += 1
    # Paths that are the same but for their case end up here.
    return [
        name if counts[key] == 1 else Path(f"{name}-{keys[:index].count(key) + 1}")
        for index, (name, key) in enumerate(zip(names, keys, strict=True))
    ]
