"""Scoring a model and a reference model on the same rows. The reference is a baseline or another saved model."""

from dataclasses import dataclass, replace

import numpy as np

from recsweep.data import Dataset, Scale
from recsweep.ingest.settings import DataSettings
from recsweep.serving.saved_model import SavedModel
from recsweep.tasks import Evaluation, Metric, Ranking, Task, separate_list_task
from recsweep.tasks.list_evaluation import evaluate_lists
from recsweep.util.arrays import Mask
from recsweep.workflows.steps.held_out import (
    TestRows,
    folds_of,
    has_pair,
    held_out_set,
    in_model_indices,
    relevance_scale,
)


@dataclass(frozen=True)
class ModelComparison:
    """How a command compares models: its task, its metric and its data settings."""

    task: Task
    metric: Metric
    settings: DataSettings

    def baseline(self, name: str, model: SavedModel) -> SavedModel:
        """Train the named baseline on the model's own training data."""
        options = self.task.list_options._replace(trending_half_lives=model.trending_half_lives)
        is_of_task = name in self.task.baseline_labels and separate_list_task(self.task) is not None
        task = self.task if is_of_task else Ranking(options)
        folds = folds_of(model, self.settings)
        scorer = task.baselines(folds, self.metric)(folds.training(None))[name]
        training = replace(model.training, for_ranking=task.for_ranking)
        return replace(
            model, scorer=scorer, ranker=None, training=training, task=model.task if is_of_task else "ranking"
        )

    def score(
        self, model: SavedModel, reference: SavedModel, data: Dataset, rows: TestRows, reference_history: Mask
    ) -> tuple[Evaluation, Evaluation, Metric]:
        """Score both models on these rows of `data`. `reference_history` has the history rows new to the reference.

        Return the model's evaluation, the reference's evaluation, and the metric to compare them by. Two models of one
        task are compared by that task's metric, and any other two by the nDCG of their top-N lists. Users are numbered
        as in `data`, so that the bootstrap samples are paired.
        """
        scale = relevance_scale(model, self.settings)
        list_task = separate_list_task(self.task)
        if list_task and model.task == reference.task:
            first = self._predictions(model, data, rows, scale)
            second = self._predictions(reference, data, TestRows(rows.scored, reference_history), scale)
            return first, second, self.metric
        scored = rows.scored
        if not self.task.list_options.keeps_seen:
            for each in (model, reference):
                scored = scored & ~has_pair(each, in_model_indices(data, each))
        first = self._lists(model, reference, data, TestRows(scored, rows.history), scale)
        second = self._lists(reference, model, data, TestRows(scored, reference_history), scale)
        metric = list_task.metrics[0] if list_task else self.metric
        return first[np.isin(first.users, second.users)], second[np.isin(second.users, first.users)], metric

    def _predictions(self, model: SavedModel, data: Dataset, rows: TestRows, scale: Scale) -> Evaluation:
        """Evaluate the model's predictions on its own scale. `scale` only says which ratings are positive."""
        model_scale = model.training.scale._replace(liked_above=scale.liked_above)
        test = held_out_set(model, data, rows, model_scale)
        return replace(self.task.evaluate(model.scorer, test), users=data.interactions.users[rows.scored])

    def _lists(self, model: SavedModel, other: SavedModel, data: Dataset, rows: TestRows, scale: Scale) -> Evaluation:
        """Evaluate the model's top-N lists, without the items that a user has seen in either model's training data."""
        test = held_out_set(model, data, rows, scale, other)
        lists = evaluate_lists(model.ranker or model.scorer, test, self.task.list_options, model.min_ratings(), None)
        user_in_data = np.zeros(test.interactions.users.max(initial=0) + 1, np.int32)
        user_in_data[test.interactions.users] = data.interactions.users[rows.scored]
        return replace(lists, users=user_in_data[lists.users])[test.histories.sequences.lengths[lists.users] > 0]
