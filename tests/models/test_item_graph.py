import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsweep.kernels.selection import best_in_rows
from recsweep.models.mf import graph
from tests import references
from tests.helpers import random_matrix, training_set, validated

EXAMPLE = np.array([(5, 4, 0, 1), (4, 5, 5, 0), (0, 2, 4, 5), (5, 0, 3, 4)])


def test_the_worked_example():
    same, similar = references.similarities(EXAMPLE)
    assert same.tolist() == [[0, 1, 0.5, 0.5], [1, 0, 0.5, 0], [0.5, 0.5, 0, 0.5], [0.5, 0, 0.5, 0]]
    assert similar[:2] == pytest.approx(np.array([[0, 0.8888, 1, 0.9777], [0.8888, 0, 0.5829, 0.7486]]), abs=1e-4)
    built = graph.likes_graph(training_set(EXAMPLE), theta=0.5, neighbours=2)
    assert built.neighbours.tolist() == [[1, 2], [0, 2], [0, 3], [0, 2]]
    expected = [[2.0349, 1.8316], [1.8568, 1.1136], [1.7468, 1.1818], [1.6710, 1.1510]]
    assert built.weights == pytest.approx(np.array(expected), abs=1e-4)


@given(st.integers(0, 1000), st.sampled_from([0, 1e-3, 0.5, 20]), st.integers(1, 12))
def test_each_item_keeps_its_largest_entries_and_its_whole_sum(seed, theta, neighbours):
    ratings = random_matrix(seed)
    same, similar = references.similarities(ratings)
    combined = theta * same + similar
    weights = references.dense(graph.likes_graph(training_set(ratings), theta, neighbours))
    assert weights.sum(1) == pytest.approx(combined.sum(1), rel=1e-4, abs=1e-6)
    for row, kept in zip(combined, weights, strict=True):
        largest = np.sort(row[row > 0])[::-1][:neighbours]
        assert np.sort(row[kept > 0])[::-1] == pytest.approx(largest, rel=1e-4)
        assert kept[kept > 0] * largest.sum() == pytest.approx(row[kept > 0] * row.sum(), rel=1e-4)


@given(st.integers(0, 1000))
def test_the_cosine_graph_has_the_cosines_as_weights(seed):
    ratings = random_matrix(seed)
    unit = ratings / np.maximum(np.linalg.norm(ratings, axis=0), 1e-9)
    cosines = unit.T @ unit * (1 - np.eye(ratings.shape[1]))
    assert references.dense(graph.cosine_graph(training_set(ratings), 20)) == pytest.approx(cosines, abs=1e-5)


@pytest.mark.parametrize("cells", [0, graph.EXACT_CELLS])
def test_no_likes_give_no_neighbours(cells, monkeypatch):
    monkeypatch.setattr(graph, "EXACT_CELLS", cells)
    built = graph.likes_graph(training_set(EXAMPLE.clip(0, 3)), 1.0, 2)
    assert (built.neighbours == -1).all()
    assert not built.weights.any()


@given(st.lists(st.integers(-2, 3), min_size=1, max_size=30), st.integers(1, 8))
def test_selection_is_a_stable_sort_of_the_positive_values(values, count):
    order = np.random.default_rng(0).permutation(len(values))
    (ids,), _ = best_in_rows(np.array([values])[:, order], order, count, floor=0.0)
    expected = sorted((n for n, value in enumerate(values) if value > 0), key=lambda n: -values[n])
    assert ids.tolist() == (expected + [-1] * count)[:count]


def test_a_fold_builds_its_graph_once_for_all_trials(monkeypatch):
    calls, build = [], graph._candidates
    monkeypatch.setattr(graph, "_candidates", lambda *arguments: calls.append(1) or build(*arguments))
    data = training_set(random_matrix(0))
    for theta, neighbours in ((0.1, 4), (2.0, 32), (30.0, 64)):
        graph.likes_graph(data, theta, neighbours)
    assert len(calls) == 1


@pytest.mark.parametrize("settings", [["model=immf"], ["model=immf", "model.theta=0.001"], ["model=lbrmf"]])
def test_the_graph_for_large_data_scores_like_the_exact_one(ml100k, settings, monkeypatch):
    overrides = [f"data.path={ml100k}", "split.folds=1", "optimizer.epochs=40", "optimizer.patience=null", *settings]
    exact = validated(*overrides).scores["mae"]
    monkeypatch.setattr(graph, "EXACT_CELLS", 0)
    assert 0 < abs(validated(*overrides).scores["mae"] - exact) < 0.0005
