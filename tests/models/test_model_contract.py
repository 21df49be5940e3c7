"""What every model must do. The suite asks each what it can do, and names none."""

import threading
from itertools import islice
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from recsweep.config.compose import overridable_keys, train_config
from recsweep.config.groups import choices
from recsweep.config.tree import base_tree
from recsweep.evaluation.test_scores import validate_baselines
from recsweep.evaluation.training import validate
from recsweep.models.plugins import model_class
from recsweep.serving.recommender import Recommender
from recsweep.serving.saved_model import SavedModel
from recsweep.tasks import TASKS
from recsweep.util.ownership import OwnedFiles
from tests.helpers import as_model, predicted, run_on, setup, shop, walks

PLANTED = "data=synthetic data.ratings=16000 data.users=200 data.items=150 data.noise=0.3 split.folds=1"
CHOSEN_BY_TASTE = "data.ratings=29000 data.missing=[1,2,3] data.liked_above=3"
SPARSE = "data=synthetic data.ratings=1500 data.users=900 data.items=400 split.folds=1"


def tasks_of(model):
    return get_args(type(model).model_fields["task"].annotation) or TASKS


def cases():
    """Each model as it comes, and each thing that its class can do besides, once.

    Every other pair of model and optimizer only has another default rate, and is slow.
    """
    tried = set()
    for name in choices("model"):
        case = f"model={name}"
        if model_class(base_tree({"model": name})["model"]["_target_"]).needs_repeats:
            case += " data.seen=keep"
        config = train_config(case.split())
        settings = overridable_keys({"model": name})
        options = []
        if "model.attributes" in settings:
            options.append("model.attributes=true")
        if "model.task" in settings:
            options += [f"model.task={task}" for task in tasks_of(config.model) if task != config.model.task]
        optimizers = []
        if config.model.uses_optimizer:
            optimizers = [f"optimizer={other}" for other in choices("optimizer") if other != config.optimizer.name]
        yield case
        for option in options + optimizers:
            is_repeat = (type(config.model), option) in tried
            tried.add((type(config.model), option))
            yield pytest.param(f"{case} {option}", marks=[pytest.mark.slow] if is_repeat else [])
        for option in options:
            for optimizer in optimizers:
                yield pytest.param(f"{case} {option} {optimizer}", marks=pytest.mark.slow)


pytestmark = pytest.mark.parametrize("case", list(cases()))


def first_scorer(recipe, data, seed=0):
    """After two epochs, or as soon afterwards as the model can be scored."""
    epochs = recipe.model.fit(data, run_on(data, recipe.optimizer, seed, recipe.model.task))
    if recipe.optimizer:
        epochs = islice(epochs, 1, None)
    return next(epoch.scorer for epoch in epochs if epoch.scorer is not None)


def test_it_learns_planted_structure_with_its_defaults(case):
    config = train_config(case.split())
    ranks = config.task.for_ranking
    planted = f"{PLANTED} {CHOSEN_BY_TASTE}" if ranks else PLANTED
    if config.model.needs_repeats:
        shop().to_csv("orders.csv", index=False)
        planted = "data=file data.path=orders.csv split.folds=1"
    if config.model.uses_order:
        walks().to_csv("walks.csv", index=False)
        planted = "data=file data.path=walks.csv split=last"
    recipe, inputs = setup(*planted.split(), *case.split())
    metric = recipe.metric
    own = validate(inputs.folds, threading.Event(), recipe, 0).scores
    baselines = validate_baselines(inputs.folds, recipe.task, metric).baselines
    names = [name for name in recipe.task.baseline_labels if name != recipe.model.name]
    gains = [metric.sign * (baselines[name][metric.name] - own[metric.name]) for name in names]
    if recipe.model.is_personalised:
        assert gains[-1] > 0.05
    else:
        assert gains[0] > (-0.02 if ranks else 0.05), "without tastes, popularity is the best that a list can be"


def test_it_repeats_under_a_seed_and_follows_the_seed_if_it_says_so(case):
    recipe, inputs = setup(*SPARSE.split(), *case.split())
    histories = inputs.test.histories[np.arange(20)]

    def scores(seed):
        return first_scorer(recipe, inputs.folds.training(None), seed).scores(histories)

    first = scores(0)
    assert np.array_equal(first, scores(0))
    assert np.array_equal(first, scores(1)) != recipe.model.uses_seed


def test_it_copes_with_unseen_ids(case):
    recipe, inputs = setup(*SPARSE.split(), *case.split())
    data = inputs.folds.training(None)
    cold_user = np.argmin(data.counts.users)
    cold_item = np.argmin(data.counts.items)
    warm_item = np.argmax(data.counts.items)
    assert data.counts.users[cold_user] == data.counts.items[cold_item] == 0
    users = np.array([cold_user, 10**6, cold_user, -1], np.int32)
    items = np.array([warm_item, warm_item, cold_item, 10**6], np.int32)
    predictions = predicted(first_scorer(recipe, data), data.histories, users, items)
    assert np.isfinite(predictions).all()
    if not recipe.model.attributes:
        assert predictions[0] == predictions[1]
        assert predictions[2] == predictions[3]


def test_it_gives_the_same_lists_once_it_is_saved_and_loaded(case):
    recipe, inputs = setup(*SPARSE.split(), *case.split())
    data = inputs.folds.training(None)
    scorer = first_scorer(recipe, data)
    model = as_model(scorer, inputs, recipe.task.evaluate(scorer, inputs.test).scores())
    model.save(OwnedFiles(Path("run"), "sweep"))
    loaded = SavedModel.load(Path("run"))
    for asked in ({"user": model.users[0]}, {"ratings": {model.items[0]: 5}}):
        assert Recommender(loaded).recommend(**asked).equals(Recommender(model).recommend(**asked))
