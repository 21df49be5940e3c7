"""Judging claims about a grid, and scores that others published.

A claim is a set of comparisons, each of which needs one cell's advantage over another to pass a threshold.
It holds if every interval lies above its threshold, does not hold if any lies below, and is otherwise
inconclusive. The intervals are simultaneous over a claim's comparisons.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any, Literal, NamedTuple

from recsweep.evaluation.cells import Cell, grouped, in_order
from recsweep.evaluation.claims import Claim, Published
from recsweep.evaluation.intervals import Interval, fold_interval
from recsweep.labels import cell_name, shown
from recsweep.tasks.metrics import Metric

Decision = Literal["holds", "does not hold", "inconclusive"]


@dataclass(frozen=True)
class Comparison:
    """`effect` is positive where it favours the claim."""

    between: str
    effect: Interval
    threshold: float


@dataclass(frozen=True)
class Verdict:
    """`deciding` is the comparison least in the claim's favour. `otherwise` holds the verdict in other conditions."""

    id: str
    text: str
    verdict: Decision
    deciding: Comparison | None = None
    comparisons: list[Comparison] = field(default_factory=list)
    remark: str = ""
    otherwise: dict[str, Decision] = field(default_factory=dict)


class _Pair(NamedTuple):
    """The cell that should be ahead, the other, and by how much: a win is the margin, and no loss is minus that."""

    better: Cell
    worse: Cell
    threshold: float


def judge(claim: Claim, cells: Sequence[Cell], metric: Metric, validation_ratio: float) -> Verdict:
    if absent := _absent(claim, cells):
        return Verdict(claim.id, claim.text, "inconclusive", remark=f"the grid has no {absent}")
    pairs = [pair for pair in _pairs(claim, cells, metric) if pair.better is not pair.worse]
    comparisons = []
    for better, worse, threshold in pairs:
        if better.scores is not None and worse.scores is not None:
            effect = fold_interval(metric.sign * (worse.scores - better.scores), validation_ratio, len(pairs))
            between = f"{cell_name(better.params)} over {cell_name(worse.params)}"
            comparisons.append(Comparison(between, effect, threshold))
    if all(comparison.effect.low is None for comparison in comparisons):
        remark = "it needs two cells with results, and two folds"
        return Verdict(claim.id, claim.text, "inconclusive", None, comparisons, remark)

    missing = len(pairs) - len(comparisons)
    remark = f"{missing} of {len(pairs)} comparisons lack a result" if missing else ""
    refuting = min(comparisons, key=_lead_at_best)
    if _lead_at_best(refuting) < 0:
        return Verdict(claim.id, claim.text, "does not hold", refuting, comparisons, remark)
    weakest = min(comparisons, key=_lead_at_worst)
    decision: Decision = "holds" if _lead_at_worst(weakest) > 0 and not missing else "inconclusive"
    return Verdict(claim.id, claim.text, decision, weakest, comparisons, remark)


def judge_published(
    published: Published, name: str, ours: Mapping[str, Mapping[str, float]], metrics: Sequence[Metric]
) -> list[Verdict]:
    """`ours` has the scores that can be set beside them, by part and metric."""
    labels = {metric.name: metric.label for metric in metrics}
    verdicts = []
    for part, scores in {"validation": published.validation, "test": published.test}.items():
        for metric, score in scores.items():
            text = f"{name}: mean {part} {labels.get(metric, metric)} is within {published.tolerance:g} of {score:g}"
            own = ours.get(part, {}).get(metric)
            if own is None:
                remark = "it was published for other data or another task"
                verdicts.append(Verdict(part, text, "inconclusive", remark=remark))
                continue
            distance = abs(own - score)
            between = f"minus the distance of our {own:.4f} from {score:g}"
            gap = Comparison(between, Interval(-distance), -published.tolerance)
            decision: Decision = "holds" if distance <= published.tolerance else "does not hold"
            verdicts.append(Verdict(part, text, decision, gap, [gap]))
    return verdicts


def _lead_at_best(comparison: Comparison) -> float:
    high = comparison.effect.high
    return math.inf if high is None else high - comparison.threshold


def _lead_at_worst(comparison: Comparison) -> float:
    low = comparison.effect.low
    return -math.inf if low is None else low - comparison.threshold


def _pairs(claim: Claim, cells: Sequence[Cell], metric: Metric) -> Iterator[_Pair]:
    chosen = _select(claim.cells, cells)
    others = _select(claim.others, cells)

    def rest(cell: Cell) -> object:
        named = {claim.along} if claim.kind == "trend" else claim.settings
        return tuple(value for name, value in cell.params.items() if name not in named)

    if claim.kind == "beats":  # at each value of the axes that the claim does not name
        rivals = grouped(others, rest)
        for cell in chosen:
            for rival in rivals.get(rest(cell), []):
                yield _Pair(cell, rival, claim.margin)
    elif claim.kind == "among_best":
        for cell, rival in product(chosen, others):
            yield _Pair(cell, rival, -claim.margin)
    else:  # on each line, the far end wins and no step loses
        improves = (claim.direction == "rises") == metric.maximise
        for line in grouped(chosen, rest).values():
            line = in_order(line, claim.along or "")
            if not improves:
                line.reverse()
            yield _Pair(line[-1], line[0], claim.margin)
            for earlier, later in pairwise(line):
                yield _Pair(later, earlier, -claim.margin)


def _select(selector: Sequence[Mapping[str, list[Any]]], cells: Sequence[Cell]) -> list[Cell]:
    def matches(cell: Cell, part: Mapping[str, list[Any]]) -> bool:
        return all(cell.settings[name] in values for name, values in part.items())

    return [cell for cell in cells if any(matches(cell, part) for part in selector)]


def _absent(claim: Claim, cells: Sequence[Cell]) -> str:
    """The first value that the claim names and no cell has."""
    for part in (*claim.cells, *claim.others):
        for name, values in part.items():
            for value in values:
                if not _select([{name: [value]}], cells):
                    return f"{name}={shown(value)}"
    return ""
