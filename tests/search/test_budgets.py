"""Sweeps that are set side by side: only the budget counts, and `must_beat` is a gate."""

from pathlib import Path

import pandas as pd
import pytest

from recsweep.evaluation.results import FoldResult
from recsweep.search.driver import within_budget
from recsweep.search.trials import Trial
from tests.helpers import SMALL, mlflow_runs, planned, served, summary


def board(out):
    return pd.read_csv(f"{out}/leaderboard.csv").drop(columns=["seconds", "study"])


def test_a_comparison_is_the_same_whatever_ran_before_it(cli, mlflow_at):
    small = ["compare", *SMALL, "models=[biasmf,immf]", "search.trials=1"]
    cli("compare", *SMALL, "models=[biasmf,basicmf]", "search.trials=3", "out=board")
    longer = summary("board/biasmf")
    assert longer["best_trial"] > 0
    assert "uses only the first 1" in cli(*small, "out=board").err
    _, parents, _ = mlflow_runs(mlflow_at())
    (parent,) = (run for run in parents if run.info.run_name == longer["study"])
    assert parent.data.metrics["test_mae"] == longer["test"]["mae"]
    assert parent.data.tags["best_trial"] == str(longer["best_trial"])
    assert served(f"runs:/{parent.info.run_id}/model") == served(longer["model_uri"])
    assert served(summary("board/biasmf")["model_uri"]) != served(longer["model_uri"])

    cli(*small, "out=fresh", "study=fresh")
    assert board("board").equals(board("fresh"))
    assert Path("board/biasmf/trials.csv").read_text() == Path("fresh/biasmf/trials.csv").read_text()


@pytest.mark.usefixtures("no_mlflow")
def test_seeds_are_averaged_at_one_budget_and_a_sweep_alone_keeps_all_its_trials(cli):
    cli("sweep", *SMALL, "search.trials=3", "out=alone")
    assert "All of them are used" in cli("sweep", *SMALL, "search.trials=1", "out=alone").err
    assert sum(summary("alone")["trials"].values()) == 3
    cli("sweep", *SMALL, "search.trials=1", "seed=0,1", "out=both")
    assert pd.read_csv("both/trials.csv")["seed"].tolist() == [0, 1]


@pytest.mark.parametrize(("timeout", "count"), [(0.5, 2), (3.5, 3), (4, 3), (99, 5)])
def test_a_budget_of_seconds_counts_the_trials_that_ended_within_it_and_a_winner(timeout, count):
    result = FoldResult({"mae": 1.0}, 1)
    trials = [Trial(n, "complete" if n else "failed", {}, [result], result, elapsed=n + 1) for n in range(5)]
    assert within_budget(planned(f"search.timeout={timeout}"), trials) == trials[:count]


@pytest.mark.usefixtures("no_mlflow")
def test_must_beat_gates_the_leader_of_a_comparison(cli):
    command = ["compare", *SMALL, "optimizer.epochs=1", "models=[biasmf,basicmf]", "search.trials=1"]
    assert "must_beat=biases" in cli(*command, "must_beat=biases", fails=True).err
    cli(*command, "must_beat=mean")  # the other model is worse than the mean
