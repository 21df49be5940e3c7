import json
import os
import re
import shlex
import shutil
import socket
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import mlflow
import pandas as pd
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient
from mlflow.utils.validation import _validate_param
from sqlalchemy.exc import OperationalError

from recsweep.search.study import Study
from recsweep.tracking import schema
from recsweep.tracking.moves import follow_move
from recsweep.tracking.records import as_key
from recsweep.tracking.store import connect
from tests.helpers import (
    PROGRAMS,
    SMALL,
    TINY,
    answers,
    contents,
    essence,
    files_holding,
    free_port,
    mlflow_runs,
    running,
    save,
    saved,
    searched,
    served,
    summary,
    trial_number,
    wait_until,
)
from tests.processes import exit_code, forked

pytestmark = pytest.mark.usefixtures("project")


def test_every_trial_is_a_child_run_with_its_scores_and_curves(cli):
    cli("sweep", *SMALL, "search.trials=20", "optimizer.lr=tag(log,interval(0.003,3))", "out=run")
    client, (parent,), children = mlflow_runs()
    found = summary("run")
    assert [trial_number(run) for run in children] == list(range(20))
    states = {(run.data.tags["state"], run.info.status) for run in children}
    assert states == {("complete", "FINISHED"), ("pruned", "KILLED"), ("failed", "FAILED")}
    assert {run.data.tags["mlflow.parentRunId"] for run in children} == {parent.info.run_id}
    best = children[found["best_trial"]]
    assert best.data.metrics["validation_mae"] == parent.data.metrics["validation_mae"] == found["validation"]["mae"]
    assert {"fold0_mae", "fold1_rmse", "curve_train_loss"} <= best.data.metrics.keys()
    assert [point.step for point in client.get_metric_history(best.info.run_id, "curve_validation_mae")] == [
        1,
        2,
        3,
        4,
        5,
        6,
    ]
    assert (
        best.data.params.items()
        >= {"seed": "0", "data.hash": found["data"]["hash"], "model.k": str(found["best"]["model.k"])}.items()
    )
    assert best.data.tags["code_version"] == found["code_version"]
    assert best.info.run_name.startswith(f"★ #{found['best_trial']} seed 0, IMMF k=")
    assert 10 ** best.data.metrics["log10_model.theta"] == pytest.approx(found["best"]["model.theta"])
    for run in map(client.get_run, (parent.info.run_id, best.info.run_id)):
        (data,) = (each.dataset for each in run.inputs.dataset_inputs)
        assert (data.name, data.digest) == ("synthetic", found["data"]["hash"])
        assert run.info.user_id == psutil.Process().username()
    (model,) = client.search_logged_models([parent.info.experiment_id])
    assert {metric.key: metric.value for metric in model.metrics}["test_mae"] == found["test"]["mae"]
    assert len(client.get_metric_history(parent.info.run_id, "test_mae")) == 1
    assert parent.data.params.keys() & found["best"].keys() == set()
    assert all(best.data.params.get(name, value) == value for name, value in parent.data.params.items())
    assert parent.data.tags["best.model.k"] == best.data.params["model.k"]
    assert not any(key.startswith("test") for run in children for key in run.data.metrics)
    assert (parent.info.status, parent.data.metrics["test_mae"]) == ("FINISHED", found["test"]["mae"])
    assert {"report.html", "best.yaml"} <= {item.path for item in client.list_artifacts(parent.info.run_id)}


def viewed(link):
    """The runs that a printed link shows, in order."""
    client = mlflow_runs()[0]
    experiment, key = re.search(r"experiments/(\d+)/runs.*viewStateShareKey=(\w+)", link).groups()
    view = json.loads(client.get_experiment(experiment).tags[f"mlflow.sharedViewState.{key}"])
    order = f"{view['orderByKey']} {'ASC' if view['orderByAsc'] else 'DESC'}"
    return client.search_runs([experiment], view["searchFilter"], order_by=[order])


def test_the_link_shows_one_commands_complete_trials_best_first(cli):
    search = [*SMALL, "search.trials=12", "search.parallel=1"]
    cli("sweep", *search, "split=kfold")
    runs = viewed(cli("sweep", *search, "out=run").out)
    complete = pd.read_csv("run/trials.csv").dropna(subset="mae").sort_values("mae")
    assert [trial_number(run) for run in runs] == complete["number"].tolist()
    assert len(runs) < 12
    assert len({run.info.run_name for run in mlflow_runs()[2]}) == 24
    runs = viewed(cli("train", *TINY, "seed=0,1").out)
    assert sorted(run.data.params["seed"] for run in runs) == ["0", "1"]


