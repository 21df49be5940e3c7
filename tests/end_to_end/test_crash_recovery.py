"""Real commands on two workers, killed outright and run again."""

import math
import os
import random
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import (
    PROTOCOLS_BY_ORDER,
    SMALL,
    everyones_lists,
    mlflow_runs,
    shop,
    summary,
    trial_number,
    wait_until,
    walks,
)
from tests.processes import exit_code, forked, log, stored_trials
from tests.shortcuts import skip_mlflow

RATINGS = ("sweep", *SMALL, "lists=true", "workers=2", "out=run")
RANKING = ("sweep", "model=ials", "data=file", "data.path=orders.csv", "split.folds=2", "workers=2", "out=run")
KILLS = math.ceil(int(os.environ.get("KILLS", "6")) / 3)  # of each kind. `KILLS=200` is the long run


def assert_mlflow_is_whole(client, parent, out, file):
    assert parent.info.status == "FINISHED"
    assert file in {item.path for item in client.list_artifacts(parent.info.run_id)}
    models = client.search_logged_models([parent.info.experiment_id], f"source_run_id = '{parent.info.run_id}'")
    assert {str(model.status) for model in models} == {"READY"}
    assert models[0].model_uri == summary(out)["model_uri"]


def assert_like_an_uninterrupted_run(cli, sweep, budget):
    client, (parent,), children = mlflow_runs()
    assert stored_trials() == budget
    assert [trial_number(run) for run in children] == list(range(budget))
    assert [run for run in children if run.info.status == "RUNNING"] == []
    score = f"fold0_{summary('run')['metric']}"
    assert {len(client.get_metric_history(run.info.run_id, score)) for run in children} <= {0, 1}
    assert all(score in run.data.metrics for run in children if run.info.status != "FAILED")
    assert_mlflow_is_whole(client, parent, "run", "report.html")
    with pytest.MonkeyPatch.context() as patch:
        skip_mlflow(patch.setattr)
        cli(*sweep, f"search.trials={budget}", "study=whole", "out=whole", "workers=1")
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
        ("recsweep.evaluation.training._score", 30),  # mid-trial
        ("mlflow.MlflowClient.create_run", 3),  # between Optuna's write and MLflow's
        ("mlflow.MlflowClient.set_terminated", 3),  # within MLflow's
        ("recsweep.workflows.steps.session.refit_on", 1),
        ("recsweep.workflows.steps.ranker.list_scores", 1),
        ("mlflow.MlflowClient.finalize_logged_model", 1),
        ("recsweep.outputs.files.page_text", 1),
        ("recsweep.util.ownership.OwnedFiles._note", 4),  # between an output's draft and its record
        ("mlflow.MlflowClient.log_artifact", 2),
    ]
    for point, call in points:  # MLflow is written beside the search, so each run has trials and a refit to do
        budget = stored_trials() + 4
        shutil.rmtree("run/model", ignore_errors=True)
        with forked(*RATINGS, f"search.trials={budget}", die_at=(point, call)) as process:
            assert exit_code(process) == -signal.SIGKILL, point + log()
    cli(*RATINGS, f"search.trials={budget}")
    assert_like_an_uninterrupted_run(cli, RATINGS, budget)


@pytest.mark.parametrize("sweep", [RATINGS, pytest.param(RANKING, marks=pytest.mark.slow)], ids=["ratings", "ranking"])
def test_kills_at_random_moments_lose_and_repeat_nothing(cli, sweep):
    """Every fourth kill falls in the refit or the outputs."""
    shop().to_csv("orders.csv", index=False)
    chance = random.Random(0)
    kills = 0
    while kills < KILLS:
        before = stored_trials()
        late = kills % 4 == 1
        budget = before + (3 if late else 1000)
        with forked(*sweep, f"search.trials={budget}") as process:
            wait_until(lambda: stored_trials() >= before + (3 if late else 1))  # noqa: B023
            time.sleep(chance.uniform(0, 0.5 if late else 0.2))
            kills += process.is_alive()
        assert process.exitcode in (0, -signal.SIGKILL), log()
    budget = stored_trials() + 3
    cli(*sweep, f"search.trials={budget}")
    assert_like_an_uninterrupted_run(cli, sweep, budget)
    print(f"{kills} kills over {budget} trials")


@pytest.mark.parametrize("protocol", PROTOCOLS_BY_ORDER)
def test_a_sweep_of_what_comes_next_resumes_after_a_kill(cli, protocol):
    walks(sessions="last" in protocol).to_csv("log.csv", index=False)
    sweep = ("sweep", "data=file", "data.path=log.csv", *protocol.split(), "search.trials=8", "workers=2")
    with forked(*sweep, "out=run", die_at=("recsweep.search.study.Study.add", 4)) as process:
        assert exit_code(process) == -signal.SIGKILL, log()
    with pytest.MonkeyPatch.context() as patch:
        skip_mlflow(patch.setattr)
        assert "after 3 trials" in cli(*sweep, "out=run").err
        cli(*sweep, "study=whole", "out=whole")
    assert Path("run/trials.csv").read_text() == Path("whole/trials.csv").read_text()
    assert everyones_lists("run").equals(everyones_lists("whole"))


@pytest.mark.slow
def test_kills_at_random_moments_of_a_fit_leave_one_whole_model(cli):
    def fit(night, out="prod"):
        """The two nights are unrelated data, so only `force` lets one replace the other."""
        return "fit", "from=run", f"data.path={night}.csv", "workers=2", f"out={out}", "force=true"

    shop().to_csv("orders.csv", index=False)
    cli(*RANKING, "search.trials=2")
    lists = []
    for night in range(2):
        shop(seed=night + 1).to_csv(f"{night}.csv", index=False)
        cli(*fit(night, f"whole{night}"), "tracking.experiment=whole")
        lists.append(everyones_lists(f"whole{night}"))
    with forked(*fit(0)) as process:
        started = time.monotonic()
        assert exit_code(process) == 0, log()
        seconds = time.monotonic() - started

    chance = random.Random(0)
    outcomes = []
    serving = 0
    while len(outcomes) < KILLS:
        with forked(*fit(1 - serving)) as process:
            time.sleep(chance.uniform(0, seconds))
            was_killed = process.is_alive()
        (now,) = (night for night in range(2) if everyones_lists("prod").equals(lists[night]))
        if was_killed:
            outcomes.append(now != serving)
        serving = now
    for night in range(2):
        cli(*fit(night))
        assert everyones_lists("prod").equals(lists[night])
        client, parents, _ = mlflow_runs()
        (parent,) = (run for run in parents if run.data.tags.get("model_uri") == summary("prod")["model_uri"])
        assert_mlflow_is_whole(client, parent, "prod", "summary.json")
    assert len(parents) == 5, "the sweep's, and one for each night in each experiment"
    print(f"{len(outcomes)} kills, of which {sum(outcomes)} left the new model")
