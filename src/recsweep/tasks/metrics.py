"""An evaluation, which can be split and resampled by user, and the metrics that turn one into a score."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np

from recsweep.util.arrays import Floats, Ints, Mask

Reweighted = Callable[[Floats], float]


@dataclass(frozen=True)
class Evaluation:
    """A scorer's answers beside the truth. Every row belongs to one user.

    For pairs, a row is a rating of `items[row]`: its prediction and its target.
    """

    metrics: tuple["Metric", ...]
    answers: Floats
    truth: Floats
    users: Ints
    items: Ints | None = None

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: Mask | Ints) -> Self:
        items = None if self.items is None else self.items[rows]
        return replace(self, answers=self.answers[rows], truth=self.truth[rows], users=self.users[rows], items=items)

    @property
    def ratings(self) -> int:
        """How many ratings its rows stand for."""
        return len(self)

    @property
    def has_enough_users(self) -> bool:
        """Whether its scores mean enough to be shown."""
        return True

    def scores(self) -> dict[str, float]:
        """Of the metrics that have a value."""
        scores = {metric.name: metric(self) for metric in self.metrics}
        return {name: score for name, score in scores.items() if math.isfinite(score)}

    def reported(self) -> dict[str, float]:
        """The scores, less any that are withheld."""
        return self.scores()

    def by_user(self, metric: "Metric") -> Reweighted:
        """The score as a function of how often each of its users counts, in the order of their indices."""
        _, groups = np.unique(self.users, return_inverse=True)
        return metric.reweighted(self, groups)


@dataclass(frozen=True)
class Metric(ABC):
    detects_nan: ClassVar[bool] = False  # whether it takes any answers, and is finite only if they all are

    name: str
    label: str
    maximise: bool

    @property
    def key(self) -> str:
        """What `search.metric` calls it: its name without the cutoff."""
        return self.name.partition("_at_")[0]

    @property
    def sign(self) -> int:
        """Times a score, this gives a number for which less is better."""
        return -1 if self.maximise else 1

    @property
    def direction(self) -> Literal["minimize", "maximize"]:
        return "maximize" if self.maximise else "minimize"

    @abstractmethod
    def __call__(self, found: Evaluation) -> float: ...

    @abstractmethod
    def reweighted(self, found: Evaluation, groups: Ints) -> Reweighted:
        """The score as a function of how often each group of rows counts."""


@dataclass(frozen=True)
class Mean(Metric):
    """The mean of a value for each row. `of_rows` takes the answers and the truth."""

    of_rows: Callable[[Floats, Floats], Floats]

    def __call__(self, found: Evaluation) -> float:
        return float(self.of_rows(found.answers, found.truth).sum()) / len(found)

    def reweighted(self, found: Evaluation, groups: Ints) -> Reweighted:
        return reweighted_mean(self.of_rows(found.answers, found.truth), groups)


def reweighted_mean(values: Floats, groups: Ints) -> Reweighted:
    totals = np.bincount(groups, values)
    counts = np.bincount(groups)
    return lambda weights: float(weights @ totals / (weights @ counts))
