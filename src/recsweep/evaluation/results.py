"""What a worker is asked to train, and what it reports back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median_low

from recsweep.evaluation.metrics import Metric
from recsweep.models.base import Model, Optimizer

Curve = dict[int, float]


@dataclass(frozen=True)
class Recipe:
    """One configuration. Each fold is trained `repeats` times, and also scored at the `checkpoints` epochs."""

    model: Model
    optimizer: Optimizer | None
    metric: Metric
    seed: int = 0
    device: str = "cpu"
    repeats: int = 1
    checkpoints: tuple[int, ...] = ()


@dataclass(frozen=True)
class Result:
    """The scores at the chosen epoch, and the training loss and the recipe's metric by epoch."""

    scores: dict[str, float]
    epoch: int
    checkpoints: Curve = field(default_factory=dict)
    losses: Curve = field(default_factory=dict)
    curve: Curve = field(default_factory=dict)


class Diverged(Exception):
    """Training left the range of sane numbers. The trial fails, and the sweep goes on."""


def average(results: Sequence[Result]) -> Result:
    """Mean scores and curves, with the median epoch. A curve that stopped early keeps its last value."""
    shared = set.intersection(*(set(result.checkpoints) for result in results))
    return Result(
        {name: fmean(result.scores[name] for result in results) for name in results[0].scores},
        median_low(result.epoch for result in results),
        {epoch: fmean(result.checkpoints[epoch] for result in results) for epoch in sorted(shared)},
        _mean_curve(result.losses for result in results),
        _mean_curve(result.curve for result in results),
    )


def _mean_curve(curves: Iterable[Mapping[int, float]]) -> Curve:
    ends = [(curve, curve[max(curve)]) for curve in curves if curve]
    epochs = sorted({epoch for curve, _ in ends for epoch in curve})
    return {epoch: sum(curve.get(epoch, last) for curve, last in ends) / len(ends) for epoch in epochs}
