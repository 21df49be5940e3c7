"""The ranking models and their kernels, each against its plain definition."""

import tracemalloc
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from recsweep.data import IMPLICIT, Entities, Interactions
from recsweep.kernels import dense, small
from recsweep.kernels.compiling import kernel
from recsweep.kernels.products import compressed
from recsweep.kernels.selection import best_in_rows
from recsweep.kernels.vectors import as_rows
from recsweep.models.ials import solver
from recsweep.scorers.weighting import Weighting
from recsweep.splitting.folds import Folds
from recsweep.util.memo import Memo
from tests import references
from tests.helpers import as_new_users, planned, predicted, random_matrix, run_on, training_set

RANKERS = [
    "model=ials model.k=5",
    "model=ease",
    "model=spectral model.rank=4 model.c2=-1",
    "model=fm model.task=ranking",
]
SEEDS = st.integers(0, 10**6)
DAY = 86_400.0


def epochs(data, *overrides):
    recipe = planned(*overrides).recipe({})
    return recipe.model.fit(data, run_on(data, recipe.optimizer, task="ranking"))


def trained(data, *overrides, count=30):
    return list(islice(epochs(data, *overrides), count))[-1].scorer


def everyones(scorer, data):
    return scorer.scores(data.histories)


def weights_of(ratings):
    return np.select([ratings > 3, ratings > 0], [1, 0.3])


@given(SEEDS, st.integers(1, 70), st.integers(1, 150))
def test_the_dense_kernels_equal_numpy(seed, users, items):
    random = np.random.default_rng(seed)
    matrix = (random.random((users, items)) * (random.random((users, items)) < 0.3)).astype(np.float32)
    right = random.normal(size=(items, users)).astype(np.float32)
    product = dense.times(sparse.csr_array(matrix), dense.as_strips(right))
    assert product[:, :users] == pytest.approx(matrix @ right, abs=1e-4)
    gram = dense.gram(sparse.csr_array(matrix))
    assert gram[:, :items] == pytest.approx(matrix.T @ matrix, abs=1e-4)
    inverse = dense.ridge_inverse(gram, 1)
    assert inverse[:, :items] == pytest.approx(np.linalg.inv(matrix.T @ matrix + np.eye(items)), abs=1e-4)
    assert not inverse[:, items:].any()
    first, second = random.integers(users, size=(2, 9))
    products = dense.paired_products(matrix, first, matrix, second)
    assert products == pytest.approx((matrix[first] * matrix[second]).sum(1), abs=1e-4)


@given(SEEDS, st.integers(1, 100), st.integers(1, 20))
def test_the_best_of_a_row_are_those_of_a_stable_sort(seed, width, count):
    values = np.random.default_rng(seed).integers(-3, 9, (3, width)).astype(np.float32)
    best, _ = best_in_rows(values, np.arange(width), count)
    assert np.array_equal(best[:, :width], np.argsort(-values, kind="stable")[:, :count])
    assert (best[:, width:] == -1).all()


def test_the_randomised_svd_finds_the_top_vectors_and_no_more_than_the_rank():
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.normal(size=(size, 120)))[0] for size in (300, 200))
    for values, kept in ((0.95 ** np.arange(120), 20), (np.arange(120) < 7, 7)):
        matrix = sparse.csr_array((left * values @ right.T).astype(np.float32))
        found = dense.singular_vectors(matrix, 20)
        assert found @ found.T == pytest.approx(right[:, :kept] @ right[:, :kept].T, abs=1e-3)


