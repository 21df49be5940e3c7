import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsweep.data import Entities, Interactions, Scale
from recsweep.evaluation.intervals import bootstrap_interval, bootstrap_users, differences_from_first
from recsweep.evaluation.results import Diverged
from recsweep.evaluation.stopping import EarlyStopper, Stopping
from recsweep.evaluation.training import validate
from recsweep.scorers.factors import Factors
from recsweep.splitting.folds import Folds
from recsweep.tasks import TASKS, Evaluation
from recsweep.tasks.biases import ridge_biases
from recsweep.tasks.list_baselines import popularity_baseline
from tests.helpers import (
    TINY,
    blank_histories,
    fitted,
    predicted,
    random_matrix,
    save,
    setup,
    task_named,
    training_set,
    validated,
)

MAE = task_named("rating").metric("mae")
METRICS = [metric for name in TASKS for metric in task_named(name).metrics]


def evaluation(task, predictions, truth, users=None):
    users = np.arange(len(truth)) if users is None else users
    return Evaluation(task_named(task).metrics, np.array(predictions, float), np.array(truth, float), users)


def test_metrics_on_known_values():
    assert evaluation("rating", [1, 5], [2, 2]).scores() == pytest.approx({"mae": 2, "rmse": 5**0.5})
    clicks = evaluation("click", [0.5, 0.25], [1, 0]).scores()
    assert clicks == pytest.approx({"auc": 1, "logloss": -np.log(0.5 * 0.75) / 2})


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), max_size=30))
def test_auc_counts_pairs_with_ties_as_halves(rows):
    scores, truth = np.array([*rows, (2, True), (2, False)], float).T
    gaps = scores[truth == 1, None] - scores[truth == 0]
    assert evaluation("click", scores / 4, truth).scores()["auc"] == pytest.approx((np.sign(gaps).mean() + 1) / 2)


@pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.name)
def test_weighing_a_user_is_repeating_their_rows(metric):
    random = np.random.default_rng(0)
    users = np.arange(60) % 6
    if metric in task_named("ranking").metrics:
        found = Evaluation((), 1.0 * (random.random((60, 10)) < 0.2), random.integers(10, 20, size=60), 7 * users)
    else:
        found = Evaluation((), random.random(60), random.integers(2, size=60), 7 * users)
    weights = np.array([0, 1, 2, 3, 1, 1])
    repeated = found[np.repeat(np.arange(60), weights[users])]
    assert found.by_user(metric)(weights) == pytest.approx(metric(repeated))
    assert metric(repeated) != pytest.approx(metric(found))


def test_the_bootstrap_covers_the_truth_when_users_errors_go_together():
    random = np.random.default_rng(0)
    users = np.arange(1000) % 50
    covered = []
    for _ in range(100):
        errors = 3 + 0.5 * random.normal(size=50)[users] + 0.1 * random.normal(size=1000)
        scored = evaluation("rating", errors, np.zeros(1000), users)
        found = bootstrap_interval(MAE(scored), bootstrap_users(scored, MAE))
        covered.append(found.low < 3 < found.high)
    assert 0.88 <= np.mean(covered) < 1


def test_a_gap_is_paired_by_user():
    errors = np.random.default_rng(0).uniform(0, 4, 200)
    scored = [evaluation("rating", errors + extra, np.zeros(200)) for extra in (0, 0.01)]
    _, gap = differences_from_first(
        np.array([[MAE(x)] for x in scored]), [[bootstrap_users(x, MAE)] for x in scored], MAE
    )
    assert (gap.low, gap.high) == pytest.approx((0.01, 0.01))


def test_a_gap_under_several_seeds_counts_their_variation():
    samples = [[[0.0, 0.0]] * 3] * 2
    _, gap = differences_from_first(np.array([[0, 0, 0], [1.0, 2, 3]]), samples, MAE)
    assert (gap.estimate, gap.high - 2) == pytest.approx((2, 4.3027 / 3**0.5), rel=1e-4)


def test_the_biases_baseline_is_the_ridge_solution():
    data = training_set(random_matrix(0))
    design = np.hstack([np.eye(12)[data.ratings.users], np.eye(9)[data.ratings.items]])
    exact = np.linalg.solve(design.T @ design + 3 * np.eye(21), design.T @ (data.ratings.values - data.mean))
    found = ridge_biases(data, task_named("rating").goal(data), 3.0)
    assert np.concatenate([found.user_bias, found.item_bias]) == pytest.approx(exact, abs=1e-3)


