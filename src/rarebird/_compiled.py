"""Compiled kernels and the threads that run them."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


def _compile(function: Function, **options: Any) -> Function:
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so every process compiles for itself.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile `function`, cached and free of the GIL, with exact floating point.

    numba does not notice when a callee in another file changes: after editing one, delete the
    `__pycache__` folder of its callers.
    """
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN still works."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def inline_kernel(function: Function) -> Function:
    """Like `kernel`, but copied into its callers: for work that costs no more than a call."""
    return _compile(function, inline="always")


class _CompileNotice(event.Listener):
    """Explains the wait once. numba fires this event only when its cache misses."""

    shown = False

    def on_start(self, compile_event: Any) -> None:
        module = compile_event.data["dispatcher"].py_func.__module__
        if not self.shown and module.startswith("rarebird."):
            self.shown = True
            print("rarebird: compiling for this machine, once for each part.", file=sys.stderr)

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def thread_count() -> int:
    """Return OMP_NUM_THREADS, which joblib's workers also set, or else the usable cores."""
    cores = int(numba.config.NUMBA_NUM_THREADS)
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() and int(limit) > 0 else cores


@cache
def _blas() -> Any:
    # Kernels call SciPy's BLAS, which must be loaded before it can be found.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasGuard:
    """Counts the callers that need a serial BLAS, since its thread limit is process-wide."""

    lock = threading.Lock()
    users = 0
    limiter: Any = None


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread: our threads supply the parallelism, and sums keep one order."""
    with _BlasGuard.lock:
        if _BlasGuard.users == 0:
            _BlasGuard.limiter = _blas().limit(limits=1)
        _BlasGuard.users += 1
    try:
        yield
    finally:
        with _BlasGuard.lock:
            _BlasGuard.users -= 1
            if _BlasGuard.users == 0:
                _BlasGuard.limiter.restore_original_limits()


_worker = threading.local()


@cache
def _pool(process_id: int, n_threads: int) -> ThreadPoolExecutor:
    # Keyed by process, because threads do not survive a fork.
    return ThreadPoolExecutor(n_threads, "rarebird", partial(setattr, _worker, "busy", True))


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `function` to each item on the thread pool, in order. Nested calls run serially."""
    items = list(items)
    n_threads = thread_count()
    if len(items) < 2 or n_threads == 1 or getattr(_worker, "busy", False):
        return [function(item) for item in items]
    futures = [_pool(os.getpid(), n_threads).submit(function, item) for item in items]
    try:
        # Once polars is imported, Ctrl-C cannot end a wait that has no time limit.
        while True:
            done, waiting = wait(futures, timeout=0.2, return_when=FIRST_EXCEPTION)
            if not waiting or any(future.exception() for future in done):
                return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Cut rows into blocks whose bounds do not depend on the thread count."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
