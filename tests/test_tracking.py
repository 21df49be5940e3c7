import os
import shutil
from pathlib import Path

import pytest
from mlflow import MlflowClient
from sqlalchemy.exc import OperationalError

from recsweep.search.study import Study
from tests.helpers import TINY, essence, free_port, mlflow_runs, searched, summary, trial_number

pytestmark = pytest.mark.usefixtures("project", "no_pictures")


def test_every_trial_is_a_child_run_with_its_scores_and_curves(cli):
    cli("sweep", *TINY, "search.trials=20", "optimizer.lr=tag(log,interval(0.003,0.9))", "out=run")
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
    assert best.info.run_name.startswith("IMMF k=")
    assert not any(key.startswith("test") for run in children for key in run.data.metrics)
    assert (parent.info.status, parent.data.metrics["test_mae"]) == ("FINISHED", found["test"]["mae"])
    assert {"report.html", "model", "best.yaml"} <= {item.path for item in client.list_artifacts(parent.info.run_id)}
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"


def test_mlflow_catches_up_after_it_fails_mid_sweep(cli, monkeypatch):
    log_batch, calls = MlflowClient.log_batch, []

    def full_disk(*arguments):
        calls.append(1)
        if len(calls) > 3:
            raise OSError("No space left on device")
        log_batch(*arguments)

    command = ["sweep", *TINY, "search.trials=6", "out=run"]
    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_batch", full_disk)
        assert "MLflow is behind" in cli(*command).err
    assert sum(summary("run")["trials"].values()) == 6
    assert "MLflow" not in cli(*command).err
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
        assert "disk is full" in cli("sweep", *TINY, "search.trials=6", fails=True).err
    assert [run.info.status for run in mlflow_runs()[1]] == ["FAILED"]
    assert essence(searched(*TINY, "search.trials=6")) == essence(searched(*TINY, "search.trials=6", "study=whole"))


def test_a_deleted_experiment_or_parent_does_not_block():
    searched(*TINY, "search.trials=2")
    client, (parent,), _ = mlflow_runs()
    client.delete_run(parent.info.run_id)
    searched(*TINY, "search.trials=3")
    _, (parent,), children = mlflow_runs()
    assert [run.data.tags["mlflow.parentRunId"] for run in children] == [parent.info.run_id] * 3
    client.delete_experiment(parent.info.experiment_id)
    searched(*TINY, "search.trials=4")
    assert len(mlflow_runs()[2]) == 4


def test_artifacts_follow_a_moved_folder(cli, project):
    Path("before").mkdir()
    os.chdir("before")
    cli("train", *TINY)
    os.chdir(shutil.move(project / "before", project / "after"))
    cli("train", *TINY, "seed=1")
    client, parents, _ = mlflow_runs()
    assert all(client.list_artifacts(parent.info.run_id) for parent in parents)
    assert not (project / "before").exists()


def test_a_server_that_is_away_costs_no_trial_and_its_password_is_kept_out_of_everything(cli, project):
    command = ["sweep", *TINY, "search.trials=2", "out=run"]
    away = cli(*command, f"tracking.uri=http://me:hunter2@127.0.0.1:{free_port()}")
    assert "MLflow is behind" in away.err
    refused = cli(*command, f"storage=postgresql://me:hunter2@127.0.0.1:{free_port()}/x", fails=True)
    assert "hunter2" not in away.out + away.err + refused.err
    assert [path for path in project.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []
    cli(*command)
    assert len(mlflow_runs()[2]) == 2
