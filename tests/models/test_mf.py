from functools import cache
from itertools import islice
from threading import Event

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from recsweep.config.compose import train_config
from recsweep.config.plan import Plan
from recsweep.evaluation.results import average
from recsweep.evaluation.training import validate
from recsweep.models.base import Optimizer
from recsweep.models.mf.graph import likes_graph
from recsweep.models.mf.objective import FactorisationObjective
from recsweep.models.mf.state import GraphRegulariser, initial_factors
from recsweep.models.torch_trainer import Batch
from tests import references
from tests.helpers import TINY, random_matrix, run_on, setup, training_set, validated

IMMF = train_config(["model=immf"]).model


def both(model, data, lr, epochs):
    """The kernel's P, Q and biases, and the literal rules'."""
    *_, last = islice(model.fit(data, run_on(data, Optimizer(name="sgd", lr=lr), seed=1)), epochs)
    weights = references.dense(likes_graph(data, model.theta, model.neighbours)) * (model.graph != "none")
    factors = last.scorer
    fast = factors.p[:, : model.k], factors.q[:, : model.k], factors.user_bias, factors.item_bias
    return fast, references.sgd(model, data, initial_factors(model, data, 1), weights, lr, epochs)[:4]


@given(st.integers(0, 1000), st.sampled_from([1, 5, 16, 17, 40, 128, 129]), st.booleans())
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
    q, pull, graph = (
        initial_factors(model, data, 0).q,
        GraphRegulariser(model, model.item_graph(data), data, lr),
        likes_graph(data, model.theta, 6),
    )
    pull.refresh(q)
    pull.refresh(q)
    expected = graph.weights.astype(float)
    for i in data.ratings.items:
        squares = ((q[i] - q[graph.neighbours[i]]) ** 2).sum(1)
        expected[i] = np.maximum(expected[i] + lr * (-3.0 * squares - lambda3 * (expected[i] - graph.weights[i])), 0)
    assert pull.links.weights[:, :6] == pytest.approx(expected, abs=1e-4)
    assert (expected[graph.weights > 0] == 0).any(), "the clamp was not exercised"


def test_the_torch_loss_has_the_kernels_rule_as_its_gradient():
    model, data = IMMF.model_copy(update={"k": 3, "lambda1": 0.2, "lambda2": 0.5}), training_set(random_matrix(1))
    objective = FactorisationObjective(
        model, model.item_graph(data), data, run_on(data, Optimizer(name="adam", lr=0.01))
    )
    objective.start_epoch()
    objective.loss(Batch(torch.tensor([0]), torch.tensor([0]), torch.empty(1, 0), torch.tensor([5.0])))[0].backward()
    p, q = objective.p.detach().numpy(), objective.q.detach().numpy()
    error, weights = 5 - data.mean - p[0] @ q[0], references.dense(likes_graph(data, 1.0, 32))
    assert -objective.p.grad[0].numpy() == pytest.approx(error * q[0] - 0.2 * p[0], abs=1e-5)
    assert -objective.q.grad[0].numpy() == pytest.approx(
        error * p[0] - 0.2 * q[0] - 0.5 * weights[0] @ (q[0] - q), abs=1e-5
    )
    assert not objective.q.grad[1:].any()


@pytest.mark.parametrize("change", [{"theta": 0.0}, {"theta": 20.0}, {"lambda3": 0.0}, {"lambda3": 20.0}], ids=str)
def test_a_setting_moves_the_kernels_factors_as_it_moves_the_literal_rules(change):
    model = IMMF.model_copy(update={"k": 4, "neighbours": 3, "lambda2": 0.3, "lambda3": 2.0, "init_scale": 1.0})
    data = training_set(random_matrix(3))
    fast, literal = both(model, data, 0.001, 100)
    changed_fast, changed_literal = both(model.model_copy(update=change), data, 0.001, 100)
    effect = changed_literal[1] - literal[1]
    assert np.abs(changed_fast[1] - fast[1] - effect).max() < 0.1 * np.abs(effect).max()


PROTOCOL = "split=kfold split.shuffle=false optimizer.epochs=40 optimizer.patience=null"
PAPER = "model=immf model.biases=false"
IMMF2 = f"{PAPER} model.theta=1e-2 model.lambda3=null"
REFERENCES = {  # a separate implementation's MAE and RMSE on the official folds, as means of five seeds
    IMMF2: (0.7252, 0.9268),
    "model=basicmf": (0.7305, 0.9353),
    "model=biasmf": (0.7226, 0.9243),
    "model=lbrmf": (0.7185, 0.9183),
    f"{PAPER} model.theta=1e-4 model.lambda3=null": (0.7252, 0.9268),
    f"{PAPER} model.theta=1e-4 model.lambda3=1e-4": (0.7252, 0.9268),
    f"{PAPER} model.theta=1 model.lambda3=0.1": (0.7240, 0.9247),
    "model=immf model.theta=1 model.lambda3=0.1": (0.7173, 0.9149),
    f"{IMMF2} model.lambda2=1e-4": (0.7292, 0.9333),
    f"{IMMF2} model.lambda2=1e-2": (0.7353, 0.9365),
    f"{IMMF2} model.lambda2=1e-1": (0.7600, 0.9646),
}


@pytest.fixture(scope="module")
def official(ml100k):
    """MAE and RMSE on the official folds under one seed, so that two settings share their start values."""
    folds = setup(f"data.path={ml100k}", *PROTOCOL.split())[1].folds

    @cache
    def scores(settings):
        recipe = Plan(train_config(f"{PROTOCOL} {settings}".split()), len(folds.interactions)).recipe({})
        found = average([validate(folds, Event(), recipe, fold) for fold in range(folds.count)]).scores
        return np.array([found["mae"], found["rmse"]])

    return scores


@pytest.mark.parametrize("settings", REFERENCES)
def test_a_separate_implementations_scores(official, settings):
    assert official(settings) == pytest.approx(REFERENCES[settings], abs=0.003)


@pytest.mark.parametrize("settings", [settings for settings in REFERENCES if settings.startswith(PAPER)][1:])
def test_its_differences_between_settings(official, settings):
    """The seed's share cancels here, so even θ's effect of 0.001 shows."""
    expected = np.subtract(REFERENCES[settings], REFERENCES[IMMF2])
    assert official(settings) - official(IMMF2) == pytest.approx(expected, abs=0.0004, rel=0.25)


def test_lambda3_holds_the_weights_of_a_graph_that_is_too_strong(official):
    """It does nothing at the paper's λ2. At a hundred times that, the weights erode and the error falls."""
    strong = f"{IMMF2} model.lambda2=1e-1"
    free, held, fixed = (official(f"{strong} model.lambda3={lambda3}")[0] for lambda3 in ("1e-4", "10", "null"))
    assert free + 0.003 < held < fixed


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
