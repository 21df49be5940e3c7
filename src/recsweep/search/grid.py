"""A grid sweep's trials as cells."""

from collections.abc import Sequence

import numpy as np

from recsweep.arrays import Floats
from recsweep.config.plan import Plan
from recsweep.evaluation.cells import Cell
from recsweep.search.trials import Trial


def cells_of(plan: Plan, trials: Sequence[Trial], epoch: int | None = None) -> list[Cell]:
    """The whole grid, scored as the trials were or at one of their checkpoints."""
    scores = {plan.space.key(trial.params): _scores(trial, plan.metric.name, epoch) for trial in trials}
    return [Cell(cell, plan.all_settings(cell), scores.get(plan.space.key(cell))) for cell in plan.space.cells()]


def _scores(trial: Trial, metric: str, epoch: int | None) -> Floats | None:
    found = [fold.scores[metric] if epoch is None else fold.checkpoints.get(epoch) for fold in trial.folds]
    return np.array(found) if trial.state == "complete" and None not in found else None
