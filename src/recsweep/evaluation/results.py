"""What a worker is asked to train, and what it reports back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median_low
from typing import TypeVar

from recsweep.evaluation.stopping import Stopping
from recsweep.models.base import Model, Optimizer
from recsweep.tasks import Metric, Task

_Key = TypeVar("_Key")
Curve = dict[int, float]
CHOSEN = 0  # the key that stands for the chosen epoch among checkpoint epochs


@dataclass(frozen=True)
class Recipe:
    """Everything that a worker needs to train and validate one configuration.

    Attributes:
        model: The model, with its hyperparameters.
        optimizer: The optimizer's settings, or None for a model that uses none.
        stopping: When training ends.
        task: The task to train for.
        metric: The metric that chooses the epoch.
        seed: The seed from which each training's seed is derived.
        device: The device to train on.
        repeats: The number of times that each fold is trained.
        keeps_spread: Whether to record each `Spread`, which the cells of a grid need for testing claims.
    """

    model: Model
    optimizer: Optimizer | None
    stopping: Stopping
    task: Task
    metric: Metric
    seed: int = 0
    device: str = "cpu"
    repeats: int = 1
    keeps_spread: bool = False


@dataclass(frozen=True)
class Spread:
    """The variation of the recipe's metric between runs and between users.

    Attributes:
        runs: The score of each run, fold after fold.
        without: The jackknife scores: the mean over those runs with each group of users left out.
    """

    runs: list[float]
    without: list[float]


@dataclass(frozen=True)
class FoldResult:
    """The result of training and validating on one fold, or the average of several such results.

    Attributes:
        scores: The validation scores at the chosen epoch, by metric name.
        epoch: The chosen epoch.
        checkpoints: The recipe's metric at each checkpoint epoch.
        losses: The training loss by epoch.
        curve: The recipe's metric by epoch.
        spreads: The spread at each checkpoint epoch and at `CHOSEN`, if the recipe keeps it.
    """

    scores: dict[str, float]
    epoch: int
    checkpoints: Curve = field(default_factory=dict)
    losses: Curve = field(default_factory=dict)
    curve: Curve = field(default_factory=dict)
    spreads: dict[int, Spread] = field(default_factory=dict)


class TrainingFailed(Exception):
    """A training run gave no usable score. The trial fails, and the sweep continues."""


class Diverged(TrainingFailed):
    """The loss or the scores became NaN, or grew far beyond the scale."""


def average(results: Sequence[FoldResult]) -> FoldResult:
    """Average the scores and the curves, and take the median epoch. A curve that stopped early keeps its last value."""
    checkpoints = _shared([result.checkpoints for result in results])
    spreads = _shared([result.spreads for result in results])
    return FoldResult(
        scores=mean_scores([result.scores for result in results]),
        epoch=median_low(result.epoch for result in results),
        checkpoints={epoch: fmean(result.checkpoints[epoch] for result in results) for epoch in checkpoints},
        losses=_mean_curve(result.losses for result in results),
        curve=_mean_curve(result.curve for result in results),
        spreads={epoch: _joined([result.spreads[epoch] for result in results]) for epoch in spreads},
    )


def mean_scores(scores: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Average each score that all the mappings have."""
    return {name: fmean(each[name] for each in scores) for name in _shared(scores)}


def _shared(mappings: Sequence[Mapping[_Key, object]]) -> list[_Key]:
    return [key for key in mappings[0] if all(key in mapping for mapping in mappings)]


def _joined(spreads: Sequence[Spread]) -> Spread:
    runs = [run for spread in spreads for run in spread.runs]
    return Spread(runs, [fmean(scores) for scores in zip(*(spread.without for spread in spreads), strict=True)])


def _mean_curve(curves: Iterable[Mapping[int, float]]) -> Curve:
    ends = [(curve, curve[max(curve)]) for curve in curves if curve]
    epochs = sorted({epoch for curve, _ in ends for epoch in curve})
    return {epoch: sum(curve.get(epoch, last) for curve, last in ends) / len(ends) for epoch in epochs}
