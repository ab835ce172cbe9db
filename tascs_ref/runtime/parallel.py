"""Running independent jobs, with results that do not depend on how many run at once."""

import functools
import itertools
import multiprocessing
import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager, nullcontext
from multiprocessing.connection import Connection
from typing import Any

import joblib
import scipy.linalg  # noqa: F401 (its BLAS must be loaded before threads can be limited)
import threadpoolctl

from tascs_ref.core.errors import InvalidOption
from tascs_ref.runtime import console
from tascs_ref.validation.fields import is_integer_at_least

type Workers = int | Any
"""A number of processes, -1 for one on each core, or a `dask.distributed.Client`."""

type Progress = bool | Callable[[int, int], None]
"""Whether to show a bar, or a function to call with the number of jobs done and of all jobs."""

MAX_PENDING_TASKS = 1000
"""The most jobs that a Dask scheduler holds at once."""

KILLED_WORKER_MESSAGE = (
    "a worker process crashed or was killed, possibly for lack of memory; "
    "run again, with fewer workers if it recurs"
)


def run_jobs[Job, Result](
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    workers: Workers = 1,
    progress: Progress = False,
    pool_key: str = "",
) -> Iterator[Result]:
    """Yield `function(job)` for each job, in order, as each completes.

    Processes, with the modules that they imported, are reused only by calls with one `pool_key`.
    """
    call = functools.partial(_call_single_threaded, function)
    if hasattr(workers, "scheduler_info"):
        results = _run_on_dask(call, jobs, workers)
    elif is_integer_at_least(workers, -1) and workers != 0:
        results = _run_on_processes(call, jobs, min(workers, max(len(jobs), 1)), pool_key)
    else:
        raise InvalidOption(f"workers must be at least 1, -1 or a Dask client, not {workers!r}")
    bar = console.show_progress("Running") if progress is True else nullcontext(progress)
    with bar as advance, closing(results):
        for done, result in enumerate(results, 1):
            if callable(advance):
                advance(done, len(jobs))
            yield result


def _run_on_processes[Job, Result](
    function: Callable[[Job], Result], jobs: Sequence[Job], process_count: int, pool_key: str
) -> Generator[Result]:
    arguments = _get_parent_pipe()[0], pool_key
    with joblib.parallel_config("loky", initializer=_initialize_worker, initargs=arguments):
        parallel = joblib.Parallel(process_count, return_as="generator")
    try:
        yield from parallel(map(joblib.delayed(function), jobs))
    except BrokenExecutor as error:
        raise ChildProcessError(KILLED_WORKER_MESSAGE) from error


def _run_on_dask[Job, Result](
    function: Callable[[Job], Result], jobs: Sequence[Job], client: Any
) -> Generator[Result]:
    """Submit to Dask directly: joblib's Dask backend never returns if a worker is killed."""
    import cloudpickle
    from distributed import KilledWorker

    # The function is sent once. Each task unpickles a copy, so that threads share no state.
    pickled_function = client.submit(bytes, cloudpickle.dumps(function), pure=False)
    submissions = (
        client.submit(_call_pickled, pickled_function, cloudpickle.dumps(job), pure=False)
        for job in jobs
    )
    pending = deque(itertools.islice(submissions, MAX_PENDING_TASKS))
    try:
        while pending:
            yield pending.popleft().result()
            pending.extend(itertools.islice(submissions, 1))
    except KilledWorker as error:
        raise ChildProcessError(KILLED_WORKER_MESSAGE) from error
    finally:
        client.cancel(list(pending))


def _call_pickled(function: bytes, job: bytes) -> Any:
    return pickle.loads(function)(pickle.loads(job))


@functools.cache
def _get_parent_pipe() -> tuple[Connection, Connection]:
    """Return the read and write ends of a pipe that closes when this process ends."""
    return multiprocessing.Pipe(duplex=False)


def _initialize_worker(parent_pipe: Connection, pool_key: str) -> None:
    """Make this worker exit when its parent does, even by SIGKILL. joblib compares `pool_key`."""

    def exit_with_parent() -> None:
        multiprocessing.connection.wait([parent_pipe])
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


class _BlasThreadLimit:
    """A limit of one BLAS thread, for as long as any job runs in this process.

    The limit is process-wide, and a Dask worker runs jobs in several threads. A job that restored
    the limit on exit would lift it for the others.
    """

    def __init__(self) -> None:
        self._controller = threadpoolctl.ThreadpoolController()
        self._lock, self._job_count = threading.Lock(), 0

    @contextmanager
    def apply_limit(self) -> Iterator[None]:
        with self._take_control():
            limit = self._controller.limit(limits=1)  # For each job: OpenMP's limit is per thread.
            if self._job_count == 0:
                self._first_limit = limit
            self._job_count += 1
        try:
            yield
        finally:
            with self._take_control():
                self._job_count -= 1
                if self._job_count == 0:
                    self._first_limit.restore_original_limits()

    @contextmanager
    def _take_control(self) -> Iterator[None]:
        """Let this thread set limits: threadpoolctl ignores all but the first thread that did."""
        with self._lock:
            threadpoolctl.OpenBLASController.clear_controlling_thread(force=True)
            yield
            threadpoolctl.OpenBLASController.clear_controlling_thread()


_BLAS_LIMIT = _BlasThreadLimit()


def _call_single_threaded[Job, Result](function: Callable[[Job], Result], job: Job) -> Result:
    """Call `function(job)` with one BLAS thread: rounding depends on the thread count."""
    with _BLAS_LIMIT.apply_limit():
        return function(job)
