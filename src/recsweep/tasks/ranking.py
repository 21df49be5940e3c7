"""The ranking task: top-N lists of the items that a user will like or, in implicit feedback, will interact with."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from recsweep.errors import UserError
from recsweep.models.base import TrainingGoal
from recsweep.models.weighted import WEIGHTS
from recsweep.tasks.base import Baselines, Task
from recsweep.tasks.list_metrics import MIN_USERS, ListEvaluation, list_metrics
from recsweep.tasks.metrics import Metric
from recsweep.util.text import plural

if TYPE_CHECKING:
    from recsweep.data import TrainingSet
    from recsweep.scorers.base import Scorer
    from recsweep.splitting.folds import Folds
    from recsweep.splitting.held_out import HeldOutSet

VALIDATION_USERS = 4000  # a sample of this size is enough for tuning, however large the data


class Ranking(Task):
    """Top-N recommendation, from implicit feedback or from the positive ratings and clicks."""

    data_kinds: ClassVar[tuple[str, ...]] = ("ratings", "clicks", "log")
    weights: ClassVar[tuple[str, ...]] = WEIGHTS
    for_ranking: ClassVar[bool] = True
    metric_hint: ClassVar[str] = "search.cutoff gives the length of a list"

    @property
    def standard_metrics(self) -> tuple[Metric, ...]:
        """The list metrics at `search.cutoff`."""
        return list_metrics(self.list_options.cutoff)

    @property
    def baseline_labels(self) -> Mapping[str, str]:
        """Popularity, what is trending under a cut in time, and the user's history if lists may hold its items."""
        options = self.list_options
        applies = {"popularity": True, "trending": options.trending_half_lives, "history": options.lists_history}
        return {name: name for name in applies if applies[name]}

    def goal(self, data: "TrainingSet") -> TrainingGoal:
        """Ask for the softmax loss on the positive interactions. A model with its own loss ignores it."""
        return TrainingGoal(data.liked.astype(np.float32), "softmax", 0.0, self.list_options.keeps_seen)

    def evaluate(self, scorer: "Scorer", held_out: "HeldOutSet") -> ListEvaluation:
        """Score the lists of all the test users, or of up to `VALIDATION_USERS` validation users."""
        from recsweep.tasks.list_evaluation import evaluate_lists

        evaluation = evaluate_lists(scorer, held_out, self.list_options, min_ratings=0, max_users=_max_users(held_out))
        return replace(evaluation, metrics=self.metrics)

    def baselines(self, folds: "Folds", metric: Metric) -> Baselines:
        """Tune the half-life of `trending`, and return the function that trains the baselines."""
        from recsweep.tasks.list_baselines import history_baseline, popularity_baseline, trending_baseline

        trending = partial(trending_baseline, half_life=self.trending_half_life(folds, metric))
        fits: dict[str, Callable[[TrainingSet], Scorer]] = {
            "popularity": popularity_baseline,
            "trending": trending,
            "history": history_baseline,
        }
        return lambda data: {name: fits[name](data) for name in self.baseline_labels}

    def trending_half_life(self, folds: "Folds", metric: Metric) -> float | None:
        """Choose the half-life with the best validation score, by nDCG if `metric` is not one for lists.

        Return None if there is no `trending` baseline.
        """
        from recsweep.tasks.list_baselines import trending_baseline

        half_lives = self.list_options.trending_half_lives
        scored = [fold for fold in range(folds.count) if half_lives[1:] and self.validation_users(folds, fold)]
        metric = metric if metric.name in [own.name for own in self.metrics] else self.metrics[0]

        def loss(half_life: float) -> float:
            scorers = {fold: trending_baseline(folds.training(fold), half_life) for fold in scored}
            return sum(metric.sign * metric(self.evaluate(scorers[fold], folds.validation(fold))) for fold in scored)

        return folds.memo(
            ("half-life", self.list_options, metric.name), lambda: min(half_lives, key=loss, default=None)
        )

    def check(self, folds: "Folds", test: "HeldOutSet | None") -> None:
        """Require a user whose list can be scored in every fold, and in the test set."""
        parts = {f"the validation set of fold {fold}": folds.validation(fold) for fold in range(folds.count)}
        for name, held_out in (parts | ({"the test set": test} if test else {})).items():
            if not _scored_users(held_out, self.list_options.keeps_seen):
                needed = "a relevant item" if folds.scale.is_implicit else f"a rating above {folds.scale.liked_above:g}"
                raise UserError(
                    f"No list can be scored: no user has both a history and {needed} in {name}. "
                    f"{_remedy_for_no_users(held_out)}"
                )

    def divergence_probe(self, folds: "Folds") -> "HeldOutSet":
        """Return the first validation set, as the training rows themselves may not be listed."""
        return folds.validation(0)

    def require_testable(self, test: "HeldOutSet") -> None:
        """Require `MIN_USERS` test users whose lists can be scored."""
        users = _scored_users(test, self.list_options.keeps_seen)
        if users < MIN_USERS:
            raise UserError(
                f"The test rows have {plural(users, 'user')} with both a history and a relevant item, but comparing "
                f"lists needs {MIN_USERS}. Give more rows to test on."
            )

    def validation_users(self, folds: "Folds", fold: int) -> int:
        """Count the users whose lists are scored in a fold's validation."""
        return _scored_users(folds.validation(fold), self.list_options.keeps_seen)


def _max_users(held_out: "HeldOutSet") -> int | None:
    return None if held_out.is_test else VALIDATION_USERS


def _scored_users(held_out: "HeldOutSet", keeps_seen: bool) -> int:
    """Count the users whose lists `Ranking.evaluate` scores."""
    from recsweep.tasks.list_evaluation import relevant_items

    return len(relevant_items(held_out, keeps_seen, _max_users(held_out)).users)


def _remedy_for_no_users(held_out: "HeldOutSet") -> str:
    if _scored_users(held_out, keeps_seen=True):
        return "Its users only return to items that they have had before. To score those, add data.seen=keep."
    return (
        "Give more rows for each user, or change the split. For sessions with times, split=temporal "
        "split.target=last predicts the end of each from its start, with data.ties=order if its times are equal."
    )


def separate_list_task(task: Task) -> Ranking | None:
    """Return the task that scores the lists of a rating or click model, or None if `task` already scores lists."""
    return None if isinstance(task, Ranking) else Ranking(task.list_options)


def list_task(task: Task) -> Ranking:
    """Return the task that scores the lists of a model of any task."""
    return task if isinstance(task, Ranking) else Ranking(task.list_options)