def test_the_star_moves_to_a_new_winner_and_later_tags_reach_every_run(cli):
    command = ["sweep", *TINY, "model=biasmf", "model.k=20", "model.lambda1=9,0.1", "search.sampler=grid"]
    cli(*command, "search.trials=1", "tracking.tags.team=a, b")
    cli(*command, "tracking.tags.git-commit=0123", "tracking.tags.team=c")
    _, parents, children = mlflow_runs()
    assert [(run.info.run_name[0], run.data.tags["winner"]) for run in children] == [("#", "false"), ("★", "true")]
    assert {(run.data.tags["team"], run.data.tags["git-commit"]) for run in parents + children} == {("c", "0123")}
    assert "how recsweep finds its runs" in cli(*command, "tracking.tags.recsweep.study=x", fails=True).err


def test_mlflow_catches_up_after_it_fails_mid_sweep(cli, monkeypatch):
    write, calls = MlflowClient.log_batch, []

    def full_disk(*arguments):
        calls.append(1)
        if len(calls) > 3:
            raise OSError("No space left on device")
        return write(*arguments)

    command = ["sweep", *SMALL, "search.trials=6", "out=run"]
    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_batch", full_disk)
        assert "MLflow is behind" in cli(*command).err
    assert sum(summary("run")["trials"].values()) == 6
    assert "MLflow is" not in cli(*command).err
    _, parents, children = mlflow_runs()
    assert [run.info.status for run in parents + children] == ["FINISHED"] * 7
    assert all("validation_mae" in run.data.metrics for run in children)


def test_a_full_disk_under_the_study_stops_clearly_and_loses_nothing(cli, monkeypatch):
    add = Study.add

    def full_disk(study, trial):
        if trial.number == 3:
            raise OperationalError("INSERT", {}, OSError("database or disk is full"))
        add(study, trial)

    with monkeypatch.context() as patch:
        patch.setattr(Study, "add", full_disk)
        assert "disk is full" in cli("sweep", *SMALL, "search.trials=6", fails=True).err
    assert [run.info.status for run in mlflow_runs()[1]] == ["FAILED"]
    assert essence(searched(*SMALL, "search.trials=6")) == essence(searched(*SMALL, "search.trials=6", "study=whole"))


def test_a_deleted_experiment_or_parent_does_not_block():
    searched(*SMALL, "search.trials=2")
    client, (parent,), _ = mlflow_runs()
    client.delete_run(parent.info.run_id)
    searched(*SMALL, "search.trials=3")
    _, (parent,), children = mlflow_runs()
    assert [run.data.tags["mlflow.parentRunId"] for run in children] == [parent.info.run_id] * 3
    client.delete_experiment(parent.info.experiment_id)
    searched(*SMALL, "search.trials=4")
    assert len(mlflow_runs()[2]) == 4


def test_our_artifacts_and_models_follow_a_moved_folder(cli, project, mlflow_at):
    Path("before").mkdir()
    shutil.copy("optuna.db", "before")
    os.chdir("before")
    cli("train", *TINY, "out=run")
    mlflow_at()
    mlflow.register_model(summary("run")["model_uri"], "prod")
    predictions = served("models:/prod/1")
    theirs = mlflow_runs()[0].create_run("1").info
    os.chdir(shutil.move(project / "before", project / "after"))
    cli("train", *TINY, "seed=1")
    client, parents, _ = mlflow_runs(mlflow_at())
    assert sum(bool(client.list_artifacts(run.info.run_id)) for run in parents if run.info.run_id != theirs.run_id) == 2
    assert served("models:/prod/1") == served(summary("run")["model_uri"]) == predictions
    assert client.get_run(theirs.run_id).info.artifact_uri == theirs.artifact_uri
    assert not (project / "before" / "mlruns").exists()


@pytest.mark.parametrize("mounted", [True, False])
def test_artifacts_that_live_elsewhere_are_left_there(cli, project, mounted):
    client = mlflow_runs()[0]
    with closing(sqlite3.connect("mlflow.db")) as connection, connection:
        connection.execute("UPDATE experiments SET artifact_location = ?", [f"{project}/bigdisk/mlruns/0"])
    client.log_text(client.create_run("0").info.run_id, "theirs", "notes.txt")
    client.create_experiment("recsweep", f"{project}/bigdisk/mlruns/1")
    cli("train", *TINY)
    before = {run.info.run_id: run.info.artifact_uri for run in mlflow_runs()[1]}
    if mounted:
        shutil.copytree("bigdisk/mlruns", "mlruns")
    else:
        Path("mlruns/1").mkdir(parents=True)
        shutil.move("bigdisk", "unmounted")
    searched(*SMALL, "search.trials=1")
    assert {run.info.run_id: run.info.artifact_uri for run in mlflow_runs()[1]}.items() >= before.items()


