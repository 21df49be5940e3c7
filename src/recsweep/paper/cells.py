"""A grid's results as cells, each with what it takes to say how sure a difference between two of them is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from recsweep.evaluation.intervals import Variance, fold_variance, run_variance, user_variance
from recsweep.util.arrays import Floats

_Join = Callable[[list[Floats]], Floats]


@dataclass(frozen=True)
class Scores:
    """`folds` is seeds x folds. `runs` is folds x the runs of each, and `without` has a score for each group of users.

    Those two are empty for a trial that was stored without its spread. `ratio` is validation rows per training row.
    """

    folds: Floats
    runs: Floats
    without: Floats
    ratio: float

    @classmethod
    def pooled(cls, seeds: Sequence[Self]) -> Self:
        """One cell under several seeds."""
        return cls._joined(seeds, np.vstack, np.hstack)

    @classmethod
    def mean_of(cls, cells: Sequence[Self]) -> Self:
        return cls._joined(cells, _mean, _mean)

    @classmethod
    def _joined(cls, parts: Sequence[Self], of_folds: _Join, of_runs: _Join) -> Self:
        folds = of_folds([part.folds for part in parts])
        if not all(part.has_spread for part in parts):
            return cls.of_folds(folds, parts[0].ratio)
        without = _mean([part.without for part in parts])
        return cls(folds, of_runs([part.runs for part in parts]), without, parts[0].ratio)

    @classmethod
    def of_folds(cls, folds: Floats, ratio: float) -> Self:
        return cls(folds, np.empty(0), np.empty(0), ratio)

    @property
    def mean(self) -> float:
        return float(self.folds.mean())

    @property
    def has_spread(self) -> bool:
        return self.runs.size > 0

    def less(self, other: Self) -> Self:
        """The paired difference."""
        folds = self.folds - other.folds
        if not self.has_spread or not other.has_spread:
            return self.of_folds(folds, self.ratio)
        return replace(self, folds=folds, runs=self.runs - other.runs, without=self.without - other.without)

    @property
    def variances(self) -> list[Variance]:
        """The parts of the mean's variance: between users, and between seeds. One run of one fold has none to give.

        Where each fold has one run, the folds stand in for the seeds. Each has its own, and they differ by more.
        """
        if not self.has_spread:
            return [fold_variance(self.folds, self.ratio)] if self.folds.size > 1 else []
        if self.runs.size == 1:
            return []
        return [user_variance(self.without), run_variance(self.runs if self.runs.shape[1] > 1 else self.runs.T)]


@dataclass(frozen=True)
class Cell:
    """`params` is the place in the grid, and `settings` adds the fixed ones. Without a result, `scores` is None."""

    params: dict[str, Any]
    settings: dict[str, Any]
    scores: Scores | None


@dataclass(frozen=True)
class Grid:
    """The cells as they were trained, at each of the `checkpoints`, and under a what-if that changes any."""

    cells: list[Cell]
    checkpoints: dict[int, list[Cell]]
    what_if: list[Cell]

    @classmethod
    def pooled(cls, seeds: Sequence[Self]) -> Self:
        checkpoints = {epoch: _pooled([each.checkpoints[epoch] for each in seeds]) for epoch in seeds[0].checkpoints}
        return cls(_pooled([each.cells for each in seeds]), checkpoints, _pooled([each.what_if for each in seeds]))


def grouped(cells: Iterable[Cell], key: Callable[[Cell], object]) -> dict[object, list[Cell]]:
    groups: dict[object, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups


def in_order(cells: Sequence[Cell], setting: str) -> list[Cell]:
    """By a setting's value if those are numbers, and otherwise as the grid lists them."""
    numeric = all(isinstance(cell.settings[setting], int | float) for cell in cells)
    return sorted(cells, key=lambda cell: cell.settings[setting]) if numeric else list(cells)


def _mean(arrays: list[Floats]) -> Floats:
    return np.mean(arrays, axis=0)


def _pooled(seeds: Sequence[list[Cell]]) -> list[Cell]:
    """A cell that failed under any seed has no result: the mean of the rest would flatter it."""
    cells = []
    for copies in zip(*seeds, strict=True):
        scores = [cell.scores for cell in copies if cell.scores]
        cells.append(replace(copies[0], scores=Scores.pooled(scores) if len(scores) == len(copies) else None))
    return cells
