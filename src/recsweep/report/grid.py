"""A grid sweep's results as cells, each with a score for every fold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from recsweep.arrays import Floats
from recsweep.config.schema import Config
from recsweep.config.space import Params
from recsweep.search.trials import Trial


@dataclass(frozen=True)
class Cell:
    """`params` is the place in the grid, and `settings` adds the fixed ones. Without a result, `scores` is None."""

    params: Params
    settings: Params
    scores: Floats | None


def cells_of(config: Config, trials: Sequence[Trial], epoch: int | None = None) -> list[Cell]:
    """The whole grid, scored as the trials were or at one of their checkpoints."""
    scores = {tuple(trial.params[name] for name in config.space): _scores(trial, config, epoch) for trial in trials}
    return [
        Cell(params, config.defaults | config.settings(params) | params, scores.get(tuple(params.values())))
        for params in config.space.cells()
    ]


def grouped(cells: Iterable[Cell], key: Callable[[Cell], object]) -> dict[object, list[Cell]]:
    groups: dict[object, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups


def _scores(trial: Trial, config: Config, epoch: int | None) -> Floats | None:
    found = [fold.scores[config.metric.name] if epoch is None else fold.checkpoints.get(epoch) for fold in trial.folds]
    return np.array(found) if trial.state == "complete" and None not in found else None
