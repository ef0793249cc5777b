"""Reaching a cluster, and running independent fits on it."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.metadata import version
from typing import Any

import dask.config
from distributed import Client, Future, KilledWorker, LocalCluster, get_client
from distributed.comm.core import CommClosedError
from distributed.utils import silence_logging_cmgr
from joblib import ParallelBackendBase, parallel_config

from rarebird._compiled import thread_count

LOCAL = "local"
_LOOPBACK = "127.0.0.1"
_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 60


@contextmanager
def connect(
    scheduler: str = LOCAL, n_workers: int | None = None, memory_limit: str | int = "auto"
) -> Iterator[Client]:
    """Make a cluster Dask's default for the block: the one at an address, or "local".

    A local one listens on loopback alone, has no dashboard, and ends with the block. It has
    `n_workers` processes, by default one for each core, each held to `memory_limit`.
    """
    with ExitStack() as stack:
        # What goes wrong is raised, so Dask's own log would only bury it.
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        # A comparison's tasks carry their tables, which is by design.
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})
        )
        if scheduler == LOCAL:
            cluster = stack.enter_context(_start_local(n_workers or thread_count(), memory_limit))
            client = stack.enter_context(Client(cluster))
        else:
            client = stack.enter_context(_reach(scheduler))
            _check_workers(client, scheduler)
        try:
            yield client
        except KilledWorker:
            raise ConnectionError(
                "One task ended every worker that tried it, most likely for lack of memory. Give "
                "the workers more, or write the table in smaller files or row groups."
            ) from None
        except (CancelledError, CommClosedError):
            raise ConnectionError(f"Lost the scheduler at {scheduler} during the run.") from None


def spread() -> AbstractContextManager[Any]:
    """Run the fits of `compare` and `reproduce` on the current Dask client, for the block.

    Results come back to this process as they finish, and it alone writes the checkpoint.
    """
    client = get_client()
    warn_if_no_workers(client)
    return parallel_config(backend=_ClusterBackend(client), n_jobs=-1)  # type: ignore[no-any-return]


class _ClusterBackend(ParallelBackendBase):
    """Sends each task to the cluster, and keeps any parallel work inside it on its worker.

    joblib's own "dask" backend would scatter every neighbour search inside a fit over the cluster
    too, and would leave a cluster of one thread idle.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Client) -> None:
        super().__init__(nesting_level=0)
        self.client = client

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        """For one job, joblib runs the tasks here."""
        return 1 if n_jobs == 1 else max(sum(self.client.nthreads().values()), 2)

    def submit(self, func: Callable[[], Any], callback: Any = None) -> "Future[Any]":
        future: Future[Any] = self.client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: "Future[Any]") -> Any:
        return out.result()


def _start_local(n_workers: int, memory_limit: str | int) -> LocalCluster:
    before = dict(os.environ)
    try:
        return LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host=_LOOPBACK,
            dashboard_address=None,
            # Without a dashboard the scheduler still serves its health pages.
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            silence_logs=logging.CRITICAL,
            # Ctrl-C reaches the workers too, but it is for this process to end them.
            preload=["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"],
            env={"POLARS_MAX_THREADS": "1"},
        )
    finally:
        # Dask holds its workers to one thread through our environment, which would hold us too.
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _reach(address: str) -> Client:
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError, RuntimeError):
        raise ConnectionError(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
            f"printed, such as tcp://HOST:8786, or {LOCAL} to use this machine."
        ) from None


def warn_if_no_workers(client: Client) -> None:
    """Say why nothing is about to happen. Dask itself waits for a worker in silence."""
    if not client.nthreads():
        warnings.warn("The scheduler has no worker yet. Waiting for one to join.", stacklevel=2)


def _check_workers(client: Client, address: str) -> None:
    warn_if_no_workers(client)
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError:
        raise ConnectionError(f"The scheduler has no worker. Run: dask worker {address}") from None
    ours = version("rarebird")
    for worker, theirs in client.run(version, "rarebird", on_error="return").items():
        if theirs != ours:
            raise ImportError(f"The worker at {worker} needs rarebird {ours}. Install it there.")
