"""Work that is left out, or done by a short way, comes to the same. `benchmarks/` has the times."""

import gc
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import weakref
from contextlib import closing
from pathlib import Path

import numba
import psutil
import pytest

from recsweep.evaluation.results import Diverged
from recsweep.kernels import vectors
from recsweep.models.mf import sgd, state
from recsweep.scorers import factors
from recsweep.splitting import folds
from recsweep.tracking import database
from recsweep.tracking.store import connect
from recsweep.workflows import head_start
from tests.helpers import ROOT, SMALL, TINY, essence, mlflow_runs, searched, setup, summary, validated

SWEEP = ("sweep", *SMALL, "search.trials=3", "out=run")
TABLES = ("runs", "tags", "params", "metrics", "latest_metrics", "inputs", "input_tags", "datasets")


def imported_by(*arguments):
    script = "import sys; from recsweep.cli.main import main; assert not main(sys.argv[1:]); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    *shown, modules = ran.stdout.splitlines()
    return shown, set(modules.split())


def changed_at():
    paths = (path for folder in ("run", "mlruns") for path in Path(folder).rglob("*") if ".recsweep" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in (*paths, Path("mlflow.db")) if path.is_file()}


def rows_of(experiment):
    """The rows of its children, with each id that is drawn at random replaced by its run's number."""
    with closing(sqlite3.connect("mlflow.db")) as connection:
        found = "SELECT run_uuid, value FROM tags JOIN runs USING (run_uuid) WHERE key = ? AND experiment_id = ?"
        names = dict(connection.execute(found, ["recsweep.trial", experiment]))
        links = connection.execute("SELECT input_uuid, destination_id FROM inputs").fetchall()
        names |= {link: f"input {names[run]}" for link, run in links if run in names}
        rows = [(table, *row) for table in TABLES for row in connection.execute(f"SELECT * FROM {table}")]
    texts = (repr(row) for row in rows if names.keys() & set(row))
    return sorted(re.sub(r"\b[0-9a-f]{32}\b", lambda found: names.get(found[0], "an id"), text) for text in texts)


def test_a_batch_leaves_the_rows_that_mlflows_client_would(cli, project, monkeypatch):
    command = [*SWEEP, "search.trials=14", "optimizer.lr=tag(log,interval(0.003,3))", "tracking.tags.a(b=é'"]
    with monkeypatch.context() as patch:
        patch.setattr("recsweep.tracking.study_runs.StudyRuns._put_one", None)
        assert "MLflow is" not in cli(*command).err
    assert min(summary("run")["trials"].values()) > 0
    in_batches = rows_of(1)
    with closing(sqlite3.connect("mlflow.db")) as connection, connection:
        for table in TABLES:
            connection.execute(f"DELETE FROM {table}")
    monkeypatch.setattr(database, "SCHEMA", "another")
    monkeypatch.setattr(database, "_add_child", None)
    assert "MLflow is" not in cli(*command).err
    assert rows_of(1) == in_batches
    assert {row[2 : row.index("',")] for row in in_batches} == set(TABLES) - {"datasets"}


def test_a_new_database_is_a_copy_of_an_empty_one_and_knows_no_other_folder(monkeypatch):
    def default_place(folder):
        Path(folder).mkdir()
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            return connect(None).get_experiment("0").artifact_location

    assert default_place("first").endswith("first/mlruns/0")
    with monkeypatch.context() as patch:
        patch.setattr("recsweep.tracking.store._migrate", None)
        assert default_place("second").endswith("second/mlruns/0")
    monkeypatch.setenv("RECSWEEP_DATA", str(Path("first/mlflow.db/no folder").absolute()))
    assert default_place("third").endswith("third/mlruns/0")


