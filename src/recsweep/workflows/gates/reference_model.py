"""Scoring a model beside a reference model, on the same rows. The reference is a baseline or another saved model."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from recsweep.data import Dataset, Scale
from recsweep.data.counts import look_up_counts
from recsweep.ingest.settings import DataSettings
from recsweep.serving.saved_model import SavedModel
from recsweep.tasks import Evaluation, Metric, Ranking, Task, separate_list_task
from recsweep.tasks.list_evaluation import evaluate_lists
from recsweep.util.arrays import Mask
from recsweep.workflows.steps.held_out import folds_of, has_pair, held_out_set, in_model_indices, relevance_scale


class PairedScores(NamedTuple):
    """The evaluations of a model and of its reference, for the same users, and the metric to compare them by."""

    own: Evaluation
    reference: Evaluation
    metric: Metric


@dataclass(frozen=True)
class ModelComparison:
    """How a command compares models: its task, its metric and its data settings."""

    task: Task
    metric: Metric
    settings: DataSettings

    def baseline(self, name: str, model: SavedModel) -> SavedModel:
        """Train the named baseline on the model's own training data."""
        folds = folds_of(model, self.settings)
        is_own = name in self.task.baseline_labels
        task = self.task if is_own else Ranking(self.task.rules)
        scorer = task.baselines(folds, self.metric)(folds.training(None))[name]
        training = replace(model.training, for_ranking=task.for_ranking)
        return replace(model, scorer=scorer, ranker=None, training=training, task=model.task if is_own else "ranking")

    def score(self, model: SavedModel, reference: SavedModel, data: Dataset, rows: Mask) -> PairedScores:
        """Score both models on these rows of `data`, which neither trained on.

        Two models of one task are compared by its metric, and any other two by the nDCG of their lists. Users are
        numbered as in `data`, so that bootstrap samples pair them.
        """
        scale = relevance_scale(model, self.settings)
        list_task = separate_list_task(self.task)
        if list_task and model.task == reference.task:
            own, other = (self._predictions(each, data, rows, scale) for each in (model, reference))
            return PairedScores(own, other, self.metric)
        rows = rows & self._can_be_listed(model, data) & self._can_be_listed(reference, data)
        own, other = (self._lists(*pair, data, rows, scale) for pair in ((model, reference), (reference, model)))
        return PairedScores(own, other, list_task.metrics[0] if list_task else self.metric)

    def _predictions(self, model: SavedModel, data: Dataset, rows: Mask, scale: Scale) -> Evaluation:
        """The model predicts on its own scale, and `scale` says which ratings are positive."""
        own_scale = model.training.scale._replace(liked_above=scale.liked_above)
        test = held_out_set(model, in_model_indices(data, model)[rows], own_scale)
        return replace(self.task.evaluate(model.scorer, test), users=data.interactions.users[rows])

    def _can_be_listed(self, model: SavedModel, data: Dataset) -> Mask:
        """Mark the rows whose user the model was trained on, and whose item its list may hold."""
        own = in_model_indices(data, model)
        is_trained = look_up_counts(own.users, model.training.counts.users) > 0
        return is_trained if self.task.rules.keeps_seen else is_trained & ~has_pair(model, own)

    def _lists(self, model: SavedModel, other: SavedModel, data: Dataset, rows: Mask, scale: Scale) -> Evaluation:
        """An item that a user saw in either model's data is left out of both lists."""
        own = in_model_indices(data, model)[rows]
        test = held_out_set(model, own, scale, other)
        lists = evaluate_lists(model.ranker or model.scorer, test, self.task.rules, model.min_ratings(), None)
        user_in_data = np.zeros(len(model.users), np.int32)
        user_in_data[own.users] = data.interactions.users[rows]
        return replace(lists, users=user_in_data[lists.users])
