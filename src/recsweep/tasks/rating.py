"""Predicting a rating."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from recsweep.arrays import Floats, Ints
from recsweep.models.base import Goal
from recsweep.tasks.metrics import Evaluation, Metric, Reweighted, reweighted_mean
from recsweep.tasks.pairs import PairTask

if TYPE_CHECKING:
    from recsweep.data.folds import Part, TrainingSet
    from recsweep.data.scale import Scale


@dataclass(frozen=True)
class Error(Metric):
    """The mean absolute error, or if `squared` the root of the mean square."""

    vouches: ClassVar[bool] = True

    squared: bool

    def __call__(self, found: Evaluation) -> float:
        from recsweep.kernels.sums import total_error

        return self._from_mean(total_error(found.answers, found.truth, self.squared) / len(found))

    def reweighted(self, found: Evaluation, groups: Ints) -> Reweighted:
        errors = found.answers - found.truth
        mean = reweighted_mean(np.square(errors) if self.squared else np.abs(errors), groups)
        return lambda weights: self._from_mean(mean(weights))

    def _from_mean(self, mean: float) -> float:
        return mean**0.5 if self.squared else mean


class Rating(PairTask):
    usual_metrics = (
        Error("mae", "MAE", maximise=False, squared=False),
        Error("rmse", "RMSE", maximise=False, squared=True),
    )

    def targets(self, rows: "TrainingSet | Part") -> Floats:
        return rows.ratings.values

    def goal(self, data: "TrainingSet") -> Goal:
        return Goal(self.targets(data), "squared", data.mean)

    def noise(self, scores: Mapping[str, float], scale: "Scale") -> float:
        return (scores["rmse"] / scale.line.stretch) ** 2
