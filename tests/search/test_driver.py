import math
from itertools import product
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest

from recsweep.errors import UserError
from recsweep.evaluation.results import FoldResult
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from recsweep.search import driver
from recsweep.search.proposer import Proposer
from recsweep.search.trials import Trial, count_states
from tests.helpers import SMALL, TINY, essence, planned, searched, summary

pytestmark = pytest.mark.usefixtures("project", "no_mlflow")


def test_a_seed_gives_the_same_trials_at_any_worker_count_and_across_resumes():
    alone = searched(*SMALL, "search.trials=24", "workers=1", "study=alone")
    assert count_states(alone)["pruned"] > 0
    assert essence(searched(*SMALL, "search.trials=24", "workers=5", "study=many")) == essence(alone)
    for trials in (1, 3, 15, 24):
        resumed = searched(*SMALL, f"search.trials={trials}", "study=resumed")
    assert essence(resumed) == essence(alone)
    assert searched(*SMALL, "search.trials=2", "seed=1")[1].params != alone[1].params


def test_torch_trials_are_the_same_in_processes():
    alone, many = (searched(*TINY, "model=fm", "search.trials=3", f"workers={n}", f"study=s{n}") for n in (1, 2))
    assert essence(alone) == essence(many)


def test_the_first_trial_is_the_defaults():
    first = searched(*SMALL, "search.trials=1")[0]
    assert first.params == {"model.k": 25, "model.lambda2": 0.001, "model.lambda3": 0.1, "model.theta": 1.0}


def test_tpe_closes_in_on_the_optimum_and_random_search_does_not():
    def late_distance(sampler):
        proposer = Proposer(planned(f"search.sampler={sampler}"), [])
        trials = []
        for number in range(60):
            params = proposer.propose(trials).params
            result = FoldResult(
                {"mae": math.dist(np.log10([params["model.lambda2"], params["model.theta"]]), (-4, -3))}, 1
            )
            trials.append(Trial(number, "complete", params, [result], result))
        return np.median([trial.scores["mae"] for trial in trials[30:]])

    assert late_distance("tpe") < late_distance("random") / 2


def test_pruning_follows_the_metrics_direction():
    trials = searched(
        *TINY,
        "model=fm",
        "optimizer.lr=tag(log,interval(1e-5,0.05))",
        "search.sampler=random",
        "search.trials=14",
        "optimizer.epochs=2",
        "workers=1",
    )
    assert count_states(trials)["pruned"] > 0
    for trial in trials[8:]:
        seen = [earlier.folds[0].scores["auc"] for earlier in trials[: trial.number - 3] if earlier.scores]
        assert (trial.state == "pruned") == (trial.folds[0].scores["auc"] < np.median(seen))


def test_a_grid_is_exact_and_never_pruned():
    trials = searched(*TINY, "model=biasmf", "search.sampler=grid", "model.k=range(1,7)", "model.lambda1=0.01,1,3")
    assert [tuple(trial.params.values()) for trial in trials] == list(product(range(1, 7), (0.01, 1, 3)))
    assert count_states(trials)["complete"] == 18


def test_a_sampler_tries_no_cell_twice():
    trials = searched(*TINY, "model=biasmf", "model.k=range(1,8)", "model.lambda1=0.01,0.1")
    assert len(trials) == len({tuple(trial.params.values()) for trial in trials}) == 14


def test_a_diverged_trial_fails_with_its_reason_and_the_sweep_goes_on(cli):
    grid = [*TINY, "model=biasmf", "model.k=4", "model.lambda1=0.01", "search.sampler=grid"]
    cli("sweep", *grid, "optimizer.lr=5,0.01", "out=some")
    table = pd.read_csv("some/trials.csv")
    assert table["state"].tolist() == ["failed", "complete"]
    assert "diverged in epoch 1" in table["reason"][0]
    assert "All 2 trials failed" in cli("sweep", *grid, "optimizer.lr=5,9", fails=True).err


