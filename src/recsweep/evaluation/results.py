"""What a worker is asked to train, and what it reports back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from statistics import fmean, median_low
from typing import TypeVar

from recsweep.evaluation.stopping import Stopping
from recsweep.models.base import Model, Optimizer
from recsweep.tasks import Metric, Task

_Key = TypeVar("_Key")
Curve = dict[int, float]
CHOSEN = 0  # among checkpoints, it stands for the epoch that counts


@dataclass(frozen=True)
class Recipe:
    """One configuration. Each fold is trained `repeats` times. A grid's cell `keeps_spread`, for claims."""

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
    """The recipe's metric in each run, fold after fold, and its mean over them `without` each group of users."""

    runs: list[float]
    without: list[float]


@dataclass(frozen=True)
class FoldResult:
    """The scores at the chosen epoch, and the training loss and the recipe's metric by epoch."""

    scores: dict[str, float]
    epoch: int
    checkpoints: Curve = field(default_factory=dict)
    losses: Curve = field(default_factory=dict)
    curve: Curve = field(default_factory=dict)
    spreads: dict[int, Spread] = field(default_factory=dict)


class TrainingFailed(Exception):
    """A training gave no usable score. The trial fails, and the sweep goes on."""


class Diverged(TrainingFailed):
    """The loss or the scores became NaN, or grew far beyond the scale."""


def average(results: Sequence[FoldResult]) -> FoldResult:
    """Mean scores and curves, with the median epoch. A curve that stopped early keeps its last value."""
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
    """Of those that none lacks."""
    return {name: fmean(each[name] for each in scores) for name in _shared(scores)}


def _shared(mappings: Sequence[Mapping[_Key, object]]) -> list[_Key]:
    return [key for key in mappings[0] if all(key in mapping for mapping in mappings)]


def _joined(spreads: Sequence[Spread]) -> Spread:
    runs = list(chain.from_iterable(spread.runs for spread in spreads))
    return Spread(runs, [fmean(scores) for scores in zip(*(spread.without for spread in spreads), strict=True)])


def _mean_curve(curves: Iterable[Mapping[int, float]]) -> Curve:
    ends = [(curve, curve[max(curve)]) for curve in curves if curve]
    epochs = sorted({epoch for curve, _ in ends for epoch in curve})
    return {epoch: sum(curve.get(epoch, last) for curve, last in ends) / len(ends) for epoch in epochs}
