"""A grid sweep's trials as cells."""

import math
from collections.abc import Sequence

import numpy as np

from recsweep.config.plan import Plan
from recsweep.evaluation.results import CHOSEN
from recsweep.paper.cells import Cell, Scores
from recsweep.search.trials import Trial


def cells_of(plan: Plan, trials: Sequence[Trial], validation_ratio: float, epoch: int = CHOSEN) -> list[Cell]:
    """The whole grid, scored as the trials were or at one of their checkpoints."""
    scores = {plan.space.key(trial.params): _scores(plan, trial, validation_ratio, epoch) for trial in trials}
    return [Cell(cell, plan.all_settings(cell), scores.get(plan.space.key(cell))) for cell in plan.space.cells()]


def _scores(plan: Plan, trial: Trial, validation_ratio: float, epoch: int) -> Scores | None:
    if not trial.mean or trial.state != "complete":
        return None
    if epoch != CHOSEN and plan.recipe(trial.params).stopping.epochs == math.inf:  # the epochs are not its concern
        epoch = CHOSEN
    found = [fold.scores[plan.metric.name] if epoch == CHOSEN else fold.checkpoints.get(epoch) for fold in trial.folds]
    if None in found:
        return None
    folds = np.array([found])
    if spread := trial.mean.spreads.get(epoch):
        return Scores(folds, np.reshape(spread.runs, (len(found), -1)), np.array(spread.without), validation_ratio)
    return Scores.of_folds(folds, validation_ratio)
