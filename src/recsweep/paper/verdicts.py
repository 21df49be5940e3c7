"""Judging claims about a grid, and scores that others published.

A claim is a set of comparisons, each of which needs one cell's advantage over another to pass a threshold. It holds if
all pass. Chance must then fool each one that is false, so their lower bounds need no correction. It does not hold if
any fails. Chance has a try at that in every comparison, so their upper bounds have Bonferroni's.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from recsweep.config.claims import Claim, Published
from recsweep.evaluation.intervals import Interval, t_interval
from recsweep.paper.cells import Cell, Grid
from recsweep.paper.comparisons import Pair, absent_value, pairs_of
from recsweep.tasks import Metric
from recsweep.util.text import format_params, plural

Decision = Literal["holds", "does not hold", "inconclusive"]
Outcome = Literal["passes", "fails", "open"]
_TAIL = 0.04  # at most 5% of verdicts may be wrong at the margin, and the t interval is approximate
_BY_FOLDS = "its trials have no scores by user, so it is judged on their folds; a new study= would train them again"


@dataclass(frozen=True)
class Comparison:
    """`effect` is positive where it favours the claim."""

    between: str
    effect: Interval
    threshold: float
    outcome: Outcome


@dataclass(frozen=True)
class Line:
    """A claim's verdict on one line, or pair of lines. `ahead_at` has the `places` with the right mean ahead."""

    name: str
    verdict: Decision
    passed: int
    count: int
    places: list[str]
    ahead_at: list[str]
    otherwise: dict[str, Decision] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    """`deciding` is the comparison least in the claim's favour. `otherwise` holds the verdict in other conditions.

    Of those, the sweep's `what_if` is given in full.
    """

    id: str
    text: str
    verdict: Decision
    why: str
    deciding: Comparison | None = None
    comparisons: list[Comparison] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    remark: str = ""
    otherwise: dict[str, Decision] = field(default_factory=dict)
    what_if: "Verdict | None" = None


def judge_grid(claim: Claim, grid: Grid, metric: Metric, what_if: str | None) -> Verdict:
    """In every condition. `what_if` is that one's name."""
    others = {f"at {epoch} epochs": judge(claim, cells, metric) for epoch, cells in grid.checkpoints.items()}
    if what_if:
        others[what_if] = judge(claim, grid.what_if, metric)
    own = judge(claim, grid.cells, metric)
    lines = [
        replace(line, otherwise={name: other.lines[number].verdict for name, other in others.items()})
        for number, line in enumerate(own.lines)
    ]
    otherwise = {name: other.verdict for name, other in others.items()}
    return replace(own, lines=lines, otherwise=otherwise, what_if=others[what_if] if what_if else None)


def judge(claim: Claim, cells: Sequence[Cell], metric: Metric) -> Verdict:
    if absent := absent_value(claim, cells):
        return _unjudged(claim.id, claim.text, f"the grid has no {absent}")
    pairs = pairs_of(claim, cells, metric)
    found = [_compared(pair, metric, len(pairs)) for pair in pairs]
    by_line: dict[str, list[tuple[str, Comparison | None]]] = {}
    for pair, comparison in zip(pairs, found, strict=True):
        by_line.setdefault(pair.line, []).append((pair.at, comparison))
    lines = [_line(name, own) for name, own in by_line.items()]
    comparisons = [comparison for comparison in found if comparison]
    if all(comparison.effect.low is None for comparison in comparisons):
        remark = "it needs two cells with results, and two folds, seeds or search.repeats"
        return replace(_unjudged(claim.id, claim.text, remark), comparisons=comparisons, lines=lines)

    remarks = []
    if missing := len(pairs) - len(comparisons):
        remarks.append(f"{missing} of {len(pairs)} comparisons lack a result")
    if any(cell.scores and not cell.scores.has_spread for pair in pairs for cell in (pair.better, pair.worse)):
        remarks.append(_BY_FOLDS)
    remark = "; ".join(remarks)
    deciding = min(comparisons, key=_favour)
    why = _why(deciding, Counter(each.outcome for each in comparisons), len(pairs), remark)
    return Verdict(claim.id, claim.text, _decision(found), why, deciding, comparisons, lines, remark)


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
                verdicts.append(_unjudged(part, text, "it was published for other data or another task"))
                continue
            distance = abs(own - score)
            between = f"minus the distance of our {own:.4f} from {score:g}"
            outcome: Outcome = "passes" if distance <= published.tolerance else "fails"
            gap = Comparison(between, Interval(-distance), -published.tolerance, outcome)
            why = f"Ours is {own:.4f}, which is {distance:.4f} away."
            verdicts.append(Verdict(part, text, _decision([gap]), why, gap, [gap]))
    return verdicts