def test_ranking_scores_on_a_known_list():
    def ratings(*rows):
        users, items, values = np.array(rows).T
        return Interactions(users.astype(np.int32), items.astype(np.int32), values.astype(np.float32))

    seen = ratings((0, 0, 5), *((1, item, 3) for item in range(13)), (2, 12, 1))
    folds = Folds(seen, [], Scale(1, 5, 3), Entities(list("abc")), Entities([str(n) for n in range(13)]))
    by_index = Factors.of_biases(3.0, np.zeros(3), -np.arange(13.0))
    test = folds.test_set(ratings((0, 2, 5), (0, 12, 4), (0, 1, 1)))
    ideal = 1 + 1 / np.log2(3)
    task = task_named("ranking")
    assert task.evaluate(by_index, test).scores() == pytest.approx(
        {"ndcg_at_10": 1 / np.log2(3) / ideal, "recall_at_10": 0.5, "precision_at_10": 0.1, "hit_rate_at_10": 1}
        | {"mrr_at_10": 0.5, "map_at_10": 0.25, "coverage_at_10": 10 / 13, "top_ten_share_at_10": 1}
        | {"disliked_at_10": 0.1, "list_users": 1}
    )
    popular = task.evaluate(popularity_baseline(folds.training(None)), test).scores()
    assert (popular["ndcg_at_10"], popular["recall_at_10"]) == pytest.approx((1.5 / ideal, 1))


def test_the_history_of_a_validation_part_is_its_folds_training_ratings():
    folds = setup(*TINY)[1].folds
    histories = folds.validation(1).histories.matrix
    assert (histories != folds.training(1).ratings.matrix(histories.shape)).nnz == 0


@pytest.mark.parametrize(
    ("stopping", "best", "last"),
    [
        (Stopping(), 6, 7),
        (Stopping(4), 4, 4),
        (Stopping(7, patience=2), 3, 5),
        (Stopping(7, patience=3), 6, 7),
        (Stopping(2, patience=5), 2, 2),
        (Stopping(4, checkpoints=(2, 6)), 4, 6),
    ],
)
def test_which_epoch_counts_and_which_is_the_last(stopping, best, last):
    losses = {2: 2.0, 3: 2.0, 4: 3.0, 5: 2.5, 6: 1.0}  # the first and the seventh epoch are not scored
    watch = EarlyStopper(stopping)
    for epoch in range(1, 8):
        if epoch in losses:
            assert watch.record_epoch(epoch, losses[epoch]) == (watch.best == epoch)
        if watch.ends_after(epoch):
            break
    assert (watch.best, epoch) == (best, last)


def test_early_stopping_keeps_the_best_epoch_and_no_patience_the_last():
    overfits = [
        "data=synthetic",
        "data.ratings=3000",
        "split.folds=1",
        "model=biasmf",
        "optimizer.lr=0.05",
        "data.noise=0.3",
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


def test_a_model_without_biases_predicts_the_mean_for_an_unknown_id():
    recipe, inputs = setup(*TINY, "model=basicmf")
    predictions = predicted(fitted(recipe, inputs, 1), inputs.test.histories, np.int32([0, -1]), np.int32([-1, 0]))
    assert predictions == pytest.approx(inputs.folds.interactions.values.mean())


@pytest.mark.parametrize("score", [np.nan, np.inf, -1e9])
def test_clipping_does_not_hide_a_diverged_score(score):
    ids = np.zeros(1, np.int32)
    assert np.isnan(
        predicted(Factors.of_biases(3.0, np.array([score]), np.zeros(1)), blank_histories(1, 1), ids, ids)
    ).all()


@pytest.mark.parametrize(
    "settings", ["optimizer.lr=5", "model.lambda2=1000", "model=fm optimizer=sgd optimizer.lr=1e6"]
)
def test_divergence_is_reported(settings):
    recipe, inputs = setup(*TINY, *settings.split())
    with pytest.raises(Diverged, match="diverged in epoch"):
        validate(inputs.folds, threading.Event(), recipe, 0)


@pytest.mark.parametrize(
    ("model", "bias"), [("biasmf", 0), ("biasmf", 0.4), ("basicmf", 0), ("fm model.task=rating", 0)]
)
def test_patience_outlasts_the_opening_plateau(model, bias):
    random = np.random.default_rng(1)
    users, items = np.divmod(random.choice(200 * 150, 7000, replace=False), 150)
    p, q = random.normal(size=(2, 200, 2))
    values = 3 + 0.6 * (p[users] * q[items]).sum(axis=1) + bias * random.normal(size=150)[items]
    pd.DataFrame({"user": users, "item": items, "rating": values.round().clip(1, 5)}).to_csv("ratings.csv")
    overrides = ("data=file", "data.path=ratings.csv", "split.folds=1", *f"model={model}".split())
    found, every_epoch = validated(*overrides), validated(*overrides, "optimizer.patience=100")
    assert found.scores["mae"] < 0.8 * min(found.curve[epoch] for epoch in range(1, 8))
    assert found.scores["mae"] == pytest.approx(every_epoch.scores["mae"], abs=0.005)


def test_a_users_model_that_changes_its_data_spoils_no_other_trial():
    save(
        "careless.py",
        """
import itertools
from recsweep import MatrixFactorisation

class Careless(MatrixFactorisation):
    def fit(self, data, run):
        yield from itertools.islice(super().fit(data, run), 3)
        data.ratings.values[:] -= 3
""",
    )
    save("conf/model/careless.yaml", "# @package _global_\nmodel: {_target_: careless.Careless, name: careless}")
    recipe, inputs = setup(*TINY, "model=careless")
    first, second = (validate(inputs.folds, threading.Event(), recipe, 0) for _ in range(2))
    assert first == second