@given(SEEDS, st.sampled_from([4, 16, 37]), st.sampled_from([0.01, 0.3]))
def test_ials_follows_its_literal_steps_and_reports_its_objective(seed, k, unseen_weight):
    ratings = random_matrix(seed, 30, 25, density=0.2)
    weights = weights_of(ratings)
    random = np.random.default_rng(0)
    p, q = (solver.start(random, compressed(sparse.csr_array(each)), k)[:, :k] for each in (weights, weights.T))
    settings = (f"model.k={k}", "model.penalty=0.05", f"model.unseen_weight={unseen_weight}")
    for epoch in islice(epochs(training_set(ratings), "model=ials", *settings), 2):
        q = references.ials_half_epoch(weights.T, q, p, 0.05, unseen_weight)
        p = references.ials_half_epoch(weights, p, q, 0.05, unseen_weight)
        assert epoch.scorer.p @ epoch.scorer.q.T == pytest.approx(p @ q.T, abs=2e-3)
        objective = references.ials_objective(weights, p, q, 0.05, unseen_weight)
        assert epoch.loss * np.count_nonzero(weights) == pytest.approx(objective, rel=2e-3)


@given(SEEDS, st.sampled_from([0.5, 20]), st.sampled_from([9, 30]))
def test_ease_is_a_ridge_regression_for_each_item(seed, penalty, items):
    ratings = random_matrix(seed, items=items)
    data, weights = training_set(ratings), weights_of(ratings)
    (epoch,) = epochs(data, "model=ease", f"model.penalty={penalty}")
    expected = references.ease_weights(weights, penalty)
    assert everyones(epoch.scorer, data) == pytest.approx(weights @ expected, abs=1e-4)
    objective = np.square(weights - weights @ expected).sum() + penalty * np.square(expected).sum()
    assert epoch.loss * np.count_nonzero(weights) == pytest.approx(objective, rel=1e-3)


@pytest.mark.parametrize(("c2", "c3"), [(0, 0), (-1.3, 0), (0, 0.8), (-1.3, 0.8)])
def test_the_spectral_filter_equals_its_dense_form(c2, c3):
    ratings = random_matrix(1, 80, 20, density=0.2)
    ratings[3] = ratings[:, 5] = 0
    data, weights = training_set(ratings), weights_of(ratings)
    scorer = trained(data, "model=spectral", "model.rank=6", f"model.c2={c2}", f"model.c3={c3}")
    expected = weights @ references.spectral_weights(weights, 0.4, c2, c3, 0.2, 6)
    assert everyones(scorer, data) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("case", RANKERS)
def test_folding_a_user_in_gives_their_own_scores_and_pairs_get_the_same(case):
    data = training_set(random_matrix(0, 70, 20, density=0.6))
    scorer = trained(data, *case.split())
    scores = everyones(scorer, data)
    folded = scorer.scores(as_new_users(data.histories))
    has_likes = np.bincount(data.ratings.users[data.liked], minlength=70) > 0
    assert folded[has_likes] == pytest.approx(scores[has_likes], abs=2e-3)
    users, items = data.ratings.users, data.ratings.items
    assert predicted(scorer, data.histories, users, items) == pytest.approx(scores[users, items], abs=1e-5)


@pytest.mark.parametrize("density", [0.4, 0.8])  # iALS treats short and long histories differently
@pytest.mark.parametrize("case", RANKERS)
def test_the_reasons_are_the_likes_with_the_largest_positive_parts_of_the_score(case, density):
    ratings = random_matrix(0, 70, 20, density)
    data, weights = training_set(ratings), weights_of(ratings)
    scorer = trained(data, *case.split())
    users = np.arange(3, 70)
    lists = np.tile(np.int32([7, 2, 11]), (len(users), 1))
    reasons = scorer.reasons(data.histories[users], lists, sparse.csr_array(ratings[users] > 3), 3)
    for row, user in enumerate(users):
        parts = weights[user, :, None] * (ratings[user, :, None] > 3) * _history_weights(scorer, weights, user)
        for place, item in enumerate(lists[row]):
            largest = [each for each in np.argsort(-parts[:, item])[:3] if parts[each, item] > 0]
            assert reasons[row, place].tolist() == [*largest, -1, -1, -1][:3]


