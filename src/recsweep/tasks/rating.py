"""Predicting a rating."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from recsweep.arrays import Floats
from recsweep.models.base import Goal
from recsweep.tasks.metrics import Mean
from recsweep.tasks.pairs import PairTask

if TYPE_CHECKING:
    from recsweep.data.folds import Part, TrainingSet
    from recsweep.data.scale import Scale


def _absolute(predictions: Floats, ratings: Floats) -> Floats:
    return np.abs(predictions - ratings)


def _squared(predictions: Floats, ratings: Floats) -> Floats:
    return np.square(predictions - ratings)


class Rating(PairTask):
    usual_metrics = (
        Mean("mae", "MAE", maximise=False, of_rows=_absolute),
        Mean("rmse", "RMSE", maximise=False, of_rows=_squared, power=0.5),
    )

    def targets(self, rows: "TrainingSet | Part") -> Floats:
        return rows.ratings.values

    def goal(self, data: "TrainingSet") -> Goal:
        return Goal(self.targets(data), "squared", data.mean)

    def noise(self, scores: Mapping[str, float], scale: "Scale") -> float:
        return (scores["rmse"] / scale.line.stretch) ** 2
