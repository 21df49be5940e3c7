"""Judging claims about a grid.

A claim is a set of comparisons, each of which needs one cell's advantage over another to pass a threshold.
It holds if every interval lies above its threshold, does not hold if any lies below, and is otherwise
inconclusive. The intervals are simultaneous over a claim's comparisons.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any, Literal

from recsweep.config.claims import Claim
from recsweep.evaluation.intervals import Interval, fold_interval
from recsweep.evaluation.metrics import Metric
from recsweep.labels import cell_name, shown
from recsweep.report.grid import Cell, grouped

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


def judge(claim: Claim, cells: Sequence[Cell], metric: Metric, validation_ratio: float) -> Verdict:
    if absent := _absent(claim, cells):
        return Verdict(claim.id, claim.text, "inconclusive", remark=f"the grid has no {absent}")
    pairs = list(_pairs(claim, cells, metric))
    comparisons = [
        Comparison(
            f"{cell_name(better.params)} over {cell_name(worse.params)}",
            fold_interval(metric.sign * (worse.scores - better.scores), validation_ratio, len(pairs)),
            threshold,
        )
        for better, worse, threshold in pairs
        if better.scores is not None and worse.scores is not None
    ]
    bounds = [
        (c.effect.low - c.threshold, c.effect.high - c.threshold, c)
        for c in comparisons
        if c.effect.low is not None and c.effect.high is not None
    ]
    if not bounds:
        remark = "it needs two cells with results, and two folds"
        return Verdict(claim.id, claim.text, "inconclusive", None, comparisons, remark)
    missing = len(pairs) - len(comparisons)
    remark = f"{missing} of {len(pairs)} comparisons lack a result" if missing else ""
    _, highest, refuting = min(bounds, key=lambda bound: bound[1])
    if highest < 0:
        return Verdict(claim.id, claim.text, "does not hold", refuting, comparisons, remark)
    lowest, _, weakest = min(bounds, key=lambda bound: bound[0])
    return Verdict(
        claim.id, claim.text, "holds" if lowest > 0 and not missing else "inconclusive", weakest, comparisons, remark
    )


def _pairs(claim: Claim, cells: Sequence[Cell], metric: Metric) -> Iterator[tuple[Cell, Cell, float]]:
    """The cell that should be ahead, the other, and by how much: a win is `margin`, and no loss is -`margin`."""
    chosen, others = _select(claim.cells, cells), _select(claim.others, cells)

    def rest(cell: Cell) -> object:
        named = {claim.along} if claim.kind == "trend" else claim.settings
        return tuple(value for name, value in cell.params.items() if name not in named)

    if claim.kind == "beats":  # at each value of the axes that the claim does not name
        rivals = grouped(others, rest)
        yield from (
            (cell, rival, claim.margin) for cell in chosen for rival in rivals.get(rest(cell), []) if rival is not cell
        )
    elif claim.kind == "among_best":
        yield from ((cell, rival, -claim.margin) for cell, rival in product(chosen, others) if rival is not cell)
    else:  # on each line, the far end wins and no step loses
        improves = (claim.direction == "rises") == metric.maximise
        for line in grouped(chosen, rest).values():
            line = in_order(line, claim.along or "")[:: 1 if improves else -1]
            if len(line) > 1:
                yield line[-1], line[0], claim.margin
                yield from ((later, earlier, -claim.margin) for earlier, later in pairwise(line))


def in_order(cells: Sequence[Cell], setting: str) -> list[Cell]:
    """By a setting's value if those are numbers, and otherwise as the grid lists them."""
    numeric = all(isinstance(cell.settings[setting], int | float) for cell in cells)
    return sorted(cells, key=lambda cell: cell.settings[setting]) if numeric else list(cells)


def _select(selector: Sequence[Mapping[str, list[Any]]], cells: Sequence[Cell]) -> list[Cell]:
    return [
        cell
        for cell in cells
        if any(all(cell.settings[name] in values for name, values in part.items()) for part in selector)
    ]


def _absent(claim: Claim, cells: Sequence[Cell]) -> str:
    named = [(name, value) for part in (*claim.cells, *claim.others) for name in part for value in part[name]]
    return next((f"{name}={shown(value)}" for name, value in named if not _select([{name: [value]}], cells)), "")
