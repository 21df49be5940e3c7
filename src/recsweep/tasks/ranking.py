"""Making top-n lists: of the items that a user goes on to like, or in a log to have."""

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

VALIDATION_USERS = 4000  # enough to tune on, however many there are


class Ranking(Task):
    """Top-N recommendation, from implicit feedback or from the positive ratings and clicks."""

    data_kinds: ClassVar[tuple[str, ...]] = ("ratings", "clicks", "log")
    weights: ClassVar[tuple[str, ...]] = WEIGHTS
    for_ranking: ClassVar[bool] = True
    metric_hint: ClassVar[str] = "search.cutoff gives the length of a list"

    @property
    def standard_metrics(self) -> tuple[Metric, ...]:
        return list_metrics(self.rules.cutoff)

    @property
    def baseline_labels(self) -> Mapping[str, str]:
        labels = {"popularity": "popularity"}
        return labels | {"history": "own history"} if self.rules.keeps_seen else labels

    def goal(self, data: "TrainingSet") -> TrainingGoal:
        return TrainingGoal(data.liked.astype(np.float32), "softmax", 0.0, self.rules.keeps_seen)

    def evaluate(self, scorer: "Scorer", part: "HeldOutSet") -> ListEvaluation:
        from recsweep.tasks.list_evaluation import evaluate_lists

        found = evaluate_lists(scorer, part, self.rules, 0, None if part.is_test else VALIDATION_USERS)
        return replace(found, metrics=self.metrics)

    def baselines(self, folds: "Folds", metric: Metric) -> Baselines:
        return self._fit_baselines

    def check(self, folds: "Folds", test: "HeldOutSet | None") -> None:
        for fold in range(folds.count):
            if not self.validation_users(folds, fold):
                wanted = "an item" if folds.scale.is_implicit else f"a rating above {folds.scale.liked_above:g}"
                remedy = "" if self.rules.keeps_seen else " If items can be had again, add data.seen=keep."
                raise UserError(
                    f"No list can be scored in fold {fold}: no user has both a history, and {wanted} to find in its "
                    f"validation rows. Give more rows for each user, or change the split.{remedy}"
                )

    def divergence_probe(self, folds: "Folds") -> "HeldOutSet":
        """Return the first validation set, as the training rows themselves may not be listed."""
        return folds.validation(0)

    def require_testable(self, test: "HeldOutSet") -> None:
        from recsweep.tasks.list_evaluation import relevant_items

        users = len(relevant_items(test, self.rules.keeps_seen, None).histories)
        if users < MIN_USERS:
            raise UserError(
                f"The test rows have {plural(users, 'user')} with both a history and something to find, and comparing "
                f"lists takes {MIN_USERS}. Give more rows to test on."
            )

    def validation_users(self, folds: "Folds", fold: int) -> int:
        from recsweep.tasks.list_evaluation import relevant_items

        return len(relevant_items(folds.validation(fold), self.rules.keeps_seen, VALIDATION_USERS).histories)

    def _fit_baselines(self, data: "TrainingSet") -> dict[str, "Scorer"]:
        from recsweep.tasks.list_evaluation import history_baseline, popularity_baseline

        baselines = {"popularity": popularity_baseline, "history": history_baseline}
        return {name: baselines[name](data) for name in self.baseline_labels}


def separate_list_task(task: Task) -> Ranking | None:
    """Return the task that scores the lists of a rating or click model. A ranking task scores its own, and has none."""
    return None if isinstance(task, Ranking) else Ranking(task.rules)
