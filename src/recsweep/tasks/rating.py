"""Predicting a rating."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from recsweep.models.base import TrainingGoal
from recsweep.tasks.metrics import Evaluation, Metric, Reweighted, reweighted_mean
from recsweep.tasks.pointwise import PointwiseTask
from recsweep.util.arrays import Floats, Ints

if TYPE_CHECKING:
    from recsweep.data import Scale, TrainingSet
    from recsweep.splitting.folds import Folds
    from recsweep.splitting.held_out import HeldOutSet

_PLATEAU_PENALTY = 10.0
_PLATEAU_MARGIN = 0.01


@dataclass(frozen=True)
class Error(Metric):
    """The mean absolute error, or if `squared` the root of the mean square."""

    detects_nan: ClassVar[bool] = True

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


class Rating(PointwiseTask):
    standard_metrics = (
        Error("mae", "MAE", maximise=False, squared=False),
        Error("rmse", "RMSE", maximise=False, squared=True),
    )

    def targets(self, part: "HeldOutSet") -> Floats:
        return part.interactions.values

    def goal(self, data: "TrainingSet") -> TrainingGoal:
        return TrainingGoal(data.ratings.values, "squared", data.mean)

    def is_on_plateau(self, found: Evaluation, folds: "Folds", fold: int) -> bool:
        """Whether its MAE is less than 1% ahead of the mean's, or of the biases'.

        Factors start small. Until they have grown, which can take dozens of epochs, the score stands still or worsens.
        """
        mae = self.metric("mae")
        part = folds.validation(fold)

        def best_baseline() -> float:
            baselines = self._fit_baselines(_PLATEAU_PENALTY, folds.training(fold))
            return min(mae(self.evaluate(each, part)) for each in baselines.values())

        return mae(found) > (1 - _PLATEAU_MARGIN) * part.memo("plateau", best_baseline)

    def noise(self, scores: Mapping[str, float], scale: "Scale") -> float:
        return (scores["rmse"] / scale.line.stretch) ** 2
