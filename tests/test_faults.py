"""Real sweep processes, killed, interrupted, run side by side and given a poor stream."""

import contextlib
import os
import random
import re
import shutil
import signal
import sqlite3
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from recsweep.interrupts import uninterrupted
from tests.helpers import ONE_WIDTH, SMALL, TINY, mlflow_runs, save, summary, trial_number, wait_until
from tests.processes import exit_code, forked
from tests.shortcuts import skip_mlflow

SWEEP = ("sweep", *SMALL, "lists=true", "out=run")
ENDLESS = ("sweep", *TINY, "search.trials=100000", "workers=2")
KILLS = int(os.environ.get("KILLS", "2"))
IN_PROCESSES = """
from recsweep.models.mf import MatrixFactorisation, sgd

class InProcesses(MatrixFactorisation):
    def uses_torch(self, optimizer):
        return True

    def fit(self, data, run):
        return sgd.fit(self, None, data, run)
"""


@pytest.fixture
def in_processes():
    """A model that gets worker processes as torch's do, without their wait for torch."""
    save("in_processes.py", IN_PROCESSES)
    model = "model: {_target_: in_processes.InProcesses, name: mf, lambda1: 0.1}"
    save("conf/model/in_processes.yaml", f"# @package _global_\n{model}\n")
    return ("model=in_processes", "model.lambda1=interval(0,1)")


def log():
    return Path("command.log").read_text()


def wait_for_the_end_of(workers):
    wait_until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers), 20)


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
    with pytest.MonkeyPatch.context() as patch:
        skip_mlflow(patch.setattr)
        cli(*SWEEP, f"search.trials={budget}", "study=whole", "out=whole")
    assert Path("run/trials.csv").read_text() == Path("whole/trials.csv").read_text()
    assert summary("run")["test"] == summary("whole")["test"]
    assert summary("run")["ranker"] == summary("whole")["ranker"]
    assert np.array_equal(np.load("run/model/arrays.npz")["p"], np.load("whole/model/arrays.npz")["p"])


def test_a_kill_at_each_delicate_point_loses_and_repeats_nothing(cli, project):
    for database in project.glob("*.db"):
        database.unlink()
    points = [
        ("alembic.runtime.migration.MigrationContext.stamp", 1),  # creating Optuna's database
        ("alembic.runtime.migration.HeadMaintainer.update_to_step", 3),  # creating MLflow's
        ("recsweep.evaluation.training._require_finite", 30),  # mid-trial
        ("mlflow.MlflowClient.create_run", 3),  # between Optuna's write and MLflow's
        ("mlflow.MlflowClient.set_terminated", 3),  # within MLflow's
        ("recsweep.workflows.session.refit_on", 1),
        ("recsweep.workflows.ranker.list_scores", 1),
        ("mlflow.MlflowClient.finalize_logged_model", 1),
        ("recsweep.workflows.outputs.page_text", 1),
        ("recsweep.ownership.OwnFiles._note", 4),  # between an output's draft and its record
        ("mlflow.MlflowClient.log_artifact", 2),
    ]
    for point, call in points:  # MLflow is written beside the search, so each run is given trials and a refit to do
        budget = stored_trials() + 4
        shutil.rmtree("run/model", ignore_errors=True)
        with forked(*SWEEP, f"search.trials={budget}", die_at=(point, call)) as process:
            assert exit_code(process) == -signal.SIGKILL, point + log()
    cli(*SWEEP, f"search.trials={budget}")
    assert_like_an_uninterrupted_run(cli, budget)


def test_kills_at_random_moments_lose_and_repeat_nothing(cli):
    """`KILLS=50 pytest -k random_moments` is the long run. Every fourth kill falls in the refit or the outputs."""
    chance = random.Random(0)
    kills = 0
    while kills < KILLS:
        before = stored_trials()
        late = kills % 4 == 1
        budget = before + (3 if late else 1000)
        with forked(*SWEEP, f"search.trials={budget}") as process:
            wait_until(lambda: stored_trials() >= before + (3 if late else 1))  # noqa: B023
            time.sleep(chance.uniform(0, 0.5 if late else 0.2))
            kills += process.is_alive()
        assert process.exitcode in (0, -signal.SIGKILL), log()
    budget = stored_trials() + 3
    cli(*SWEEP, f"search.trials={budget}")
    assert_like_an_uninterrupted_run(cli, budget)
    print(f"{kills} kills over {budget} trials")


@pytest.mark.parametrize(("number", "pool"), [(signal.SIGINT, "processes"), (signal.SIGTERM, "threads")])
def test_a_signal_stops_the_sweep_with_the_best_so_far(project, in_processes, number, pool):
    with forked(*ENDLESS, *(in_processes if pool == "processes" else [ONE_WIDTH])) as process:
        wait_until(lambda: stored_trials() >= 3)
        workers = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, number)  # as a terminal does
        assert exit_code(process, 10) == 128 + number
        wait_for_the_end_of(workers)
    assert "trials so far" in log()
    assert log().endswith("run the same command again to resume.\n")
    assert "Traceback" not in log()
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


def test_a_second_copy_is_refused_and_workers_do_not_outlive_a_killed_driver(cli, in_processes):
    with forked(*ENDLESS, *in_processes) as process:
        wait_until(stored_trials)
        assert "running already" in cli(*ENDLESS, *in_processes, fails=True).err
        assert "running already" in cli(*ENDLESS, *in_processes, "out=elsewhere", fails=True).err
        workers = psutil.Process(process.pid).children(recursive=True)
        assert len(workers) >= 2
        process.kill()
        wait_for_the_end_of(workers)


def test_two_sweeps_at_once_in_a_fresh_folder():
    sweep = ("sweep", *SMALL, "search.trials=8")
    with forked(*sweep, "seed=1", log="other.log") as first, forked(*sweep) as second:
        assert (exit_code(first), exit_code(second)) == (0, 0), log()
    assert [len(runs) for runs in mlflow_runs()[1:]] == [2, 16]
    notes = log().partition("\ntrial ")[0]  # the results begin with the best trials
    steps = ("Read", "IMMF", "Refitting", "Copying", "Logging", "Writing")
    assert [line for line in notes.splitlines() if line.strip() and not line.startswith(steps)] == []


def test_a_stream_without_greek_letters_takes_results_and_a_csv_stays_whole(project):
    def output(*arguments):
        environment = {"PYTHONIOENCODING": "cp1252", "RECSWEEP_DEBUG": "1"}
        with forked(*arguments, log=arguments[0], environment=environment) as process:
            assert exit_code(process) == 0
        return Path(arguments[0]).read_text(errors="replace")

    save("sweeps/mine.yaml", "# @package _global_\nvariants: {θ: {model.theta: 2}}\nsearch: {space: {}}\n")
    save("ratings.csv", "user,item,rating\n" + "".join(f"θ{n % 11},{n % 13},{n % 5}\n" for n in range(100)))
    shown = output("sweep", "sweeps=mine", "data=file", "data.path=ratings.csv", *TINY[2:], "out=run")
    assert re.search(r"\n0 [\d. ]+ \\u03b8", shown)
    assert "A new study created" in shown, "the switch shows the libraries' logs"
    assert "\nθ0,1," in output("recommend", "from=run")