@pytest.mark.plots
def test_a_finished_sweep_writes_nothing_and_its_commands_import_no_more_than_they_need(cli):
    command = [*SWEEP, "lists=true"]
    first = cli(*command).out
    before = changed_at()
    shown, modules = imported_by(*command)
    assert shown == first.splitlines()
    assert changed_at() == before
    assert not modules & {"mlflow", "matplotlib", "sklearn", "jinja2"}
    _, modules = imported_by("recommend", "from=run", "user=1")
    assert not modules & {"mlflow", "optuna", "hydra", "omegaconf", "jinja2", "sqlalchemy"}


@pytest.mark.parametrize("job", [("compare", "models=[biasmf,basicmf]"), ("sweep", "model=biasmf", "seed=0,1")])
def test_a_finished_job_is_not_written_again_until_it_grows(cli, job):
    command = [*job, *TINY, "search.trials=1", "out=run"]
    first = cli(*command).out
    before = changed_at()
    assert cli(*command).out == first
    again = changed_at()
    assert [again[Path(name)] == before[Path(name)] for name in ("run/report.html", "mlflow.db")] == [True, True]
    cli(*command, "search.trials=2")
    assert sum(summary("run")["trials"].values()) > 1
    assert "search.trials=2" in Path("run/report.html").read_text()


def test_whatever_a_finished_sweep_has_lost_is_put_back(cli):
    def whole():
        client, (parent,), children = mlflow_runs()
        (model,) = client.search_logged_models([parent.info.experiment_id])
        assert model.model_uri == summary("run")["model_uri"] == parent.data.tags["model_uri"]
        assert (parent.info.status, len(children)) == ("FINISHED", 3)
        assert len(client.list_artifacts(parent.info.run_id)) == 4
        assert any("sharedViewState" in tag for tag in client.get_experiment(parent.info.experiment_id).tags)
        assert Path("run/trials.csv").exists()
        return client, parent, children, model

    losses = [
        lambda: Path("run/trials.csv").unlink(),
        lambda: client.delete_run(children[1].info.run_id),
        lambda: client.delete_logged_model(model.model_id),
        lambda: client.update_run(parent.info.run_id, status="KILLED"),
        lambda: shutil.rmtree(parent.info.artifact_uri),
        lambda: client.delete_experiment_tag("1", f"mlflow.sharedViewState.{parent.data.tags['recsweep.study']}"),
        lambda: client.delete_experiment("1"),
    ]
    cli(*SWEEP)
    client, parent, children, model = whole()
    for lose in losses:
        lose()
        cli(*SWEEP)
        client, parent, children, model = whole()


def test_a_changed_yaml_file_redraws_a_finished_sweep(cli):
    for title in ("Before", "After"):
        Path("sweeps").mkdir(exist_ok=True)
        figure = f"figure: {{x: model.k, title: {title}}}\nsearch: {{sampler: grid, space: {{model.k: [2, 3]}}}}\n"
        Path("sweeps/mine.yaml").write_text(f"# @package _global_\n{figure}")
        cli("sweep", *TINY, "sweeps=mine", "out=run")
        assert title in Path("run/mine.svg").read_text()


def test_every_usual_width_has_one_kernel():
    validated(*TINY, "model.k=1")
    compiled = list(sgd.train_epoch.signatures)
    for k in range(vectors.LANES, vectors.NARROW + 1, vectors.LANES):
        validated(*TINY, f"model.k={k}")
    assert sgd.train_epoch.signatures == compiled


def test_the_kernels_for_wide_rows_give_the_same(monkeypatch):
    unrolled = validated(*TINY, "model.k=40")
    for module in (sgd, state, factors):
        monkeypatch.setattr(module, "if_wide", lambda rows: rows.shape[1])
    assert validated(*TINY, "model.k=40").curve == pytest.approx(unrolled.curve, abs=1e-7)


