"""The conversion of a grid sweep's trials into cells."""

import math
from collections.abc import Sequence

import numpy as np

from recsweep.config.plan import Plan
from recsweep.evaluation.results import CHOSEN
from recsweep.paper.cells import Cell, Scores
from recsweep.search.trials import Trial


def cells_of(plan: Plan, trials: Sequence[Trial], validation_ratio: float, epoch: int = CHOSEN) -> list[Cell]:
    """Return every cell of the grid, with its trial's scores at the chosen epoch or at the checkpoint `epoch`."""
    scores = {plan.space.key(trial.params): _scores(plan, trial, validation_ratio, epoch) for trial in trials}
    return [Cell(cell, plan.all_settings(cell), scores.get(plan.space.key(cell))) for cell in plan.space.cells()]


def _scores(plan: Plan, trial: Trial, validation_ratio: float, epoch: int) -> Scores | None:
    if not trial.mean or trial.state != "complete":
        return None
    if epoch != CHOSEN and plan.recipe(trial.params).stopping.epochs == math.inf:  # checkpoints do not apply
        epoch = CHOSEN
    scores = [fold.scores[plan.metric.name] if epoch == CHOSEN else fold.checkpoints.get(epoch) for fold in trial.folds]
    if None in scores:
        return None
    folds = np.array([scores])
    if spread := trial.mean.spreads.get(epoch):
        return Scores(folds, np.reshape(spread.runs, (len(scores), -1)), np.array(spread.without), validation_ratio)
    return Scores.of_folds(folds, validation_ratio)
