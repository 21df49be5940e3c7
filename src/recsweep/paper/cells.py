"""The results of a grid search as cells, with the data for confidence intervals on the differences between cells."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from recsweep.evaluation.intervals import Variance, fold_variance, run_variance, user_variance
from recsweep.util.arrays import Floats

_Join = Callable[[list[Floats]], Floats]


@dataclass(frozen=True)
class Scores:
    """One cell's validation scores on the search metric.

    `runs` and `without` are empty for a trial that was stored without its `Spread`.

    Attributes:
        folds: The score on each fold, with shape (seeds, folds).
        runs: The score of each training run, with shape (folds, runs per fold).
        without: The jackknife scores: the score with each group of users left out in turn.
        ratio: The number of validation interactions per training interaction.
    """

    folds: Floats
    runs: Floats
    without: Floats
    ratio: float

    @classmethod
    def pooled(cls, seeds: Sequence[Self]) -> Self:
        """Pool one cell's scores under several seeds."""
        return cls._joined(seeds, np.vstack, np.hstack)

    @classmethod
    def mean_of(cls, cells: Sequence[Self]) -> Self:
        """Average the scores of several cells."""
        return cls._joined(cells, _mean, _mean)

    @classmethod
    def _joined(cls, members: Sequence[Self], join_folds: _Join, join_runs: _Join) -> Self:
        folds = join_folds([scores.folds for scores in members])
        if not all(scores.has_spread for scores in members):
            return cls.of_folds(folds, members[0].ratio)
        without = _mean([scores.without for scores in members])
        return cls(folds, join_runs([scores.runs for scores in members]), without, members[0].ratio)

    @classmethod
    def of_folds(cls, folds: Floats, ratio: float) -> Self:
        """Build the scores of a cell for which only the fold scores are known."""
        return cls(folds, np.empty(0), np.empty(0), ratio)

    @property
    def mean(self) -> float:
        """The mean score over all seeds and folds."""
        return float(self.folds.mean())

    @property
    def has_spread(self) -> bool:
        """Whether the scores of each run and the jackknife scores are known."""
        return self.runs.size > 0

    def less(self, other: Self) -> Self:
        """Return the paired difference, `self` minus `other`."""
        folds = self.folds - other.folds
        if not self.has_spread or not other.has_spread:
            return self.of_folds(folds, self.ratio)
        return replace(self, folds=folds, runs=self.runs - other.runs, without=self.without - other.without)

    @property
    def variances(self) -> list[Variance]:
        """The components of the mean's variance: between users, and between seeds.

        A single run on a single fold has no components. If each fold has one run, the variance between folds replaces
        the variance between seeds. That is conservative, because the folds differ in their data as well as in their
        seeds.
        """
        if not self.has_spread:
            return [fold_variance(self.folds, self.ratio)] if self.folds.size > 1 else []
        if self.runs.size == 1:
            return []
        return [user_variance(self.without), run_variance(self.runs if self.runs.shape[1] > 1 else self.runs.T)]


@dataclass(frozen=True)
class Cell:
    """One point of the grid.

    Attributes:
        params: The cell's value on each axis of the grid.
        settings: `params` together with the fixed settings.
        scores: The cell's scores, or None if it has no result.
    """

    params: dict[str, Any]
    settings: dict[str, Any]
    scores: Scores | None


@dataclass(frozen=True)
class Grid:
    """A grid's cells under each condition in which claims are judged.

    Attributes:
        cells: The cells, with the scores of their trials.
        checkpoints: The cells as scored at each checkpoint, by epoch.
        what_if: The cells under the sweep's `what_if` settings. Empty unless those settings change a cell.
    """

    cells: list[Cell]
    checkpoints: dict[int, list[Cell]]
    what_if: list[Cell]

    @classmethod
    def pooled(cls, seeds: Sequence[Self]) -> Self:
        """Pool one grid's results under several seeds."""
        checkpoints = {epoch: _pooled([grid.checkpoints[epoch] for grid in seeds]) for epoch in seeds[0].checkpoints}
        return cls(_pooled([grid.cells for grid in seeds]), checkpoints, _pooled([grid.what_if for grid in seeds]))


def grouped(cells: Iterable[Cell], key: Callable[[Cell], object]) -> dict[object, list[Cell]]:
    """Group cells by `key`, keeping their order."""
    groups: dict[object, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups


def in_order(cells: Sequence[Cell], setting: str) -> list[Cell]:
    """Sort cells by a setting if its values are numbers. Otherwise keep the grid's order."""
    numeric = all(isinstance(cell.settings[setting], int | float) for cell in cells)
    return sorted(cells, key=lambda cell: cell.settings[setting]) if numeric else list(cells)


def _mean(arrays: list[Floats]) -> Floats:
    return np.mean(arrays, axis=0)


def _pooled(seeds: Sequence[list[Cell]]) -> list[Cell]:
    """Pool each cell's scores over the seeds.

    A cell that failed under any seed has no result, because the mean of its other seeds would be optimistic.
    """
    cells = []
    for copies in zip(*seeds, strict=True):
        scores = [cell.scores for cell in copies if cell.scores]
        cells.append(replace(copies[0], scores=Scores.pooled(scores) if len(scores) == len(copies) else None))
    return cells