@pytest.mark.parametrize("holds", [False, True])
def test_holding_rows_in_registers_or_not_gives_the_same_on_any_cpu(monkeypatch, holds):
    usual = validated(*TINY, "model.k=40")
    monkeypatch.setattr(sgd, "has_many_registers", numba.njit(lambda: holds))
    monkeypatch.setattr(sgd, "train_epoch", numba.njit(sgd.train_epoch.py_func))
    assert validated(*TINY, "model.k=40").curve == pytest.approx(usual.curve, abs=1e-6)


@pytest.mark.slow
def test_the_kernels_for_a_cpu_with_few_registers_give_the_same(tmp_path):
    script = "import sys; from tests.helpers import validated; print(*validated(*sys.argv[1:]).curve.values())"
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path / "kernels"), "PYTHONPATH": str(ROOT)}
    curve = subprocess.check_output([sys.executable, "-c", script, *TINY, "model.k=40"], env=os.environ | plain)
    expected = validated(*TINY, "model.k=40").curve.values()
    assert list(map(float, curve.split())) == pytest.approx(list(expected), abs=1e-6)


def test_a_head_start_is_a_process_only_while_the_cache_lacks_the_kernel(monkeypatch):
    def helpers():
        with head_start.head_start(setup(*TINY)[0].model):
            return [each for each in psutil.Process().children() if head_start.__name__ in each.cmdline()]

    validated(*TINY)
    assert helpers() == []
    monkeypatch.setattr(head_start, "is_uncached", lambda _: True)
    (helper,) = helpers()
    assert not helper.is_running()


@pytest.mark.slow
def test_a_head_start_compiles_all_but_the_graphs_kernels(project, monkeypatch):
    def compiled():
        return {path.name.partition("-")[0] + path.name[-6:] for path in Path("kernels").rglob("*.nbc")}

    monkeypatch.setenv("NUMBA_CACHE_DIR", os.fspath(project / "kernels"))
    subprocess.run([sys.executable, "-m", head_start.__name__], check=True)
    before = compiled()
    imported_by(*SWEEP, "lists=true")
    graphs = {"selection._best_in_rows", "products._sparse_best", "products._dense_entries"}
    assert compiled() - before == {f"{name}.1.nbc" for name in graphs}


@pytest.mark.usefixtures("project", "no_mlflow")
def test_a_large_folds_copy_goes_with_its_trial_and_what_was_built_on_it_stays(monkeypatch):
    kept = searched(*SMALL, "search.trials=5")
    monkeypatch.setattr(folds, "MAX_CACHED_ROWS", 100)
    assert essence(searched(*SMALL, "search.trials=5", "study=large")) == essence(kept)
    large = setup(*TINY)[1].folds
    data = large.training(0)
    assert large.training(0) is data
    memo = data.memo
    ratings = weakref.ref(data.ratings)
    del data
    assert ratings() is None
    assert large.training(0).memo is memo


def test_a_diverged_trial_keeps_no_arrays(monkeypatch):
    def start(*arguments):
        model = original(*arguments)
        started.append(weakref.ref(model))
        return model

    original = sgd.start
    started = []
    monkeypatch.setattr(sgd, "start", start)
    gc.disable()
    try:
        with pytest.raises(Diverged) as failure:
            validated(*TINY, "optimizer.lr=9")
        assert [model() for model in started] == [None], failure
    finally:
        gc.enable()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["immf", "bfm model.samples=4 model.burn_in=1", "blend"])
def test_cached_kernels_run_without_numbas_compiler(project, monkeypatch, model):
    monkeypatch.setenv("NUMBA_CACHE_DIR", os.fspath(project / "kernels"))
    for out in ("first", "second"):
        train = ["train", *f"model={model}".split(), "data=synthetic", "split.folds=1", f"out={out}", f"study={out}"]
        imported_by(*train)
        lists, modules = imported_by("recommend", f"from={out}", "items=1,2")
    assert summary("first")["test"] == summary("second")["test"]
    assert len(lists) == 11
    assert "numba.misc.gdb_hook" not in modules, "the compiler imports it"
