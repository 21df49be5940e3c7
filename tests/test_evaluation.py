import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsweep.data.ratings import Ratings, Scale, Side
from recsweep.data.folds import Folds
from recsweep.evaluation.baselines import baselines
from recsweep.evaluation.intervals import bootstrap_interval, fold_interval, resample_users
from recsweep.tasks.metrics import METRICS, score_all
from recsweep.evaluation.ranking import ranking_scores
from recsweep.evaluation.results import Diverged
from recsweep.evaluation.training import validate
from recsweep.scorers.factors import Factors
from tests.helpers import TINY, random_matrix, setup, training_set, validated


def test_metrics_on_known_values():
    assert score_all("rating", np.array([1.0, 5.0]), np.array([2.0, 2.0])) == pytest.approx({"mae": 2, "rmse": 5**0.5})
    clicks = score_all("click", np.array([0.5, 0.25]), np.array([1.0, 0.0]))
    assert clicks == pytest.approx({"auc": 1, "logloss": -np.log(0.5 * 0.75) / 2})


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), max_size=30))
def test_auc_counts_pairs_with_ties_as_halves(rows):
    scores, truth = np.array([*rows, (2, True), (2, False)], float).T
    gaps = scores[truth == 1, None] - scores[truth == 0]
    assert METRICS["auc"](scores, truth) == pytest.approx((np.sign(gaps).mean() + 1) / 2)


@pytest.mark.parametrize("name", METRICS)
def test_weighing_a_user_is_repeating_their_ratings(name):
    random = np.random.default_rng(0)
    predictions, truth, users = random.random(60), random.integers(2, size=60) * 1.0, np.arange(60) % 6
    weights = np.array([0, 1, 2, 3, 1, 1])
    rows = np.repeat(np.arange(60), weights[users])
    assert METRICS[name].by_user(predictions, truth, users)(weights) == pytest.approx(
        METRICS[name](predictions[rows], truth[rows])
    )


def test_the_bootstrap_covers_the_truth_when_users_errors_go_together():
    random, users, covered = np.random.default_rng(0), np.arange(1000) % 50, []
    for _ in range(100):
        errors = 3 + 0.5 * random.normal(size=50)[users] + 0.1 * random.normal(size=1000)
        found = bootstrap_interval(errors.mean(), resample_users(METRICS["mae"], [errors], np.zeros(1000), users)[:, 0])
        covered.append(found.low < 3 < found.high)
    assert 0.88 <= np.mean(covered) < 1


def test_the_fold_interval_has_nadeau_and_bengios_width():
    found = fold_interval(np.array([1.0, 2, 3, 4, 5]), validation_ratio=0.25)
    assert found.high - 3 == pytest.approx(2.7764 * (2.5 * 0.45) ** 0.5, rel=1e-4)
    assert fold_interval(np.array([1.0, 2, 3, 4, 5]), 0.25, comparisons=5).high - 3 == pytest.approx(
        4.6041 * (2.5 * 0.45) ** 0.5, rel=1e-4
    )


def test_the_biases_baseline_is_the_ridge_solution():
    data = training_set(random_matrix(0))
    design = np.hstack([np.eye(12)[data.ratings.users], np.eye(9)[data.ratings.items]])
    exact = np.linalg.solve(design.T @ design + 3 * np.eye(21), design.T @ (data.ratings.values - data.mean))
    found = baselines(data, "rating", 3.0)["biases"]
    assert np.concatenate([found.user_bias, found.item_bias]) == pytest.approx(exact, abs=1e-3)


def test_ranking_scores_on_a_known_list():
    def ratings(*rows):
        users, items, values = np.array(rows).T
        return Ratings(users.astype(np.int32), items.astype(np.int32), values.astype(np.float32))

    seen = ratings((0, 0, 5), *((1, item, 3) for item in range(13)), (2, 12, 1))
    folds = Folds(seen, np.zeros(15), 1, Scale(1, 5, 3), Side(list("abc")), Side([str(n) for n in range(13)]))
    by_index = Factors.of_biases(3.0, np.zeros(3), -np.arange(13.0))
    found = ranking_scores(by_index, folds, ratings((0, 2, 5), (0, 12, 4), (0, 1, 1)))
    ideal = 1 + 1 / np.log2(3)
    assert found["model"] == pytest.approx({"ndcg_at_10": 1 / np.log2(3) / ideal, "recall_at_10": 0.5})
    assert found["popularity"] == pytest.approx({"ndcg_at_10": 1.5 / ideal, "recall_at_10": 1})


def test_early_stopping_keeps_the_best_epoch_and_no_patience_the_last():
    overfits = [
        "data=synthetic",
        "data.ratings=3000",
        "split.folds=1",
        "model=biasmf",
        "optimizer.lr=0.05",
        "data.noise=1.5",
    ]
    stopped, whole = validated(*overfits, "optimizer.patience=3"), validated(*overfits, "optimizer.patience=null")
    assert stopped.scores["mae"] == stopped.curve[stopped.epoch] == min(stopped.curve.values())
    assert len(stopped.curve) == stopped.epoch + 3
    assert whole.epoch == 100
    assert whole.scores["mae"] == whole.curve[100] > stopped.scores["mae"]


def test_a_checkpoint_is_the_score_of_a_run_of_that_length():
    fixed = [*TINY, "optimizer.patience=null"]
    long = validated(*fixed, "search.checkpoints=[0.5,2]")
    assert long.scores == validated(*fixed).scores
    assert long.checkpoints == {n: validated(*fixed, f"optimizer.epochs={n}").scores["mae"] for n in (3, 12)}


@pytest.mark.parametrize("score", [np.nan, np.inf, -1e9])
def test_clipping_does_not_hide_a_diverged_score(score):
    ids = np.zeros(1, np.int32)
    assert np.isnan(Factors.of_biases(3.0, np.array([score]), np.zeros(1)).predict(ids, ids, Scale(1, 5, 3))).all()


@pytest.mark.parametrize(
    "settings", ["optimizer.lr=5", "model.lambda2=1000", "model=fm optimizer=sgd optimizer.lr=1e6"]
)
def test_divergence_is_reported(settings):
    recipe, inputs = setup(*TINY, *settings.split())
    with pytest.raises(Diverged, match="diverged in epoch"):
        validate(inputs.folds, threading.Event(), recipe, 0)
