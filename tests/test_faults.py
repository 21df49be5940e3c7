"""Real sweep processes, killed, interrupted and run side by side."""

import contextlib
import os
import random
import shutil
import signal
import sqlite3
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from recsweep.interrupts import uninterrupted
from tests.helpers import TINY, in_a_process, mlflow_runs, running, summary, trial_number, wait_until
from tests.killed import killed_at

pytestmark = pytest.mark.usefixtures("no_pictures")

SWEEP = ("sweep", *TINY, "out=run")
COMMAND = (sys.executable, "-m", "recsweep")
ENDLESS = ("sweep", *TINY, "search.trials=100000")
KILLS = int(os.environ.get("KILLS", "2"))


def stored_trials():
    if not Path("optuna.db").exists():
        return 0
    with contextlib.closing(sqlite3.connect("optuna.db", timeout=60)) as database:
        return database.execute("SELECT count(*) FROM trials").fetchone()[0]


def assert_like_an_uninterrupted_run(cli, budget):
    client, (parent,), children = mlflow_runs()
    assert stored_trials() == budget
    assert [trial_number(run) for run in children] == list(range(budget))
    assert [run for run in (parent, *children) if run.info.status == "RUNNING"] == []
    assert {len(client.get_metric_history(run.info.run_id, "fold0_mae")) for run in children} <= {0, 1}
    assert all("fold0_mae" in run.data.metrics for run in children if run.info.status != "FAILED")
    assert "report.html" in {item.path for item in client.list_artifacts(parent.info.run_id)}
    models = client.search_logged_models([parent.info.experiment_id])
    assert {str(model.status) for model in models} == {"READY"}
    assert models[0].model_uri == summary("run")["model_uri"]
    cli(*SWEEP, f"search.trials={budget}", "study=whole", "out=whole", "tracking.experiment=whole")
    assert Path("run/trials.csv").read_text() == Path("whole/trials.csv").read_text()
    assert summary("run")["test"] == summary("whole")["test"]
    assert np.array_equal(np.load("run/model/arrays.npz")["p"], np.load("whole/model/arrays.npz")["p"])


def test_a_kill_at_each_delicate_point_loses_and_repeats_nothing(cli, project):
    for database in project.glob("*.db"):
        database.unlink()
    points = [
        ("alembic.runtime.migration.MigrationContext.stamp", 1),  # creating Optuna's database
        ("alembic.runtime.migration.HeadMaintainer.update_to_step", 3),  # creating MLflow's
        ("recsweep.evaluation.training._predict", 80),  # mid-trial
        ("mlflow.MlflowClient.create_run", 3),  # between Optuna's write and MLflow's
        ("mlflow.MlflowClient.set_terminated", 3),  # within MLflow's
        ("recsweep.workflows.winner.refit", 1),
        ("mlflow.MlflowClient.finalize_logged_model", 1),
        ("recsweep.workflows.outputs.page_text", 1),
        ("recsweep.ownership.OwnFiles._note", 4),  # between an output's draft and its record
        ("mlflow.MlflowClient.log_artifact", 2),
    ]
    for point, call in points:  # MLflow is written beside the search, so each run is given trials and a refit to do
        budget = stored_trials() + 8
        shutil.rmtree("run/model", ignore_errors=True)
        assert killed_at(point, call, [*SWEEP, f"search.trials={budget}"]) == -signal.SIGKILL, point
    cli(*SWEEP, f"search.trials={budget}")
    assert_like_an_uninterrupted_run(cli, budget)


def test_kills_at_random_moments_lose_and_repeat_nothing(cli):
    """`KILLS=50 pytest -k random_moments` is the long run. Every fourth kill falls in the refit or the outputs."""
    chance, kills, budget = random.Random(0), 0, 0
    while kills < KILLS:
        before, late = stored_trials(), kills % 4 == 1
        budget = before + (3 if late else 1000)
        with running(*COMMAND, *SWEEP, f"search.trials={budget}") as process:
            wait_until(lambda: stored_trials() >= before + (3 if late else 1))  # noqa: B023
            time.sleep(chance.uniform(0, 1.5 if late else 0.3))
            kills += process.poll() is None
        assert process.returncode in (0, -signal.SIGKILL), Path("server.log").read_text()
    budget = stored_trials() + 3
    cli(*SWEEP, f"search.trials={budget}")
    assert_like_an_uninterrupted_run(cli, budget)
    print(f"{kills} kills over {budget} trials")


@pytest.mark.parametrize(("number", "model"), [(signal.SIGINT, "fm"), (signal.SIGTERM, "immf")])
def test_a_signal_stops_the_sweep_with_the_best_so_far(project, number, model):
    with running(*COMMAND, *ENDLESS, f"model={model}", "workers=2", start_new_session=True) as process:
        wait_until(lambda: stored_trials() >= 3)
        workers = process.children(recursive=True)
        os.killpg(process.pid, number)  # as a terminal does
        assert process.wait(10) == 128 + number
    wait_until(
        lambda: all(not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE for worker in workers), 20
    )
    log = Path("server.log").read_text()
    assert "trials so far" in log
    assert log.endswith("run the same command again to resume.\n")
    assert "Traceback" not in log
    _, (parent,), children = mlflow_runs()
    assert parent.info.status == "KILLED"
    assert len([run for run in children if run.info.status != "RUNNING"]) == stored_trials()


def test_ctrl_c_waits_for_a_write_unless_it_is_pressed_twice():
    def write(presses, steps):
        with uninterrupted():
            for _ in range(presses):
                signal.raise_signal(signal.SIGINT)
            steps.append("written")

    for presses, expected in ((1, ["written"]), (2, [])):
        with pytest.raises(KeyboardInterrupt):
            write(presses, steps := [])
        assert steps == expected


def test_a_second_copy_is_refused_and_workers_do_not_outlive_a_killed_driver(cli):
    with running(*COMMAND, *ENDLESS, "model=fm", "workers=2") as process:
        wait_until(stored_trials)
        assert "running already" in cli(*ENDLESS, "model=fm", fails=True).err
        assert "running already" in cli(*ENDLESS, "model=fm", "out=elsewhere", fails=True).err
        workers = process.children(recursive=True)
        process.kill()
    assert len(workers) >= 2
    wait_until(
        lambda: all(not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE for worker in workers), 20
    )


def test_two_sweeps_at_once_in_a_fresh_folder():
    with running(*COMMAND, "sweep", *TINY, "search.trials=15", "model=biasmf") as other:
        ran = in_a_process("sweep", *TINY, "search.trials=15")
        assert (ran.returncode, other.wait(120)) == (0, 0), ran.stderr + Path("server.log").read_text()
    assert [len(runs) for runs in mlflow_runs()[1:]] == [2, 30]
    steps = ("Read", "IMMF", "Refitting", "Copying", "Logging", "Writing")
    chatter = [line for line in ran.stderr.replace("\r", "\n").splitlines() if line.strip()]
    assert [line for line in chatter if not line.startswith(steps)] == []
