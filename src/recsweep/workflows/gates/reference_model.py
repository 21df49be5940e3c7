"""Scoring a model and a reference model on the same rows. The reference is a baseline or another saved model."""

from dataclasses import dataclass, replace

import numpy as np

from recsweep.data import Dataset, Scale
from recsweep.data.counts import look_up_counts
from recsweep.ingest.settings import DataSettings
from recsweep.serving.saved_model import SavedModel
from recsweep.tasks import Evaluation, Metric, Ranking, Task, separate_list_task
from recsweep.tasks.list_evaluation import evaluate_lists
from recsweep.util.arrays import Mask
from recsweep.workflows.steps.held_out import folds_of, has_pair, held_out_set, in_model_indices, relevance_scale


@dataclass(frozen=True)
class ModelComparison:
    """How a command compares models: its task, its metric and its data settings."""

    task: Task
    metric: Metric
    settings: DataSettings

    def baseline(self, name: str, model: SavedModel) -> SavedModel:
        """Train the named baseline on the model's own training data."""
        folds = folds_of(model, self.settings)
        is_of_task = name in self.task.baseline_labels
        task = self.task if is_of_task else Ranking(self.task.list_options)
        scorer = task.baselines(folds, self.metric)(folds.training(None))[name]
        training = replace(model.training, for_ranking=task.for_ranking)
        return replace(
            model, scorer=scorer, ranker=None, training=training, task=model.task if is_of_task else "ranking"
        )

    def score(
        self, model: SavedModel, reference: SavedModel, data: Dataset, rows: Mask
    ) -> tuple[Evaluation, Evaluation, Metric]:
        """Score both models on these rows of `data`, which neither trained on.

        Return the model's evaluation, the reference's evaluation, and the metric to compare them by. Two models of one
        task are compared by that task's metric, and any other two by the nDCG of their top-N lists. Users are numbered
        as in `data`, so that the bootstrap samples are paired.
        """
        scale = relevance_scale(model, self.settings)
        list_task = separate_list_task(self.task)
        if list_task and model.task == reference.task:
            first, second = (self._predictions(each, data, rows, scale) for each in (model, reference))
            return first, second, self.metric
        rows = rows & self._can_be_listed(model, data) & self._can_be_listed(reference, data)
        first, second = (self._lists(*pair, data, rows, scale) for pair in ((model, reference), (reference, model)))
        return first, second, list_task.metrics[0] if list_task else self.metric

    def _predictions(self, model: SavedModel, data: Dataset, rows: Mask, scale: Scale) -> Evaluation:
        """Evaluate the model's predictions on its own scale. `scale` only says which ratings are positive."""
        model_scale = model.training.scale._replace(liked_above=scale.liked_above)
        test = held_out_set(model, in_model_indices(data, model)[rows], model_scale)
        return replace(self.task.evaluate(model.scorer, test), users=data.interactions.users[rows])

    def _can_be_listed(self, model: SavedModel, data: Dataset) -> Mask:
        """Mark the rows whose user the model was trained on, and whose item it may recommend to that user."""
        rows = in_model_indices(data, model)
        is_trained = look_up_counts(rows.users, model.training.counts.users) > 0
        return is_trained if self.task.list_options.keeps_seen else is_trained & ~has_pair(model, rows)

    def _lists(self, model: SavedModel, other: SavedModel, data: Dataset, rows: Mask, scale: Scale) -> Evaluation:
        """Evaluate the model's top-N lists, without the items that a user has seen in either model's training data."""
        indexed = in_model_indices(data, model)[rows]
        test = held_out_set(model, indexed, scale, other)
        lists = evaluate_lists(model.ranker or model.scorer, test, self.task.list_options, model.min_ratings(), None)
        user_in_data = np.zeros(len(model.users), np.int32)
        user_in_data[indexed.users] = data.interactions.users[rows]
        return replace(lists, users=user_in_data[lists.users])