def test_any_name_of_a_variant_is_logged_and_the_parent_shows_no_setting_that_varies(cli):
    save(
        "sweeps/mine.yaml",
        """# @package _global_
variants:
  MF (loose): {model.lambda1: 3}
  "MF [loose]": {model.lambda1: 1}
  "../λ=0, \\0 & @": {model.lambda1: 0.01}
search: {sampler: grid, space: {}}
""",
    )
    assert "MLflow is" not in cli("sweep", *TINY, "sweeps=mine", "out=run").err
    _, (parent,), children = mlflow_runs()
    assert [run.info.run_name.partition(", ")[2][:-11] for run in children] == [
        "MF (loose)",
        "MF [loose]",
        "../λ=0,  & @",
    ]
    assert "model.lambda1" not in parent.data.params
    assert parent.data.tags["best.model.lambda1"] == children[summary("run")["best_trial"]].data.params["model.lambda1"]


@given(st.text(), st.text())
def test_any_text_makes_a_key_of_its_own_that_mlflow_takes(name, other):
    assert _validate_param(as_key(f".{name}"), "").key != as_key(f".{name}({other}")


def test_a_failed_upload_costs_that_file_alone(cli, monkeypatch):
    upload = MlflowClient.log_artifact

    def too_large(client, run, path):
        if path.endswith("best.yaml"):
            raise OSError("413 Payload Too Large")
        upload(client, run, path)

    monkeypatch.setattr(MlflowClient, "log_artifact", too_large)
    assert "not best.yaml: 413 Payload Too Large" in cli("train", *TINY, "out=run").err
    client, (parent,), _ = mlflow_runs()
    assert (parent.info.status, parent.data.metrics["test_mae"]) == ("FINISHED", summary("run")["test"]["mae"])
    assert {"report.html", "summary.json"} <= {item.path for item in client.list_artifacts(parent.info.run_id)}


def test_one_failed_request_does_not_cost_the_scores(cli, monkeypatch):
    log_batch, failures = MlflowClient.log_batch, [ConnectionResetError()]

    def flaky(client, run, metrics, *rest):
        if failures and any(metric.key == "test_mae" for metric in metrics):
            raise failures.pop()
        log_batch(client, run, metrics, *rest)

    monkeypatch.setattr(MlflowClient, "log_batch", flaky)
    assert "MLflow is behind" not in cli("train", *TINY, "out=run").err
    _, (parent,), _ = mlflow_runs()
    assert (failures, parent.data.metrics["test_mae"]) == ([], summary("run")["test"]["mae"])


def test_an_experiment_that_takes_files_only_through_a_server_gets_its_own_advice(cli):
    mlflow_runs()[0].create_experiment("recsweep", "mlflow-artifacts:/1")
    assert "Give that server as tracking.uri" in cli("train", *TINY).err
    assert [run.info.status for run in mlflow_runs()[1]] == ["FINISHED"]


def test_no_trial_waits_for_mlflow(monkeypatch):
    searched_all, add, find = threading.Event(), Study.add, MlflowClient.get_experiment_by_name

    def add_and_tell(study, trial):
        add(study, trial)
        if trial.number == 3:
            searched_all.set()

    def stall(*arguments):
        waits.append(searched_all.wait(60))
        return find(*arguments)

    waits = []
    monkeypatch.setattr(Study, "add", add_and_tell)
    monkeypatch.setattr(MlflowClient, "get_experiment_by_name", stall)
    searched(*SMALL, "search.trials=4")
    assert waits == [True]
    assert len(mlflow_runs()[2]) == 4


