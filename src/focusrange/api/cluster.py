"""The same job a stack, on a Dask cluster with shared storage."""

import os
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

from focusrange.api.batch import Outcome, run_one
from focusrange.api.job import Job
from focusrange.errors import FocusrangeError, InputError

try:
    import distributed
except ImportError:
    raise InputError('--scheduler needs an extra. Run: pip install "focusrange[cluster]"') from None

CONNECT_TIMEOUT_S = 10
WORKER_TIMEOUT_S = 120


def run_on_cluster(
    address: str, job: Job, tasks: list[tuple[Path, Path]]
) -> Generator[Outcome, None, None]:
    """Outcomes as they arrive.

    Dask hands a dead worker's stacks to another. That is safe, since a result appears whole or not
    at all.
    """
    files = {
        name: Path(value).absolute()
        for name, value in vars(job.scale).items()
        if isinstance(value, str | os.PathLike)
    }
    job = replace(job, scale=replace(job.scale, **files))  # type: ignore[arg-type]
    with _connect(address) as client:
        futures = {
            client.submit(run_one, job, stack.absolute(), out.absolute(), pure=False): (stack, out)
            for stack, out in tasks
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            stack, output = futures[future]
            try:
                outcome = replace(future.result(), stack=stack, output=output)
            except distributed.KilledWorker:
                cause = "every worker that took it died. Give the workers more memory"
                outcome = Outcome(stack, output, "failed", f"{stack}: {cause}.")
            except Exception as error:  # the cluster went away, or a worker lacks focusrange
                outcome = Outcome(stack, output, "failed", f"{stack}: {error!r} on the cluster.")
            yield outcome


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
