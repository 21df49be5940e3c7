"""The interface of a task: its training goal, its metrics and its baselines."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import TrainingGoal
from recsweep.tasks.custom_metric import CustomMetric
from recsweep.tasks.list_metrics import ListOptions
from recsweep.tasks.metrics import Evaluation, Metric

if TYPE_CHECKING:
    from recsweep.data import Scale, TrainingSet
    from recsweep.scorers.base import Scorer
    from recsweep.splitting.folds import Folds
    from recsweep.splitting.held_out import HeldOutSet

Baselines = Callable[["TrainingSet"], dict[str, "Scorer"]]


class Task(ABC):
    """What a model is trained for, and how it is scored. The defaults suit a task that predicts ratings or clicks.

    Attributes:
        list_options: The options for scoring top-N lists. Every task has them, as every model's lists are scored.
        custom_metric: The user's metric, if `search.metric` names one.
    """

    data_kinds: ClassVar[tuple[str, ...]] = ("ratings", "clicks")  # the kinds of data that it can learn from
    weights: ClassVar[tuple[str, ...]] = ()  # the interaction weights that a sweep of this task may search
    for_ranking: ClassVar[bool] = False  # whether scores only order items, and are no ratings
    metric_hint: ClassVar[str] = "Top-N metrics are for a ranking model, such as model=ials"  # for an unknown metric

    def __init__(self, list_options: ListOptions, custom_metric: CustomMetric | None = None) -> None:
        self.list_options = list_options
        self.custom_metric = custom_metric

    @property
    @abstractmethod
    def standard_metrics(self) -> tuple[Metric, ...]:
        """The built-in metrics. A search can optimise any of them, and the first is the default."""

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The built-in metrics, followed by any custom metric."""
        return (*self.standard_metrics, self.custom_metric) if self.custom_metric else self.standard_metrics

    @property
    @abstractmethod
    def baseline_labels(self) -> Mapping[str, str]:
        """The label of each baseline, by the name that `must_beat` takes, weakest first."""

    @abstractmethod
    def goal(self, data: "TrainingSet") -> TrainingGoal:
        """Return the targets and the loss that a model should fit on this training set."""

    @abstractmethod
    def evaluate(self, scorer: "Scorer", held_out: "HeldOutSet") -> Evaluation:
        """Run the scorer on a held-out set, and return its answers with the truth and this task's `metrics`."""

    @abstractmethod
    def baselines(self, folds: "Folds", metric: Metric) -> Baselines:
        """Tune the baselines on the folds, and return a function that trains them on a training set."""

    def check(self, folds: "Folds", test: "HeldOutSet | None") -> None:  # noqa: B027 - most tasks take any ratings
        """Raise UserError for data on which this task cannot be learnt or scored."""

    def require_testable(self, test: "HeldOutSet") -> None:  # noqa: B027 - most tasks withhold no score
        """Raise UserError if the test's scores would be withheld, or have no value."""

    def divergence_probe(self, folds: "Folds") -> "HeldOutSet":
        """Return the rows on which a model that was refitted on all the folds must give finite scores."""
        return folds.test_set(folds.interactions)

    def is_on_plateau(self, evaluation: Evaluation, folds: "Folds", fold: int) -> bool:
        """Check whether a model with this evaluation on the fold has not yet learnt any personal preferences."""
        return False

    def noise(self, scores: Mapping[str, float], scale: "Scale") -> float:
        """Return the variance of a model's errors on the 1-5 scale, or 0 if its scores do not give it."""
        return 0.0

    def metric(self, key: str | None) -> Metric:
        """Return the metric that `search.metric` names, or the default metric for None."""
        return {metric.key: metric for metric in self.metrics}[key] if key else self.metrics[0]