def test_a_server_that_stalls_is_waited_for_once(cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    monkeypatch.setattr("recsweep.tracking.tracker._STALL_SECONDS", 0.9)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ran = cli("train", *TINY, f"tracking.uri=http://127.0.0.1:{silent.getsockname()[1]}")
        assert "MLflow is behind: its server does not answer (timed out)" in ran.err
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


@pytest.mark.slow
def test_the_printed_command_opens_the_ui_beside_an_old_file_store(cli):
    save("mlruns/0/meta.yaml", "experiment_id: '0'\nname: Default\nlifecycle_stage: active\n")
    (line,) = (line for line in cli("train", *TINY).out.splitlines() if line.startswith("UI:"))
    port, environment = free_port(), os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [PROGRAMS / "mlflow", *shlex.split(line)[2:], f"--port={port}", "--workers=1"]
    with running(*command, env=environment) as server:
        wait_until(lambda: server.poll() is not None or answers(f"http://127.0.0.1:{port}/health"))
        assert server.poll() is None, Path("server.log").read_text()
        assert len(mlflow_runs(f"http://127.0.0.1:{port}")[2]) == 1


def test_a_server_that_is_away_costs_no_trial_and_its_password_is_kept_out_of_everything(cli):
    command = ["sweep", *SMALL, "search.trials=2", "out=run"]
    away = cli(*command, f"tracking.uri=http://me:hunter2@127.0.0.1:{free_port()}")
    assert "MLflow is behind" in away.err
    refused = cli(*command, f"storage=postgresql://me:hunter2@127.0.0.1:{free_port()}/x", fails=True)
    assert "hunter2" not in away.out + away.err + refused.err
    assert files_holding("hunter2") == []
    cli(*command)
    assert len(mlflow_runs()[2]) == 2


@pytest.mark.parametrize("name", ["a b, (c) é", "50% off?", "it's #1"])
def test_the_working_directory_may_have_any_name(project, name):
    Path(name).mkdir()
    for file in project.glob("*.db"):
        shutil.copy(file, name)
    os.chdir(name)
    before = Path("mlflow.db").read_bytes()
    assert len(searched(*SMALL, "search.trials=2")) == 2
    assert Path("mlflow.db").read_bytes() != before
    assert sorted(path.name for path in project.iterdir()) == sorted([name, "mlflow.db", "optuna.db"])


def test_artifacts_stay_in_a_working_directory_whose_name_looks_encoded(cli, project, mlflow_at):
    Path("a%20b").mkdir()
    os.chdir("a%20b")
    cli("train", *TINY, "out=run")
    assert not (project / "a b").exists()
    assert {"report.html", "arrays.npz"} <= {path.name for path in Path("mlruns").rglob("*")}
    os.chdir(shutil.move(project / "a%20b", project / "c%20d"))
    cli("train", *TINY, "seed=1")
    mlflow_at("sqlite:///" + quote(str(Path("mlflow.db").absolute())))
    assert served(summary("run")["model_uri"]) == saved("run")
    assert [path.name for path in project.glob("[ac]?*[bd]")] == ["c%20d"]


def test_a_copy_of_a_working_directory_leaves_the_originals_artifacts_alone(cli, project):
    Path("original").mkdir()
    os.chdir("original")
    cli("sweep", *SMALL, "search.trials=1")
    before = contents()
    os.chdir(shutil.copytree(".", project / "copy"))
    with forked("sweep", *SMALL, "search.trials=3") as process:
        assert exit_code(process) == 0
    assert all(run.info.artifact_uri.startswith(str(project / "copy")) for run in mlflow_runs()[1])
    os.chdir(project / "original")
    assert contents() == before


def test_tracking_goes_on_in_one_process_after_its_database_is_deleted(cli):
    for _ in range(2):
        Path("mlflow.db").unlink()
        assert "MLflow" not in cli("train", *TINY, "out=run").err.replace("Copying to MLflow", "")
        with closing(sqlite3.connect("mlflow.db")) as connection:
            assert connection.execute("SELECT status FROM runs").fetchall() == [("FINISHED",)] * 2
            assert connection.execute("SELECT count(*) FROM logged_models").fetchone() == (1,)


@pytest.mark.parametrize("installed", [schema.RELEASE, "a release that recsweep does not know"])
def test_a_database_of_another_mlflow_stops_the_command_and_stays_as_it_is(cli, monkeypatch, installed):
    monkeypatch.setattr(schema, "RELEASE", installed)
    monkeypatch.setattr(schema, "_installed_schema", schema._installed_schema.__wrapped__)
    cli("train", *TINY, "out=run")
    with closing(sqlite3.connect("mlflow.db")) as connection:
        connection.executescript("UPDATE alembic_version SET version_num = 'bf29a5ff90ea'; DROP TABLE webhook_events")
    shutil.copy("mlflow.db", "theirs.db")
    before = Path("mlflow.db").read_bytes()
    for command in (("train", *TINY, "seed=1"), ("fit", "from=run", "tracking.uri=sqlite:///theirs.db")):
        error = cli(*command, "out=new", fails=True).err
        assert "mlflow db upgrade sqlite:///" in error
        assert "tracking.uri" in error
    assert Path("mlflow.db").read_bytes() == Path("theirs.db").read_bytes() == before
    assert not Path("new/model").exists()


def test_nor_does_an_older_optunas_database_gain_tables(cli):
    with closing(sqlite3.connect("optuna.db")) as connection:
        connection.executescript("UPDATE alembic_version SET version_num = 'v2.4.0.a'; DROP TABLE trial_heartbeats")
    before = Path("optuna.db").read_bytes()
    assert "optuna storage upgrade" in cli("train", *TINY, fails=True).err
    assert Path("optuna.db").read_bytes() == before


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


def test_paths_are_not_repaired_in_a_schema_that_lacks_a_known_column(cli):
    cli("train", *TINY, "out=run")
    with closing(sqlite3.connect("mlflow.db")) as connection:
        connection.executescript(
            "UPDATE experiments SET artifact_location = '/gone/mlruns/1';"
            "ALTER TABLE model_versions RENAME COLUMN storage_location TO place"
        )
    before = Path("mlflow.db").read_bytes()
    follow_move(Path("mlflow.db").absolute())
    assert Path("mlflow.db").read_bytes() == before
