"""What a task decides."""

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
    """What a model is trained for, and how it is scored. The defaults suit a task that predicts ratings or clicks."""

    data_kinds: ClassVar[tuple[str, ...]] = ("ratings", "clicks")  # the kinds of data that it can learn from
    weights: ClassVar[tuple[str, ...]] = ()  # the settings that weigh interactions, which its sweeps may search
    for_ranking: ClassVar[bool] = False  # whether scores only order items, so that folds must keep the order of rows
    metric_hint: ClassVar[str] = "To tune lists, use model=ials"  # for a `search.metric` that it does not have

    def __init__(self, rules: ListOptions, custom_metric: CustomMetric | None = None) -> None:
        """Lists are scored under every task."""
        self.rules = rules
        self.custom_metric = custom_metric

    @property
    @abstractmethod
    def standard_metrics(self) -> tuple[Metric, ...]:
        """A search can use any, and takes the first unless told otherwise."""

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (*self.standard_metrics, self.custom_metric) if self.custom_metric else self.standard_metrics

    @property
    @abstractmethod
    def baseline_labels(self) -> Mapping[str, str]:
        """By the name that `must_beat` takes, weakest first."""

    @abstractmethod
    def goal(self, data: "TrainingSet") -> TrainingGoal:
        """What a model is to fit."""

    @abstractmethod
    def evaluate(self, scorer: "Scorer", part: "HeldOutSet") -> Evaluation:
        """The scorer's answers beside the right ones, under this task's `metrics`."""

    @abstractmethod
    def baselines(self, folds: "Folds", metric: Metric) -> Baselines:
        """Tune the baselines on the folds, and return what trains them."""

    def check(self, folds: "Folds", test: "HeldOutSet | None") -> None:  # noqa: B027 - most tasks take any ratings
        """Raise UserError for data on which this task cannot be learnt or scored."""

    def require_testable(self, test: "HeldOutSet") -> None:  # noqa: B027 - most tasks withhold no score
        """Raise UserError if the test's scores would be withheld, or have no value."""

    def divergence_probe(self, folds: "Folds") -> "HeldOutSet":
        """Return the rows on which a model that was refitted on all the folds must give finite scores."""
        return folds.test_set(folds.interactions)

    def is_on_plateau(self, found: Evaluation, folds: "Folds", fold: int) -> bool:
        """Whether a model with this evaluation on the fold has yet to learn anything of users' tastes."""
        return False

    def noise(self, scores: Mapping[str, float], scale: "Scale") -> float:
        """The variance of errors on the 1-5 scale, if these scores of a model tell it."""
        return 0.0

    def metric(self, key: str | None) -> Metric:
        """The one that `search.metric` names."""
        return {metric.key: metric for metric in self.metrics}[key] if key else self.metrics[0]
