"""Evaluations, which can be split and resampled by user, and the metrics that turn an evaluation into a score."""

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
    """A scorer's answers on a held-out set, with the truth. Every row belongs to one user. Indexing selects rows.

    Attributes:
        metrics: The metrics that `scores` computes.
        answers: Each row's prediction.
        truth: Each row's target.
        users: Each row's user.
        items: Each row's item, if a row is a user-item pair.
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
        """The number of held-out interactions that the rows stand for."""
        return len(self)

    @property
    def has_enough_users(self) -> bool:
        """Whether there are enough users for the scores to be reported."""
        return True

    def scores(self) -> dict[str, float]:
        """Compute the metrics by name, leaving out any that is not finite."""
        scores = {metric.name: metric(self) for metric in self.metrics}
        return {name: score for name, score in scores.items() if math.isfinite(score)}

    def reported(self) -> dict[str, float]:
        """Return the scores, without any that are withheld as unreliable."""
        return self.scores()

    def by_user(self, metric: "Metric") -> Reweighted:
        """Return the score as a function of a weight for each of the users, in the order of their indices."""
        _, groups = np.unique(self.users, return_inverse=True)
        return metric.reweighted(self, groups)


@dataclass(frozen=True)
class Metric(ABC):
    """A function from an evaluation to a score.

    Attributes:
        name: The key of the score in stored results.
        label: The name that is shown to users.
        maximise: Whether a higher score is better.
    """

    detects_nan: ClassVar[bool] = False  # whether it accepts non-finite answers, and is then not finite either

    name: str
    label: str
    maximise: bool

    @property
    def key(self) -> str:
        """The name without the cutoff, as `search.metric` takes it."""
        return self.name.partition("_at_")[0]

    @property
    def sign(self) -> int:
        """The factor, 1 or -1, that turns a score into a loss, for which lower is better."""
        return -1 if self.maximise else 1

    @property
    def direction(self) -> Literal["minimize", "maximize"]:
        """The direction of optimisation, as Optuna spells it."""
        return "maximize" if self.maximise else "minimize"

    @abstractmethod
    def __call__(self, evaluation: Evaluation) -> float:
        """Compute the score."""

    @abstractmethod
    def reweighted(self, evaluation: Evaluation, groups: Ints) -> Reweighted:
        """Return the score as a function of a weight for each group of rows. `groups` has each row's group."""


@dataclass(frozen=True)
class Mean(Metric):
    """A metric that is the mean of a value for each row. `of_rows` takes the answers and the truth."""

    of_rows: Callable[[Floats, Floats], Floats]

    def __call__(self, evaluation: Evaluation) -> float:
        """Compute the mean over the rows."""
        return float(self.of_rows(evaluation.answers, evaluation.truth).sum()) / len(evaluation)

    def reweighted(self, evaluation: Evaluation, groups: Ints) -> Reweighted:
        """Return the mean as a function of the groups' weights."""
        return reweighted_mean(self.of_rows(evaluation.answers, evaluation.truth), groups)


def reweighted_mean(values: Floats, groups: Ints) -> Reweighted:
    """Return the mean of `values` as a function of a weight for each group. `groups` has each value's group."""
    totals = np.bincount(groups, values)
    counts = np.bincount(groups)
    return lambda weights: float(weights @ totals / (weights @ counts))
