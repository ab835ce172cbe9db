import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import ThreadpoolController

from tascs_ref.runtime import parallel
from tascs_ref.runtime.parallel import run_jobs

TIMEOUT = 60

PARENT_SCRIPT = """
import os, time
from tascs_ref.runtime.parallel import run_jobs

def print_pid_and_sleep(job):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(120)

list(run_jobs(print_pid_and_sleep, range(2), workers=2))
"""


def test_blas_limit_holds_until_the_last_of_overlapping_jobs_ends():
    blas = ThreadpoolController().select(internal_api="openblas")
    first_started, second_started = threading.Event(), threading.Event()

    def get_thread_counts():
        return {library["num_threads"] for library in blas.info()}

    def run_first_job(_):
        first_started.set()
        second_started.wait(TIMEOUT)
        return get_thread_counts()

    def run_second_job(_):
        second_started.set()
        first.result(TIMEOUT)
        return get_thread_counts()

    with blas.limit(limits=2), ThreadPoolExecutor() as pool:
        first = pool.submit(list, run_jobs(run_first_job, [0]))
        first_started.wait(TIMEOUT)
        second = pool.submit(list, run_jobs(run_second_job, [0]))
        assert first.result(TIMEOUT) == second.result(TIMEOUT) == [{1}]
        assert get_thread_counts() == {2}


@pytest.mark.slow
def test_workers_exit_when_their_parent_is_killed():
    with subprocess.Popen(
        [sys.executable, "-c", PARENT_SCRIPT], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        assert len({int(parent.stdout.readline()) for _ in range(2)} - {parent.pid}) == 2
        parent.kill()
        parent.communicate(timeout=TIMEOUT)  # The pipe closes when the last worker has exited.


@pytest.mark.slow
def test_killed_worker_raises_child_process_error():
    with pytest.raises(ChildProcessError, match="was killed"):
        list(run_jobs(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(2), workers=2))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_dask_keeps_the_order_and_raises_for_a_killed_worker(monkeypatch):
    import dask
    from distributed import Client

    monkeypatch.setattr(parallel, "MAX_PENDING_TASKS", 3)
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        Client(n_workers=1, dashboard_address=None, host="127.0.0.1") as client,
    ):
        assert list(run_jobs(lambda job: -job, range(8), client)) == list(range(0, -8, -1))
        with pytest.raises(ChildProcessError, match="was killed"):
            list(run_jobs(lambda _: os.kill(os.getpid(), signal.SIGKILL), [0], client))
