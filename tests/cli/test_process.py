"""What only a whole process shows: imports, signals, pipes and a real terminal."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import polars as pl
import pytest
from claims import make_claims, saved, trained

pty = pytest.importorskip("pty", reason="These tests need POSIX signals and terminals.")

COMMAND = [sys.executable, "-m", "rarebird"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture(autouse=True)
def interruptible():
    """A shell's background job ignores Ctrl-C, and its children would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained(make_claims(), tmp_path_factory.mktemp("model"), method="rare")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    log = subprocess.run(command, **PIPES, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def test_help_imports_no_numerical_library():
    imported = imported_by("fit", "--help")
    assert "typer" in imported and not imported & {"numpy", "polars", "numba"}


def test_predict_imports_no_training_library(model, tmp_path):
    data = saved(make_claims(), tmp_path / "t.csv")
    imported = imported_by("predict", model, data, "-o", tmp_path / "o.csv", "--reasons")
    assert "polars" in imported
    assert not imported & {"sklearn", "lightgbm", "imblearn", "pandas", "matplotlib"}


def test_ctrl_c_ends_a_wait_for_input(model, tmp_path):
    command = [*COMMAND, "predict", model, "-", "-o", tmp_path / "o.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, **PIPES) as process:
        # More than a pipe holds, so the write returns only once the command is reading.
        process.stdin.write(b"a,b\n" * 100_000)
        process.stdin.flush()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert process.stdout.read() + process.stderr.read() == b""
    assert not list(tmp_path.iterdir())


def test_a_closed_pipe_is_quiet(model, tmp_path):
    data = saved(make_claims(4000).drop("claim_id"), tmp_path / "t.csv")
    with subprocess.Popen([*COMMAND, "predict", model, data, "-o", "-"], **PIPES) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_redirected_input_is_not_overwritten(model, tmp_path):
    data = saved(make_claims(), tmp_path / "t.csv")
    with data.open() as source:
        result = subprocess.run(
            [*COMMAND, "predict", model, "-", "-o", data], stdin=source, **PIPES
        )
    assert result.returncode == 1 and b"is an input" in result.stderr


@pytest.mark.parametrize("output", ["-", "o.csv"])
def test_a_terminal_gets_progress_and_inert_cells(output, model, tmp_path):
    data = saved(make_claims(3).with_columns(note=pl.lit("\x1b]0;title")), tmp_path / "t.csv")
    screen, device = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, "predict", model, data, "-o", output],
        stdout=device,
        stderr=device,
        cwd=tmp_path,
        env={**os.environ, "TERM": "xterm"},
    )
    os.close(device)
    shown = b""
    # Linux reports the far end's closing as an error.
    with os.fdopen(screen, "rb", buffering=0) as terminal, suppress(OSError):
        while chunk := terminal.read(4096):
            shown += chunk
    assert process.wait() == 0 and b"\x1b]0;" not in shown
    assert (rb"\x1b]0;title" if output == "-" else b"Working") in shown


def test_ctrl_c_inside_a_finaliser_is_not_lost():
    script = """
import time
import rarebird.cli.app
from rarebird.cli.main import main

class Interrupted:
    def __del__(self):
        raise KeyboardInterrupt

def work(prog_name):
    Interrupted()
    for _ in range(1000):
        time.sleep(0.01)

rarebird.cli.app.app = work
main()
"""
    result = subprocess.run([sys.executable, "-c", script], **PIPES)
    assert (result.returncode, result.stderr) == (130, b"")
