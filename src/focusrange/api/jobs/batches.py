"""One job on many stacks, in turn on this machine or at once on a cluster."""

from focusrange.api.jobs.job import Job
from focusrange.api.jobs.outcome import Outcome, run_one
from focusrange.api.jobs.tasks import BatchTask, counted
from focusrange.progress import Progress


def run_all(
    job: Job,
    tasks: list[BatchTask],
    scheduler: str | None,
    progress: Progress,
    stage: str = "Processing stacks",
) -> list[Outcome]:
    """The outcomes keep the order of the tasks."""
    if scheduler:
        from focusrange.api.jobs.cluster import run_on_cluster

        arriving = run_on_cluster(scheduler, job, tasks)
    else:
        arriving = (run_one(job, *task) for task in tasks)
    outcomes = {one.output: one for one in counted(arriving, len(tasks), stage, progress)}
    return [outcomes[output] for _, output in tasks]