def test_shuffling_the_test_ratings_changes_no_trial_and_not_the_winner(cli):
    frame = generate(Synthetic(ratings=3000))[0]
    frame[600:].to_csv("train.csv", index=False)
    frame[:600].to_csv("test.csv", index=False)
    frame[:600].assign(rating=np.random.default_rng(0).permutation(frame["rating"][:600])).to_csv(
        "shuffled.csv", index=False
    )
    for name in ("test", "shuffled"):
        cli(
            "sweep",
            "data=file",
            "data.path=train.csv",
            f"data.test_path={name}.csv",
            "split=given",
            *SMALL[2:],
            "search.trials=14",
            f"out={name}",
        )
    assert Path("test/trials.csv").read_text() == Path("shuffled/trials.csv").read_text()
    assert summary("test")["best"] == summary("shuffled")["best"]
    assert np.array_equal(np.load("test/model/arrays.npz")["q"], np.load("shuffled/model/arrays.npz")["q"])
    assert summary("test")["test"]["mae"] < summary("shuffled")["test"]["mae"]


def test_held_out_ratings_reach_no_trial_either():
    frame = generate(Synthetic(ratings=2000))[0]
    frame.to_csv("a.csv", index=False)
    frame.assign(rating=frame["rating"].where(frame.index < 1600, 7)).to_csv("b.csv", index=False)
    a, b = (
        searched("data=file", f"data.path={name}.csv", "split.shuffle=false", *SMALL[2:], "search.trials=3")
        for name in "ab"
    )
    assert essence(a) == essence(b)


def test_a_timeout_ends_the_search_for_good_until_it_is_raised(monkeypatch):
    first = searched(*SMALL, "search.trials=100000", "search.timeout=0.001")
    assert len(first) == 1
    with monkeypatch.context() as patch:
        patch.setattr(driver, "validate", None)
        assert searched(*SMALL, "search.trials=100000", "search.timeout=0.001") == first
    assert len(searched(*SMALL, "search.trials=3", "search.timeout=1000")) == 3


def test_changes_never_mix_into_an_old_study():
    changes = {
        "seed=1": "seed was 0 and is now 1",
        "data.noise=0.1": "data.hash was",
        "model.k=range(20,30)": "search.space.model.k was",
        "optimizer.lr=0.01": "optimizer.lr was 0.005",
    }
    searched(*SMALL, "search.trials=1", "study=mine")
    searched(*SMALL, "search.trials=1")
    for change, named in changes.items():
        with pytest.raises(UserError, match=named):
            searched(*SMALL, "search.trials=2", "study=mine", change)
        searched(*SMALL, "search.trials=1", change)
    assert [study.n_trials for study in optuna.get_all_study_summaries("sqlite:///optuna.db")] == [1] * 6


def test_a_study_that_others_wrote_is_left_alone():
    optuna.create_study(study_name="theirs", storage="sqlite:///optuna.db").optimize(lambda _: 1, n_trials=1)
    with pytest.raises(UserError, match="did not run"):
        searched(*SMALL, "study=theirs")


def test_optuna_reads_the_study():
    trials = searched(*SMALL, "search.trials=12", "study=mine")
    study = optuna.load_study(study_name="mine", storage="sqlite:///optuna.db")
    assert [trial.params for trial in study.trials] == [trial.params for trial in trials]
    assert study.best_value == min(trial.scores["mae"] for trial in trials if trial.scores)


def test_coordinate_search_changes_one_value_of_the_best_known_trial_and_resumes(project):
    ranges = (
        "model.k=tag(log,int(interval(4,64)))",
        "model.lambda1=interval(0.0,0.2)",
        "model.init_scale=0.01,0.1,0.3",
    )
    sweep = (*TINY, "model=biasmf", *ranges, "optimizer.lr=0.01", "search.sampler=coordinate", "search.parallel=2")
    searched(*sweep, "search.trials=5")
    trials = searched(*sweep, "search.trials=12")
    for trial in trials[1:]:
        best = min(trials[: max(trial.number - 1, 1)], key=lambda known: known.scores.get("mae", 9))
        assert sum(value != best.params[name] for name, value in trial.params.items()) == 1
    assert essence(searched(*sweep, "search.trials=12", "study=whole")) == essence(trials)
