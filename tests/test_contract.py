"""What every model must do, under every optimizer."""

import threading

import numpy as np
import pytest

from recsweep.config.groups import choices
from recsweep.evaluation.final import assess
from recsweep.evaluation.training import validate
from tests.helpers import fitted, setup

PAIRS = [
    *(
        f"model={model} optimizer={name}"
        for model in choices("model")
        if model != "bfm"
        for name in choices("optimizer")
    ),
    *(f"model=fm model.task=rating optimizer={name}" for name in choices("optimizer")),
    "model=fm model.attributes=true",
    "model=bfm model.samples=40",
    "model=bfm model.samples=40 model.attributes=true",
]
DATA = ["data=synthetic", "data.ratings=16000", "data.users=200", "data.items=150", "data.noise=0.3", "split.folds=1"]

pytestmark = pytest.mark.parametrize("pair", PAIRS)


def test_it_learns_planted_structure_with_its_defaults(pair):
    recipe, inputs = setup(*DATA, *pair.split())
    epochs = validate(inputs.folds, threading.Event(), recipe, 0).epoch
    found, metric = (
        assess(fitted(recipe, inputs, epochs), inputs.folds, None, inputs.test, recipe.metric),
        recipe.metric,
    )
    rival = "mean" if recipe.model.name == "lr" else "biases"  # only pairs of factors can find the planted tastes
    assert metric.sign * (found.baselines[rival][metric.name] - found.test[metric.name]) > 0.05


def test_it_repeats_under_a_seed_and_only_then(pair):
    def scores(seed):
        recipe, inputs = setup(
            "data=synthetic", "data.ratings=4000", "split.shuffle=false", f"seed={seed}", *pair.split()
        )
        return fitted(recipe, inputs, 2 if recipe.optimizer else 50).scores(np.arange(20))

    first = scores(0)
    assert np.array_equal(first, scores(0))
    assert not np.array_equal(first, scores(1))


def test_it_copes_with_unseen_ids(pair):
    recipe, inputs = setup("data=synthetic", "data.ratings=1500", "data.users=900", "data.items=400", *pair.split())
    factors, (users, items) = fitted(recipe, inputs, 2 if recipe.optimizer else 50), inputs.folds.training(None).counts
    cold_user, cold_item, warm_item = np.argmin(users), np.argmin(items), np.argmax(items)
    assert users[cold_user] == items[cold_item] == 0
    pairs = np.array([(cold_user, warm_item), (10**6, warm_item), (cold_user, cold_item), (-1, 10**6)], np.int32)
    predictions = factors.predict(*pairs.T.copy(), inputs.folds.scale)
    assert np.isfinite(predictions).all()
    if not recipe.model.attributes:
        assert predictions[0] == predictions[1]
        assert predictions[2] == predictions[3]
    if factors.bias_free:
        assert predictions == pytest.approx(inputs.folds.ratings.values.mean())