@given(st.integers(0, 99), st.integers(0, 40), st.integers(1, 40), st.integers(1, 20))
def test_small_products_and_solutions_are_numpys(seed, rows, width, columns):
    random = np.random.default_rng(seed)
    left = random.normal(size=(rows, width)).astype(np.float32)
    right = random.normal(size=(rows, columns))
    gram = kernel(small.product.py_func)(left, as_rows(left.T))
    assert gram[:, :rows] == pytest.approx(left @ left.T, abs=1e-4)
    solved = kernel(small.ridge_solution.py_func)(gram, as_rows(right))[:, :columns]
    assert solved == pytest.approx(np.linalg.solve(left @ left.T + np.eye(rows), right), abs=1e-4)


def _history_weights(scorer, weights, user):
    """W, by the scores of users who have one item each. iALS has a W for each user."""
    if scorer.kind == "implicit factors":
        system, _ = references.ials_systems(weights, scorer.q, 0.01, 0.1)[user]
        return scorer.q @ np.linalg.solve(system, scorer.q.T)
    singles = training_set(5 * np.eye(21, 20)).histories
    scores = scorer.scores(as_new_users(singles, training_set(weights).info))
    return scores[:20] - scores[20]


@pytest.mark.parametrize(
    ("weighting", "expected"),
    [
        (Weighting(0.3, 1, None), [1, 2, 0.3, 1]),
        (Weighting(0, 0, None), [1, 1, 0, 1]),
        (Weighting(1, 2, None), [1, 4, 1, 1]),
        (Weighting(0.5, 1, 10), [1, np.log2(1 + 2 + 1 / 4), 0.5 * np.log2(1 + 1 / 2 + 1 / 4), np.log2(1 + 2**-20)]),
    ],
)
def test_the_weights_of_a_like_a_count_a_dislike_and_an_age(weighting, expected):
    rows = [(0, 1, 0, True), (1, 2, 0, True), (1, 1, 20, True), (2, 1, 10, False), (2, 1, 20, False), (3, 1, 9e3, True)]
    items, counts, ages, liked = map(np.array, zip(*rows, strict=True))
    events = Interactions(0 * items, items, counts.astype(np.float32), times=1e9 - DAY * ages)
    data = Folds(events, [], IMPLICIT, Entities(["a"]), Entities(list("wxyz")), activity_end=1e9).training(None)
    matrix = weighting.of_training_set(replace(data, liked=liked))
    assert matrix.toarray()[0] == pytest.approx(expected, rel=1e-5)
    assert (matrix.dtype, matrix.nnz) == (np.float32, np.count_nonzero(expected))


@pytest.mark.parametrize(("model", "work"), [("ease", "gram"), ("spectral", "singular_vectors")])
def test_what_depends_on_the_fold_is_worked_out_once_for_all_trials(monkeypatch, model, work):
    calls = []
    original = getattr(dense, work)
    monkeypatch.setattr(dense, work, lambda *arguments: calls.append(work) or original(*arguments))
    data = training_set(random_matrix(0))
    plan = planned(f"model={model}")
    recipes = plan.extreme_recipes()
    for recipe in recipes:
        next(recipe.model.fit(data, run_on(data, task="ranking")))
    assert len(recipes) > len(calls) == 1
    next(plan.recipe({"model.dislike_weight": 1}).model.fit(data, run_on(data, task="ranking")))
    assert len(calls) == 2


def test_a_memo_forgets_the_variant_that_was_used_longest_ago():
    memo = Memo()
    found = [memo.recent("x", variant, kept=2)("value", lambda n=n: n) for n, variant in enumerate("abacab")]
    assert found == [0, 1, 0, 3, 0, 5]


@pytest.mark.parametrize("case", ["model=ials model.k=128", "model=ease", "model=spectral"])
def test_a_ranker_trains_within_its_footprint(case):
    trained(training_set(random_matrix(0)), *case.split(), count=1)
    data = training_set(random_matrix(0, 3000, 2000, density=0.01))
    footprint = planned(*case.split()).recipe({}).model.footprint(*data.shape, len(data.ratings))
    tracemalloc.start()
    try:
        for _ in islice(epochs(data, *case.split()), 2):
            pass
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak <= footprint.per_worker + footprint.per_weighting < 3 * peak
