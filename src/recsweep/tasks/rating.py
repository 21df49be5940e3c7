"""The rating prediction task."""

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
    """The mean absolute error, or the root mean squared error if `squared`."""

    detects_nan: ClassVar[bool] = True

    squared: bool

    def __call__(self, evaluation: Evaluation) -> float:
        """Compute the error over all the rows."""
        from recsweep.kernels.sums import total_error

        return self._from_mean(total_error(evaluation.answers, evaluation.truth, self.squared) / len(evaluation))

    def reweighted(self, evaluation: Evaluation, groups: Ints) -> Reweighted:
        """Return the error as a function of the groups' weights."""
        errors = evaluation.answers - evaluation.truth
        mean = reweighted_mean(np.square(errors) if self.squared else np.abs(errors), groups)
        return lambda weights: self._from_mean(mean(weights))

    def _from_mean(self, mean: float) -> float:
        return mean**0.5 if self.squared else mean


class Rating(PointwiseTask):
    """Prediction of explicit ratings, scored by MAE and RMSE."""

    standard_metrics = (
        Error("mae", "MAE", maximise=False, squared=False),
        Error("rmse", "RMSE", maximise=False, squared=True),
    )

    def targets(self, held_out: "HeldOutSet") -> Floats:
        """Return the held-out ratings."""
        return held_out.interactions.values

    def goal(self, data: "TrainingSet") -> TrainingGoal:
        """Ask for the squared loss on the ratings."""
        return TrainingGoal(data.ratings.values, "squared", data.mean)

    def is_on_plateau(self, evaluation: Evaluation, folds: "Folds", fold: int) -> bool:
        """Check whether the model's MAE is less than 1% better than the better baseline's.

        Factors start small. Until they have grown, which can take dozens of epochs, the score stays flat or worsens.
        """
        mae = self.metric("mae")
        held_out = folds.validation(fold)

        def best_baseline() -> float:
            baselines = self._fit_baselines(_PLATEAU_PENALTY, folds.training(fold))
            return min(mae(self.evaluate(baseline, held_out)) for baseline in baselines.values())

        return mae(evaluation) > (1 - _PLATEAU_MARGIN) * held_out.memo("plateau", best_baseline)

    def noise(self, scores: Mapping[str, float], scale: "Scale") -> float:
        """Return the squared RMSE, converted to the 1-5 scale."""
        return (scores["rmse"] / scale.line.stretch) ** 2
