"""Another run's saved model, which `must_beat` names: both are scored on the rows that neither trained on."""

from dataclasses import replace
from pathlib import Path

from recsweep.arrays import Mask
from recsweep.data.folds import count_of
from recsweep.data.ratings import Dataset
from recsweep.errors import UserError
from recsweep.labels import counted
from recsweep.progress import note, step
from recsweep.serving.saved import SavedModel
from recsweep.tasks.base import Task
from recsweep.tasks.list_metrics import FEWEST_USERS, list_metrics
from recsweep.tasks.lists import evaluate_lists
from recsweep.tasks.metrics import Evaluation, Metric
from recsweep.workflows.unseen import has_pair, part_for, renumbered, trained_on

_NEWER_ROWS = "Give rows that are newer than both models."


class Rival:
    """Models of one task meet on its metric. Any two others meet on their lists."""

    def __init__(self, folder: Path, task: Task, metric: Metric) -> None:
        self._name = f"must_beat={folder}"
        self._model = SavedModel.load(folder)
        self._task = task
        self._metric = metric

    def fresh(self, rows: Dataset, chosen: Mask) -> Mask:
        """Those of the `chosen` rows that it did not train on. There must be some."""
        fresh = chosen & ~trained_on(self._model, rows, self._task.rules.keeps_seen)
        if not fresh.any():
            raise UserError(f"{self._name} was trained on every test row of {rows.name}. {_NEWER_ROWS}")
        return fresh

    def require_behind(self, model: SavedModel, rows: Dataset, chosen: Mask) -> None:
        """`chosen` marks rows that `model` did not train on."""
        fresh = self.fresh(rows, chosen)
        metric = self._metric
        with step(f"Scoring {self._name}"):
            if not model.ranks and model.task == self._model.task:
                own, other = (self._predictions(each, model, rows, fresh) for each in (model, self._model))
                basis = counted(len(own), "row")
            else:
                own, other = self._lists(model, rows, fresh)
                metric = metric if model.ranks else list_metrics(self._task.rules.cutoff)[0]
                basis = f"{counted(len(own), 'user')}' rows"
        verdict = (
            f"On {basis} that neither trained on, the model's {metric.label} is {metric(own):.4f}, "
            f"and {self._name} has {metric(other):.4f}."
        )
        if not metric.sign * metric(own) < metric.sign * metric(other):
            raise UserError(f"{verdict} Keep that one, or drop the check with must_beat=null.")
        note(verdict)

    def _predictions(self, model: SavedModel, judge: SavedModel, rows: Dataset, fresh: Mask) -> Evaluation:
        """A like is what it is to the `judge`."""
        part = part_for(model, renumbered(rows, model)[fresh])
        scale = part.scale._replace(liked_above=judge.training.scale.liked_above)
        return self._task.evaluate(model.scorer, replace(part, scale=scale))

    def _lists(self, model: SavedModel, rows: Dataset, fresh: Mask) -> tuple[Evaluation, Evaluation]:
        """For the users that both know. What either has seen is seen for both."""
        models = (model, self._model)
        ratings = [renumbered(rows, each) for each in models]
        for each, own in zip(models, ratings, strict=True):
            fresh = fresh & (count_of(own.users, each.training.counts.users) > 0)
            if not self._task.rules.keeps_seen:
                fresh &= ~has_pair(each, own)
        found = []
        for each, own, other in zip(models, ratings, models[::-1], strict=True):
            part = replace(part_for(each, own[fresh], [other]), scale=model.training.scale)
            found.append(evaluate_lists(each.ranker or each.scorer, part, self._task.rules, each.floor(), None))
        if not found[0].is_enough:
            raise UserError(
                f"{self._name} cannot be judged: the rows that neither trained on have something to find for "
                f"{counted(len(found[0]), 'user')} whom both know, and it takes {FEWEST_USERS}. {_NEWER_ROWS}"
            )
        return found[0], found[1]
