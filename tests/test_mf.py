from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from recsweep.config.compose import train_config
from recsweep.models.base import Optimizer, Run
from recsweep.models.mf.graph import likes_graph
from recsweep.models.mf.state import Pull, start
from recsweep.models.mf.objective import FactorisationObjective
from tests import references
from tests.helpers import TINY, random_matrix, training_set, validated

IMMF = train_config(["model=immf"]).model


def both(model, data, lr, epochs):
    """The kernel's P, Q and biases, and the literal rules'."""
    *_, last = islice(model.fit(data, Run(Optimizer(name="sgd", lr=lr), seed=1)), epochs)
    weights = references.dense(likes_graph(data, model.theta, model.neighbours)) * (model.graph != "none")
    fast = last.factors.p[:, : model.k], last.factors.q[:, : model.k], last.factors.user_bias, last.factors.item_bias
    return fast, references.sgd(model, data, start(model, data, 1), weights, lr, epochs)[:4]


@given(st.integers(0, 1000), st.sampled_from([1, 5, 16, 17, 40]), st.booleans())
def test_without_a_graph_the_kernel_is_the_literal_rule(seed, k, biases):
    model = IMMF.model_copy(update={"graph": "none", "k": k, "biases": biases, "lambda1": 0.1})
    for fast, literal in zip(*both(model, training_set(random_matrix(seed)), 0.02, 5), strict=True):
        assert fast == pytest.approx(literal, abs=1e-4)


@pytest.mark.parametrize("lambda3", [None, 0.0, 0.5])
@pytest.mark.parametrize(("k", "neighbours"), [(4, 3), (20, 8)])
def test_refreshing_the_graph_once_an_epoch_stays_close_to_the_literal_rule(lambda3, k, neighbours):
    settings = {"k": k, "neighbours": neighbours, "lambda2": 0.3, "lambda3": lambda3, "init_scale": 1.0}
    model, data = IMMF.model_copy(update=settings), training_set(random_matrix(3))
    (_, fast, *_), (_, literal, *_) = both(model, data, 0.001, 100)
    (_, graphless, *_), _ = both(model.model_copy(update={"graph": "none"}), data, 0.001, 100)
    assert np.abs(fast - literal).max() < 0.02 * np.abs(graphless - literal).max()


@pytest.mark.parametrize("lambda3", [0.0, 0.01, 5.0])
def test_batched_weight_updates_equal_one_for_each_rating(lambda3):
    model = IMMF.model_copy(update={"lambda2": 3.0, "lambda3": lambda3, "init_scale": 1.0, "neighbours": 6})
    data, lr = training_set(random_matrix(0)), 0.03
    q, pull, graph = start(model, data, 0).q, Pull(model, data, lr), likes_graph(data, model.theta, 6)
    pull.refresh(q)
    pull.refresh(q)
    expected = graph.weights.astype(float)
    for i in data.ratings.items:
        squares = ((q[i] - q[graph.neighbours[i]]) ** 2).sum(1)
        expected[i] = np.maximum(expected[i] + lr * (-3.0 * squares - lambda3 * (expected[i] - graph.weights[i])), 0)
    assert pull.weights[:, :6] == pytest.approx(expected, abs=1e-4)
    assert (expected[graph.weights > 0] == 0).any(), "the clamp was not exercised"


def test_the_torch_loss_has_the_kernels_rule_as_its_gradient():
    model, data = IMMF.model_copy(update={"k": 3, "lambda1": 0.2, "lambda2": 0.5}), training_set(random_matrix(1))
    objective = FactorisationObjective(model, data, Run(Optimizer(name="adam", lr=0.01), 0))
    objective.start_epoch()
    objective.loss(torch.tensor([0]), torch.tensor([0]), torch.tensor([5.0]))[0].backward()
    p, q = objective.p.detach().numpy(), objective.q.detach().numpy()
    error, weights = 5 - data.mean - p[0] @ q[0], references.dense(likes_graph(data, 1.0, 32))
    assert -objective.p.grad[0].numpy() == pytest.approx(error * q[0] - 0.2 * p[0], abs=1e-5)
    assert -objective.q.grad[0].numpy() == pytest.approx(
        error * p[0] - 0.2 * q[0] - 0.5 * weights[0] @ (q[0] - q), abs=1e-5
    )
    assert not objective.q.grad[1:].any()


PAPER = "model=immf model.biases=false"


@pytest.mark.parametrize(
    ("settings", "mae", "rmse"),
    [
        ("model=basicmf", 0.7305, 0.9353),
        ("model=biasmf", 0.7226, 0.9243),
        ("model=lbrmf", 0.7185, 0.9183),
        (f"{PAPER} model.theta=1e-4 model.lambda3=null", 0.7252, 0.9268),
        (f"{PAPER} model.theta=1e-2 model.lambda3=null", 0.7252, 0.9268),
        (f"{PAPER} model.theta=1e-4 model.lambda3=1e-4", 0.7252, 0.9268),
        (f"{PAPER} model.theta=1 model.lambda3=0.1", 0.7240, 0.9247),
        ("model=immf model.theta=1 model.lambda3=0.1", 0.7173, 0.9149),
        (f"{PAPER} model.theta=1e-2 model.lambda3=null model.lambda2=1e-4", 0.7292, 0.9333),
        (f"{PAPER} model.theta=1e-2 model.lambda3=null model.lambda2=1e-2", 0.7353, 0.9365),
        (f"{PAPER} model.theta=1e-2 model.lambda3=null model.lambda2=1e-1", 0.7600, 0.9646),
    ],
)
def test_a_separate_implementations_scores_on_the_official_folds(ml100k, settings, mae, rmse):
    protocol = [
        "split=kfold",
        "split.shuffle=false",
        "optimizer.epochs=40",
        "optimizer.patience=null",
        "search.repeats=5",
    ]
    scores = validated(f"data.path={ml100k}", *protocol, *settings.split()).scores
    assert scores == pytest.approx({"mae": mae, "rmse": rmse}, abs=0.003)


@pytest.mark.parametrize(
    ("base", "changes"),
    [
        (
            "model=immf",
            "model.k=7 model.lambda1=0.1 model.lambda2=0.01 model.lambda3=null model.lambda3=1 model.theta=5 "
            "model.neighbours=3 model.biases=false model.init_scale=0.3 model.graph=cosine optimizer.lr=0.01 "
            "optimizer.epochs=3 optimizer=adam seed=1 split.shuffle=false data.liked_above=4",
        ),
        (
            "model=immf optimizer=adam",
            "model.lambda1=0.1 model.lambda2=0.01 model.lambda3=null model.biases=false optimizer.batch_size=100 "
            "optimizer.weight_decay=0.01 optimizer=adamw optimizer=adagrad",
        ),
        (
            "model=fm",
            "model.embed_dim=3 model.attributes=true model.task=rating optimizer.weight_decay=0.01 optimizer=sgd",
        ),
    ],
)
def test_each_setting_changes_the_result(base, changes):
    usual = validated(*TINY, *base.split()).scores
    assert [change for change in changes.split() if validated(*TINY, *base.split(), change).scores == usual] == []
