"""The same job a stack, on a Dask cluster with shared storage."""

import logging
import os
import time
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

from focusrange.api.jobs.job import Job
from focusrange.api.jobs.outcome import Outcome, run_one
from focusrange.api.jobs.tasks import BatchTask
from focusrange.errors import FocusrangeError, InputError

try:
    import distributed
except ImportError:
    raise InputError('A cluster needs an extra. Run: pip install "focusrange[cluster]"') from None

CONNECT_TIMEOUT_S = 10
WORKER_TIMEOUT_S = 120
POLL_S = 0.2


def run_on_cluster(
    address: str, job: Job, tasks: list[BatchTask]
) -> Generator[Outcome, None, None]:
    """Outcomes as they arrive.

    Dask hands a dead worker's stacks to another. That is safe, since a result appears whole or not
    at all. With no worker left Dask would wait for ever, so the rest fail after a deadline.
    """
    files = {
        name: Path(value).absolute()
        for name, value in vars(job.scale).items()
        if isinstance(value, str | os.PathLike)
    }
    job = replace(job, scale=replace(job.scale, **files))  # type: ignore[arg-type]
    with _connect(address) as client:
        pending = {
            client.submit(run_one, job, stack.absolute(), out.absolute(), pure=False): (stack, out)
            for stack, out in tasks
        }
        deadline = None
        while pending and (deadline is None or time.monotonic() < deadline):
            time.sleep(POLL_S)
            for future in [future for future in pending if future.done()]:
                yield _outcome(future, *pending.pop(future))
            if not pending or _has_workers(client):
                deadline = None
            elif deadline is None:
                deadline = time.monotonic() + WORKER_TIMEOUT_S
                message = "The cluster at %s has lost its last worker. Waiting %g s for another."
                logging.getLogger(__name__).warning(message, address, WORKER_TIMEOUT_S)
        for stack, output in pending.values():
            cause = "the cluster has no workers left. Start some, and run this again"
            yield Outcome(stack, output, "failed", f"{stack}: {cause}.")


def _outcome(future: "distributed.Future", stack: Path, output: Path) -> Outcome:
    try:
        return replace(future.result(), stack=stack, output=output)
    except distributed.KilledWorker:
        cause = "every worker that took it died. Give the workers more memory"
    except Exception as error:  # the cluster went away, or a worker lacks focusrange
        cause = f"{error!r} on the cluster"
    return Outcome(stack, output, "failed", f"{stack}: {cause}.")


def _has_workers(client: "distributed.Client") -> bool:
    try:
        return client.status == "running" and bool(client.nthreads())
    except OSError:  # the scheduler has gone too
        return False


def _connect(address: str) -> "distributed.Client":
    try:
        distributed.comm.get_address_host_port(address)
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except ValueError:
        raise InputError(f"{address} is no address. Give one like tcp://host:8786.") from None
    except OSError:
        raise FocusrangeError(
            f"No Dask scheduler answers at {address}. Start one, or check the address."
        ) from None
    try:
        client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
    except TimeoutError:
        client.close()
        raise FocusrangeError(
            f"The cluster at {address} has no workers. Run: dask worker {address} --nthreads 1"
        ) from None
    return client
