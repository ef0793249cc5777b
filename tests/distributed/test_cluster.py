"""On one cluster of real processes, from Python and from the command."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest
from claims import answer, make_claims, rarebird, refusal, saved, with_cell
from claims import trained as trained_on
from distributed import Client, WorkerPlugin
from joblib import Parallel, delayed, effective_n_jobs
from payments import in_parts, make_payments

from rarebird import RareClassifier, distributed, load
from rarebird.baselines import LogisticClassifier
from rarebird.distributed.cluster import _start_local
from rarebird.jobs.predict_folder import _atomic_folder

TABLE, _ = make_payments(30_000)
X = TABLE.drop(columns="fraud")
SAMPLED = ("--target", "fraud", "--method", "logistic", "--sample-rows", 4000)


@pytest.fixture(scope="module")
def client():
    threads = os.environ.get("OMP_NUM_THREADS")
    with distributed.connect("local", n_workers=2) as client:
        assert os.environ.get("OMP_NUM_THREADS") == threads
        yield client


@pytest.fixture
def on_cluster(client):
    return "--scheduler", client.scheduler.address


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The table under channel=... folders, with the files that writers leave beside it."""
    folder = tmp_path_factory.mktemp("cluster") / "payments"
    table = pl.from_pandas(TABLE).with_row_index("id")
    for (channel,), rows in table.group_by("channel"):
        (folder / f"channel={channel}").mkdir(parents=True)
        for index, part in enumerate([rows[:0], *rows.iter_slices(7000)]):
            part.drop("channel").write_parquet(folder / f"channel={channel}" / f"{index}.parquet")
    (folder / "_SUCCESS").touch()
    return folder


@pytest.fixture(scope="module")
def trained(client, folder):
    model, report = folder.parent / "model.rarebird", folder.parent / "report.html"
    options = ("--model", model, "--report", report, "--scheduler", client.scheduler.address)
    return answer("fit", folder, *SAMPLED, "--ignore", "id", *options)


