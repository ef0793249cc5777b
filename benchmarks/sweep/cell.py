"""Timing one side of one cell, in a process of its own that can be stopped. Linux only."""

import cProfile
import multiprocessing
import os
import pstats
import re
import signal
import statistics
import subprocess
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path

WARM_UP_ROWS = 200
SETUP_LIMIT = 180
REPEAT_SECONDS = 0.3  # A quicker call is repeated for this long, and its median counts.


def measure(side, table, limit, profile=False):
    """Return `seconds` and `megabytes` of peak growth, or `over` the limit, or an `error`.

    The caller must not have started polars' or OpenMP's threads, which a fork does not copy.
    """
    results, sender = multiprocessing.Pipe(duplex=False)
    worker = multiprocessing.get_context("fork").Process(
        target=_work, args=(side, table, sender, profile)
    )
    worker.start()
    sender.close()
    try:
        if not results.poll(SETUP_LIMIT):
            return {"error": "its setup took too long"}
        return results.recv() or (results.recv() if results.poll(limit) else {"over": limit})
    except EOFError:
        return {"error": "its process died"}
    finally:
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.join()


def _work(side, table, sender, profile):
    os.setpgid(0, 0)
    warnings.simplefilter("ignore")
    try:
        call = side(table)
        if callable(call):
            with suppress(ValueError):  # Some methods refuse so few rare rows.
                side(table.head(WARM_UP_ROWS))()
        sender.send(None)
        timer = _time_command if isinstance(call, list) else _profile if profile else _time_call
        sender.send(timer(call))
    except Exception as error:
        sender.send({"error": f"{type(error).__name__}: {error}"[:300]})


def _megabytes(field, process="self"):
    found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def _time_call(call):
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before, times = _megabytes("VmRSS"), []
    while sum(times) < REPEAT_SECONDS and len(times) < 50:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return {"seconds": statistics.median(times), "megabytes": _megabytes("VmHWM") - before}


def _time_command(words):
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.returncode is None:
            peak = max(peak, _megabytes("VmHWM", process.pid))
            with suppress(subprocess.TimeoutExpired):
                _, complaint = process.communicate(timeout=0.02)
    if process.returncode:
        raise RuntimeError(complaint.decode()[-250:])
    return {"seconds": time.perf_counter() - start, "megabytes": peak}


def _profile(call):
    with cProfile.Profile() as profile:
        call()
    pstats.Stats(profile).strip_dirs().sort_stats("cumulative").print_stats(35)
    sys.stdout.flush()
    return {}
