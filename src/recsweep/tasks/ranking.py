"""The ranking task: top-N lists of the items that a user will like or, in implicit feedback, will interact with."""

from collections.abc import Mapping
from dataclasses import replace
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
        """Popularity, and the user's own history if lists may repeat seen items."""
        labels = {"popularity": "popularity"}
        return labels | {"history": "own history"} if self.list_options.keeps_seen else labels

    def goal(self, data: "TrainingSet") -> TrainingGoal:
        """Ask for the softmax loss on the positive interactions. A model with its own loss ignores it."""
        return TrainingGoal(data.liked.astype(np.float32), "softmax", 0.0, self.list_options.keeps_seen)

    def evaluate(self, scorer: "Scorer", held_out: "HeldOutSet") -> ListEvaluation:
        """Score the lists of all the test users, or of up to `VALIDATION_USERS` validation users."""
        from recsweep.tasks.list_evaluation import evaluate_lists

        max_users = None if held_out.is_test else VALIDATION_USERS
        evaluation = evaluate_lists(scorer, held_out, self.list_options, min_ratings=0, max_users=max_users)
        return replace(evaluation, metrics=self.metrics)

    def baselines(self, folds: "Folds", metric: Metric) -> Baselines:
        """Return the function that trains the baselines, which need no tuning."""
        return self._fit_baselines

    def check(self, folds: "Folds", test: "HeldOutSet | None") -> None:
        """Require a user whose list can be scored in every fold."""
        for fold in range(folds.count):
            if not self.validation_users(folds, fold):
                needed = "a relevant item" if folds.scale.is_implicit else f"a rating above {folds.scale.liked_above:g}"
                remedy = (
                    "" if self.list_options.keeps_seen else " If users return to the same items, add data.seen=keep."
                )
                raise UserError(
                    f"No list can be scored in fold {fold}: no user has both a training history and {needed} in the "
                    f"validation set. Give more rows for each user, or change the split.{remedy}"
                )

    def divergence_probe(self, folds: "Folds") -> "HeldOutSet":
        """Return the first validation set, as the training rows themselves may not be listed."""
        return folds.validation(0)

    def require_testable(self, test: "HeldOutSet") -> None:
        """Require `MIN_USERS` test users whose lists can be scored."""
        from recsweep.tasks.list_evaluation import relevant_items

        users = len(relevant_items(test, self.list_options.keeps_seen, None).histories)
        if users < MIN_USERS:
            raise UserError(
                f"The test rows have {plural(users, 'user')} with both a history and a relevant item, but comparing "
                f"lists needs {MIN_USERS}. Give more rows to test on."
            )

    def validation_users(self, folds: "Folds", fold: int) -> int:
        """Count the users whose lists are scored in a fold's validation."""
        from recsweep.tasks.list_evaluation import relevant_items

        return len(relevant_items(folds.validation(fold), self.list_options.keeps_seen, VALIDATION_USERS).histories)

    def _fit_baselines(self, data: "TrainingSet") -> dict[str, "Scorer"]:
        from recsweep.tasks.list_evaluation import history_baseline, popularity_baseline

        baselines = {"popularity": popularity_baseline, "history": history_baseline}
        return {name: baselines[name](data) for name in self.baseline_labels}


def separate_list_task(task: Task) -> Ranking | None:
    """Return the task that scores the lists of a rating or click model, or None if `task` already scores lists."""
    return None if isinstance(task, Ranking) else Ranking(task.list_options)
