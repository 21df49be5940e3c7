"""What a task decides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import Goal
from recsweep.tasks.metrics import LIST_METRICS, Evaluation, Metric

if TYPE_CHECKING:
    from recsweep.data.folds import Folds, Part, TrainingSet
    from recsweep.data.scale import Scale
    from recsweep.scorers.base import Scorer

Baselines = Callable[["TrainingSet"], dict[str, "Scorer"]]


class Task(ABC):
    metrics: ClassVar[tuple[Metric, ...]]  # a search can use any, and takes the first unless told otherwise
    baseline_labels: ClassVar[Mapping[str, str]]  # by the name that `must_beat` takes, weakest first
    takes_logs: ClassVar[bool] = False  # whether a user and an item are all that it needs of a row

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

    def noise(self, scores: Mapping[str, float], scale: "Scale") -> float:
        """The variance of errors on the 1-5 scale, if these scores of a model tell it."""
        return 0.0

    def metric(self, name: str) -> Metric:
        """One of its own, or one of the lists that are scored under every task."""
        return {metric.name: metric for metric in (*LIST_METRICS, *self.metrics)}[name]
