"""What a gate sets a model against: a baseline, or another run's saved model. Both are scored on the same rows."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recsweep.config.best_yaml import is_split_by_time
from recsweep.config.gate import GateSetting
from recsweep.config.schema import Config, EvaluateConfig
from recsweep.data.dataset import Dataset
from recsweep.data.training_set import look_up_counts
from recsweep.errors import UserError
from recsweep.serving.saved_model import SavedModel
from recsweep.tasks.base import Task
from recsweep.tasks.list_evaluation import evaluate_lists
from recsweep.tasks.list_metrics import list_metrics
from recsweep.tasks.metrics import Evaluation, Metric
from recsweep.tasks.ranking import Ranking
from recsweep.util.arrays import Mask
from recsweep.workflows.steps.held_out import folds_of, has_pair, held_out_set, in_model_indices, is_not_new


class TooFewRows(UserError):
    """A gate cannot be judged."""


class Paired(NamedTuple):
    """The answers of the model and of its opponent, for the same users."""

    own: Evaluation
    other: Evaluation
    metric: Metric


class Opponent(ABC):
    def __init__(self, condition: GateSetting, settings: Config | EvaluateConfig, task: Task) -> None:
        self._condition = condition
        self._settings = settings
        self._task = task
        self._metric = task.metric(settings.search.metric)
        self._list_metric = self._metric if task.ranks else list_metrics(task.rules.cutoff)[0]

    def fresh(self, rows: Dataset, chosen: Mask) -> Mask:
        """Those of the `chosen` rows that it can be scored on. There must be some."""
        return chosen

    @abstractmethod
    def meet(self, model: SavedModel, rows: Dataset, fresh: Mask) -> Paired:
        """Score both on these rows, which neither trained on."""


class Baseline(Opponent):
    """It trains on the model's rows. A model that predicts meets the baselines of lists with its lists."""

    def meet(self, model: SavedModel, rows: Dataset, fresh: Mask) -> Paired:
        name = self._condition.target
        part = held_out_set(model, in_model_indices(rows, model)[fresh])
        folds = folds_of(model, self._settings.data)
        task = self._task if name in self._task.baseline_labels else Ranking(self._task.rules)
        other = task.evaluate(task.baselines(folds, self._metric)(folds.training(None))[name], part)
        if not task.ranks:
            return Paired(task.evaluate(model.scorer, part), other, self._metric)
        own = evaluate_lists(model.ranker or model.scorer, part, task.rules, model.floor(), None)
        return Paired(own, other, self._list_metric)


class Rival(Opponent):
    """Models of one task meet on its metric. Any two others meet on their lists."""

    def __init__(self, condition: GateSetting, settings: Config | EvaluateConfig, task: Task) -> None:
        super().__init__(condition, settings, task)
        assert condition.folder
        self.model = SavedModel.load(condition.folder)
        self._by_time = settings.by_time or is_split_by_time(condition.folder)

    def fresh(self, rows: Dataset, chosen: Mask) -> Mask:
        fresh = chosen & ~is_not_new(self.model, rows, self._task.rules.keeps_seen, self._by_time)
        if not fresh.any():
            raise TooFewRows(
                f"{self._condition} was trained on every test row of {rows.name}, or on later ones. "
                "Give rows that are newer than both models."
            )
        return fresh

    def meet(self, model: SavedModel, rows: Dataset, fresh: Mask) -> Paired:
        if model.ranks or model.task != self.model.task:
            own, other = self._lists(model, rows, fresh)
            return Paired(own, other, self._list_metric)
        own, other = (self._predictions(each, model, rows, fresh) for each in (model, self.model))
        return Paired(own, other, self._metric)

    def _predictions(self, model: SavedModel, judge: SavedModel, rows: Dataset, fresh: Mask) -> Evaluation:
        """A like is what it is to the `judge`. The users are numbered as in `rows`, so that resamples pair them."""
        part = held_out_set(model, in_model_indices(rows, model)[fresh])
        scale = part.scale._replace(liked_above=judge.training.scale.liked_above)
        return replace(self._task.evaluate(model.scorer, replace(part, scale=scale)), users=rows.ratings.users[fresh])

    def _lists(self, model: SavedModel, rows: Dataset, fresh: Mask) -> list[Evaluation]:
        """For the users that both know, numbered as in `rows`. What either has seen is seen for both."""
        models = (model, self.model)
        ratings = [in_model_indices(rows, each) for each in models]
        for each, own in zip(models, ratings, strict=True):
            fresh = fresh & (look_up_counts(own.users, each.training.counts.users) > 0)
            if not self._task.rules.keeps_seen:
                fresh &= ~has_pair(each, own)
        found: list[Evaluation] = []
        for each, own, other in zip(models, ratings, models[::-1], strict=True):
            part = replace(held_out_set(each, own[fresh], [other]), scale=model.training.scale)
            lists = evaluate_lists(each.ranker or each.scorer, part, self._task.rules, each.floor(), None)
            in_rows = np.zeros(len(each.users), np.int32)
            in_rows[own.users[fresh]] = rows.ratings.users[fresh]
            found.append(replace(lists, users=in_rows[lists.users]))
        return found