def _unjudged(name: str, text: str, remark: str) -> Verdict:
    return Verdict(name, text, "inconclusive", f"It cannot be judged: {remark}.", remark=remark)


def _compared(pair: Pair, metric: Metric, count: int) -> Comparison | None:
    if not pair.better.scores or not pair.worse.scores:
        return None
    difference = pair.worse.scores.less(pair.better.scores)
    advantage = metric.sign * difference.mean
    variances = difference.variances
    low = t_interval(advantage, variances, _TAIL).low
    high = t_interval(advantage, variances, _TAIL / count).high
    outcome: Outcome = "open"
    if low is not None and low > pair.threshold:
        outcome = "passes"
    elif high is not None and high < pair.threshold:
        outcome = "fails"
    between = f"{format_params(pair.better.params)} over {format_params(pair.worse.params)}"
    return Comparison(between, Interval(advantage, low, high), pair.threshold, outcome)


def _decision(found: Sequence[Comparison | None]) -> Decision:
    outcomes = {comparison.outcome if comparison else "open" for comparison in found}
    if "fails" in outcomes:
        return "does not hold"
    return "inconclusive" if "open" in outcomes else "holds"


def _line(name: str, own: Sequence[tuple[str, Comparison | None]]) -> Line:
    """`own` has each of its comparisons, after its place on the line."""
    return Line(
        name=name,
        verdict=_decision([comparison for _, comparison in own]),
        passed=sum(comparison.outcome == "passes" for _, comparison in own if comparison),
        count=len(own),
        places=[at for at, _ in own if at],
        ahead_at=[at for at, comparison in own if at and comparison and comparison.effect.estimate > 0],
    )


def _favour(comparison: Comparison) -> tuple[int, float]:
    rank = ("fails", "open", "passes").index(comparison.outcome)
    return rank, comparison.effect.estimate - comparison.threshold


def _why(deciding: Comparison, outcomes: Counter[Outcome], count: int, remark: str) -> str:
    passing = f"{outcomes['passes']} {'passes' if outcomes['passes'] == 1 else 'pass'}"
    failing = f"{outcomes['fails']} {'fails' if outcomes['fails'] == 1 else 'fail'}"
    tally = f"Of {plural(count, 'comparison')}, {passing} and {failing}"
    effect = deciding.effect
    standing = f"{'a lead' if effect.estimate >= 0 else 'a loss'} of {abs(effect.estimate):.4f}"
    is_close = any(end is not None and abs(end - deciding.threshold) < 1e-4 for end in (effect.low, effect.high))
    digits = 6 if is_close else 4  # or the bound would seem to be what is needed
    bounds = f"{effect.low:+z.{digits}f} to {effect.high:+z.{digits}f}"
    margin = abs(deciding.threshold)
    needed = f"a loss of {margin:g} at most" if deciding.threshold < 0 else f"a lead of {margin:g}"
    ending = f" ({remark})" if remark else ""
    return f"{tally}; the weakest, {deciding.between}, shows {standing} ({bounds}) and needs {needed}{ending}."
