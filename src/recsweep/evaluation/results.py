"""What a worker is asked to train, and what it reports back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median_low

from recsweep.evaluation.stopping import Stopping
from recsweep.models.base import Model, Optimizer
from recsweep.tasks.base import Task
from recsweep.tasks.metrics import Metric

Curve = dict[int, float]


@dataclass(frozen=True)
class Recipe:
    """One configuration. Each fold is trained `repeats` times."""

    model: Model
    optimizer: Optimizer | None
    stopping: Stopping
    task: Task
    metric: Metric
    seed: int = 0
    device: str = "cpu"
    repeats: int = 1


@dataclass(frozen=True)
class FoldResult:
    """The scores at the chosen epoch, and the training loss and the recipe's metric by epoch."""

    scores: dict[str, float]
    epoch: int
    checkpoints: Curve = field(default_factory=dict)
    losses: Curve = field(default_factory=dict)
    curve: Curve = field(default_factory=dict)


class Diverged(Exception):
    """Training left the range of sane numbers. The trial fails, and the sweep goes on."""


def average(results: Sequence[FoldResult]) -> FoldResult:
    """Mean scores and curves, with the median epoch. A curve that stopped early keeps its last value."""
    shared = set.intersection(*(set(result.checkpoints) for result in results))
    return FoldResult(
        scores=mean_scores([result.scores for result in results]),
        epoch=median_low(result.epoch for result in results),
        checkpoints={epoch: fmean(result.checkpoints[epoch] for result in results) for epoch in sorted(shared)},
        losses=_mean_curve(result.losses for result in results),
        curve=_mean_curve(result.curve for result in results),
    )


def mean_scores(scores: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: fmean(each[name] for each in scores) for name in scores[0]}


def _mean_curve(curves: Iterable[Mapping[int, float]]) -> Curve:
    ends = [(curve, curve[max(curve)]) for curve in curves if curve]
    epochs = sorted({epoch for curve, _ in ends for epoch in curve})
    return {epoch: sum(curve.get(epoch, last) for curve, last in ends) / len(ends) for epoch in epochs}
