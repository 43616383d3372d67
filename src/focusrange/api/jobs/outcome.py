"""One stack of a batch: its turn, on this machine or on a worker, and what became of it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from focusrange.api.jobs.job import Job
from focusrange.api.jobs.tasks import failure_of
from focusrange.io.results.record import read_record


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


def run_one(job: Job, stack: Path, output: Path) -> Outcome:
    started = time.perf_counter()
    try:
        if skipped := job.is_done(stack, output):
            record = read_record(output)
            found = len(record.inputs.frames), len(record.objects), record.warnings
        else:
            result = job.run(stack, output, in_batch=True)
            found = len(result.frame_names), len(result.objects), result.warnings
    except Exception as error:
        return Outcome(stack, output, *failure_of(error, stack))
    status: Literal["done", "skipped"] = "skipped" if skipped else "done"
    return Outcome(stack, output, status, "", *found, time.perf_counter() - started)
