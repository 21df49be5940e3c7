"""What a task decides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import Goal
from recsweep.tasks.list_metrics import ListRules
from recsweep.tasks.metrics import Evaluation, Metric
from recsweep.tasks.own_metric import OwnMetric

if TYPE_CHECKING:
    from recsweep.data.folds import Folds, Part, TrainingSet
    from recsweep.data.scale import Scale
    from recsweep.scorers.base import Scorer

Baselines = Callable[["TrainingSet"], dict[str, "Scorer"]]


class Task(ABC):
    ranks: ClassVar[bool] = False  # whether lists are what it trains for. Then it takes a log, and predicts no value

    def __init__(self, rules: ListRules, own_metric: OwnMetric | None = None) -> None:
        """Lists are scored under every task."""
        self.rules = rules
        self.own_metric = own_metric

    @property
    @abstractmethod
    def usual_metrics(self) -> tuple[Metric, ...]:
        """A search can use any, and takes the first unless told otherwise."""

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (*self.usual_metrics, self.own_metric) if self.own_metric else self.usual_metrics

    @property
    @abstractmethod
    def baseline_labels(self) -> Mapping[str, str]:
        """By the name that `must_beat` takes, weakest first."""

    @abstractmethod
    def goal(self, data: "TrainingSet") -> Goal:
        """What a model is to fit."""

    @abstractmethod
    def evaluate(self, scorer: "Scorer", part: "Part") -> Evaluation:
        """The scorer's answers beside the right ones, under this task's `metrics`."""

    @abstractmethod
    def baselines(self, folds: "Folds", metric: Metric) -> Baselines:
        """Tune the baselines on the folds, and return what trains them."""

    def check(self, folds: "Folds", test: "Part | None") -> None:  # noqa: B027 - most tasks take any ratings
        """Raise UserError for data on which this task cannot be learnt or scored."""

    def require_testable(self, test: "Part") -> None:  # noqa: B027 - most tasks withhold no score
        """Raise UserError if the test's scores would be withheld, or have no value."""

    def is_on_plateau(self, found: Evaluation, folds: "Folds", fold: int) -> bool:
        """Whether a model with this evaluation on the fold has yet to learn anything of users' tastes."""
        return False

    def noise(self, scores: Mapping[str, float], scale: "Scale") -> float:
        """The variance of errors on the 1-5 scale, if these scores of a model tell it."""
        return 0.0

    def metric(self, key: str | None) -> Metric:
        """The one that `search.metric` names."""
        return {metric.key: metric for metric in self.metrics}[key] if key else self.metrics[0]