def test_a_local_cluster_listens_on_loopback_alone_and_has_no_dashboard(client):
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [s for process in processes for s in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert not client.cluster.scheduler.http_application.applications


def test_the_model_travels_to_each_worker_and_not_with_each_part(client, tmp_path):
    log = tmp_path / "arrivals"

    class Noted(dict):
        def __reduce__(self):
            return note_arrival, (dict(self),)

    def note_arrival(details):
        with log.open("a") as file:
            print(os.getpid(), file=file)
        return Noted(details)

    predictor = LogisticClassifier().fit(X[:3000], TABLE["fraud"][:3000]).predictor_
    object.__setattr__(predictor, "details", Noted(predictor.details))
    scored = distributed.predict(predictor, in_parts(X, 24)).compute()
    np.testing.assert_allclose(scored["probability"], predictor.predict_proba(X)[:, 1])
    arrivals = [log.read_text().split().count(str(pid)) for pid in client.run(os.getpid).values()]
    # One more is allowed, since Dask may move the task that holds it from one worker to another.
    assert 1 <= sum(arrivals) <= len(arrivals) + 1


def test_fit_from_a_folder_describes_the_whole_table(trained):
    n_frauds = int((TABLE["fraud"] == "yes").sum())
    assert trained["rows"] == 30_000 and trained["estimate"]["cases"] == n_frauds
    assert trained["classes"][1] == {"label": "yes", "rows": n_frauds}
    assert {*trained["importance"]} == {*X.columns} and trained["findings"][0]["kind"] == "sample"
    mean = load(trained["model"]).predict_proba(X)[:, 1].mean()
    assert mean == pytest.approx(n_frauds / 30_000, rel=0.1)
    assert "30,000 rows" in Path(trained["report"]).read_text(encoding="utf-8")


def test_a_folders_text_is_read_as_a_files_is(on_cluster, tmp_path):
    table = pl.from_pandas(TABLE[:12_000])
    spelled = table[6000:].with_columns(
        pl.col("age").cast(pl.String).fill_null("pending"),
        table["fraud"][6000:].str.to_uppercase().scatter(range(10), "pending"),
    )
    (tmp_path / "in").mkdir()
    table[:6000].write_parquet(tmp_path / "in" / "a.parquet")
    spelled.write_parquet(tmp_path / "in" / "b.parquet")
    options = ("--missing", "pending", "--model", tmp_path / "m", *on_cluster)
    summary = answer("fit", tmp_path / "in", *SAMPLED, *options)
    assert summary["rows"] == 11_990 and len(summary["classes"]) == 2
    assert load(tmp_path / "m").schema.columns[2].kind == "number"


def test_predict_writes_what_one_machine_would(trained, folder, on_cluster, tmp_path):
    options = ("--reasons", "--goal", "budget=5%")
    summary = answer(
        "predict", trained["model"], folder, "-o", tmp_path / "out", *options, *on_cluster
    )
    pl.from_pandas(TABLE).with_row_index("id").write_parquet(tmp_path / "all.parquet")
    twin = answer(
        "predict",
        trained["model"],
        tmp_path / "all.parquet",
        "-o",
        tmp_path / "one.parquet",
        *options,
    )
    expected = pl.read_parquet(tmp_path / "one.parquet")
    assert pl.read_parquet(tmp_path / "out").sort("id")[expected.columns].equals(expected)
    for name in ("rows", "flagged", "predictions", "threshold", "warnings"):
        assert summary[name] == twin[name]
    assert {path.name for path in tmp_path.iterdir()} == {"out", "all.parquet", "one.parquet"}


def test_a_failed_predict_names_the_file_and_leaves_nothing(trained, on_cluster, tmp_path):
    (tmp_path / "in").mkdir()
    for index in range(4):
        rows = pl.from_pandas(X[:50])
        rows[6, "speed"] = np.inf if index == 2 else 0
        rows.write_parquet(tmp_path / "in" / f"{index}.parquet")
    message = refusal(
        "predict", trained["model"], tmp_path / "in", "-o", tmp_path / "out", *on_cluster
    )
    assert "2.parquet" in message and "row 7" in message
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_worker_that_writes_after_a_failure_leaves_nothing(tmp_path, monkeypatch):
    def after_a_late_write(*arguments, rmdir=os.rmdir, **options):
        with suppress(FileNotFoundError):
            (unfinished / "part-00001.parquet").touch()
        rmdir(*arguments, **options)

    monkeypatch.setattr(os, "rmdir", after_a_late_write)
    with pytest.raises(ValueError, match="bad row"), _atomic_folder(tmp_path / "out") as unfinished:
        raise ValueError("A bad row.")
    assert not any(tmp_path.iterdir())


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    """A model that learned from dates with the month first, and rows whose dates fit both ways."""
    row = pl.int_range(pl.len())
    month = pl.when(pl.col("fraud") == "yes").then(row % 3 + 9).otherwise(row % 6 + 1)
    table = make_claims(gap=0).with_columns(day=pl.date(2024, month, row % 28 + 1))
    table = table.with_columns(pl.col("day").dt.strftime("%m/%d/%Y"))
    new = table[:30].with_columns(pl.col("age").cast(pl.String), day=pl.lit("02/11/2024"))
    return trained_on(table, tmp_path_factory.mktemp("dated")), new


def in_files(table, folder):
    folder.mkdir()
    for index, part in enumerate(table.iter_slices(10)):
        part.write_parquet(folder / f"{index}.parquet")
    return folder


@pytest.mark.parametrize("column", ["day", "paid"])
def test_one_cell_settles_the_text_of_every_file(column, dated, on_cluster, tmp_path):
    model, new = dated
    new = with_cell(new.with_columns(paid=None), 14, column, "25/11/2024")
    data = in_files(with_cell(new, [3, 25], "age", ">60"), tmp_path / "in")
    summary = answer("predict", model, data, "-o", tmp_path / "out", *on_cluster)
    twin = answer("predict", model, data, "-o", tmp_path / "one.parquet")
    scored, expected = (pl.read_parquet(tmp_path / name) for name in ("out", "one.parquet"))
    np.testing.assert_allclose(scored["probability"], expected["probability"], rtol=1e-12)
    assert summary["flagged"] == twin["flagged"] == 30
    assert summary["warnings"] == twin["warnings"] and "2 cell(s)" in summary["warnings"][0]


def test_files_that_write_dates_in_two_ways_are_both_named(dated, on_cluster, tmp_path):
    model, new = dated
    new = with_cell(with_cell(new, 9, "day", "25/11/2024"), 20, "day", "11/25/2024")
    data = in_files(new, tmp_path.resolve() / "in")
    message = refusal("predict", model, data, "-o", tmp_path / "out", *on_cluster)
    assert f"'25/11/2024' in row 10 of {data / '0.parquet'}" in message
    assert f"'11/25/2024' in row 1 of {data / '2.parquet'}" in message
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_predict_warns_once_of_drift_in_the_whole_folder(trained, on_cluster, tmp_path):
    table = pl.from_pandas(X[:3000]).with_columns(pl.col("speed") * 100).sort("amount")
    (tmp_path / "in").mkdir()
    for index, part in enumerate(table.iter_slices(100)):
        part.write_parquet(tmp_path / "in" / f"{index}.parquet")
    summary = answer(
        "predict", trained["model"], tmp_path / "in", "-o", tmp_path / "out", *on_cluster
    )
    (warning,) = summary["warnings"]
    assert "'speed' is about" in warning


def test_predict_never_writes_over_anything(trained, folder, on_cluster, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "notes.txt").touch()
    for output, message in [
        (folder, "exists already"),
        (folder / "scored", "inside the input"),
        (tmp_path / "full", "exists already"),
        (trained["model"], "exists already"),
        (tmp_path / "scored.csv", "folder of Parquet"),
        (tmp_path / "absent" / "out", "no folder"),
    ]:
        assert message in refusal("predict", trained["model"], folder, "-o", output, *on_cluster)
    result = rarebird("predict", trained["model"], folder, "-o", "-", *on_cluster)
    assert result.exit_code == 1 and "folder of Parquet" in result.stderr


def test_spread_runs_tasks_on_the_workers_and_keeps_nested_work_there(client):
    def place():
        return os.getpid(), effective_n_jobs(None)

    with distributed.spread():
        places = Parallel()(delayed(place)() for _ in range(8))
    assert {pid for pid, _ in places} <= {*client.run(os.getpid).values()}
    assert {n_jobs for _, n_jobs in places} == {1}


def test_compare_gives_one_machines_results_and_resumes(client, on_cluster, tmp_path):
    data, store = saved(make_claims(), tmp_path / "claims.csv"), tmp_path / "run.db"
    command = ("compare", data, "--target", "fraud", "--methods", "logistic,c45", "--folds", 3)
    scheduler = client.cluster.scheduler

    def results(*options):
        before = scheduler.n_tasks
        folds = answer(*command, *options)["folds"]
        return [fold["average_precision"] for fold in folds], scheduler.n_tasks - before

    here, _ = results("--jobs", 1)
    assert results("--checkpoint", store, *on_cluster) == (here, 6)
    with closing(sqlite3.connect(store, isolation_level=None)) as connection:
        connection.execute("DELETE FROM rarebird_results WHERE rowid <= 2")
    assert results("--checkpoint", store, *on_cluster) == (here, 2)


def test_reproduce_runs_on_the_cluster_and_keeps_its_checkpoint_here(client, on_cluster, tmp_path):
    command = ("reproduce", "lnr-sensitivity", "--quick", "--repeats", 1, "--output", tmp_path)
    before = client.cluster.scheduler.n_tasks
    summary = answer(*command, *on_cluster)
    assert client.cluster.scheduler.n_tasks > before
    assert answer(*command, "--finished")["tables"] == summary["tables"]


def test_what_cannot_work_on_a_cluster_is_refused(folder, on_cluster, tmp_path):
    claims = saved(make_claims(), tmp_path / "claims.csv")
    for message, *command in [
        ("--delimiter", "fit", folder, *SAMPLED, "--delimiter", ";"),
        ("standard input", "fit", "-", *SAMPLED),
        ("cannot be read as Parquet", "fit", claims, *SAMPLED),
        ("no file or folder", "fit", tmp_path / "absent", *SAMPLED),
        ("inside the input", "fit", folder, *SAMPLED, "--model", folder / "m"),
        ("Did you mean 'fraud'", "fit", folder, "--target", "frauds"),
        ("--jobs", "compare", claims, "--target", "fraud", "--jobs", 2),
        ("--finished", "reproduce", "lnr-keel", "--finished"),
    ]:
        assert message in refusal(*command, *on_cluster)
    assert "--scheduler" in refusal("fit", claims, *SAMPLED)


def test_an_unreachable_scheduler_is_one_line(folder, monkeypatch):
    monkeypatch.setattr("rarebird.distributed.cluster._SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        result = rarebird("fit", folder, *SAMPLED, "--scheduler", address)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and f"No Dask scheduler answers at '{address}'" in line


def test_a_scheduler_with_no_workers_is_not_waited_for_in_silence(folder, monkeypatch):
    monkeypatch.setattr("rarebird.distributed.cluster._SECONDS_FOR_A_WORKER", 0.3)
    with _start_local(0, "auto") as cluster:
        result = rarebird("fit", folder, *SAMPLED, "--scheduler", cluster.scheduler_address)
        warning, error = result.stderr.splitlines()
        assert result.exit_code == 1 and "no worker yet" in warning
        assert error.endswith(f"Run: dask worker {cluster.scheduler_address}")
        with Client(cluster), warnings.catch_warnings(action="error", category=UserWarning):
            with pytest.raises(UserWarning, match="no worker yet"):
                distributed.fit(RareClassifier(), in_parts(TABLE), "fraud")
            with pytest.raises(UserWarning, match="no worker yet"):
                distributed.spread()


def test_a_missing_extra_is_one_line():
    code = "import sys; sys.modules['dask'] = None; from rarebird.cli.main import main; main()"
    command = [sys.executable, "-c", code, "predict", "m", "in", "-o", "out", "--scheduler=local"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "pip install '.[dask]'" in line


def test_a_worker_killed_midway_changes_nothing(client, tmp_path):
    marker = tmp_path / "killed"

    class DiesOnce(WorkerPlugin):
        """Kills its own process when it holds three parts' samples."""

        n_drawn = 0

        def transition(self, key, start, finish, **more):
            self.n_drawn += finish == "memory" and "drawing-" in str(key)
            if self.n_drawn == 3 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    def fit():
        estimator = RareClassifier(members=["additive"], random_state=0)
        return distributed.fit(estimator, in_parts(TABLE, 12), "fraud", max_rows=3000)

    calm = fit()
    client.register_plugin(DiesOnce())
    survivor = fit()
    assert marker.exists()
    np.testing.assert_array_equal(survivor.sample_["row_numbers"], calm.sample_["row_numbers"])
    np.testing.assert_array_equal(survivor.predict_proba(X), calm.predict_proba(X))
    assert survivor.estimate_.to_dict() == calm.estimate_.to_dict()
