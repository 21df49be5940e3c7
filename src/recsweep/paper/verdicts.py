"""Statistical tests of claims about a grid, and checks of published scores.

A claim is a set of comparisons. In each, one cell's lead over another must exceed a threshold.

A claim holds only if all its comparisons pass. A false claim can then hold only if every false comparison passes by
chance, so the lower bounds need no correction for multiple comparisons. A claim does not hold if any comparison fails.
Each comparison is another chance of a false failure, so the upper bounds have a Bonferroni correction.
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
    """The result of comparing two cells.

    Attributes:
        between: The two cells, in words.
        effect: The difference between their scores, with its bounds. Positive values favour the claim.
        threshold: The effect that the claim needs.
        outcome: "passes" if the interval is above the threshold, "fails" if it is below, and otherwise "open".
    """

    between: str
    effect: Interval
    threshold: float
    outcome: Outcome


@dataclass(frozen=True)
class Line:
    """A claim's verdict on one line of the grid, or on one pair of lines.

    Attributes:
        name: The line or pair of lines, in words.
        verdict: The verdict from this line's comparisons alone.
        passed: The number of comparisons that pass.
        count: The number of comparisons.
        places: The positions of the comparisons along the line, such as "k=20".
        ahead_at: The `places` at which the difference in mean scores favours the claim.
        otherwise: The verdict under each other condition, by the condition's name.
    """

    name: str
    verdict: Decision
    passed: int
    count: int
    places: list[str]
    ahead_at: list[str]
    otherwise: dict[str, Decision] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    """The verdict on one claim, as stored in `claims.json`.

    Attributes:
        id: The claim's id.
        text: The claim in words.
        verdict: Whether the claim holds.
        why: A sentence that explains the verdict.
        deciding: The comparison that is least favourable to the claim.
        comparisons: Every comparison that has a result.
        lines: The verdict on each line of the grid.
        remark: Any caveat, such as missing results.
        otherwise: The verdict under each other condition (checkpoints and what-if), by the condition's name.
        what_if: The full verdict under the sweep's `what_if` settings.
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
    """Judge a claim on the grid, at each of its checkpoints, and under the what-if named `what_if`, if any."""
    others = {f"at {epoch} epochs": judge(claim, cells, metric) for epoch, cells in grid.checkpoints.items()}
    if what_if:
        others[what_if] = judge(claim, grid.what_if, metric)
    verdict = judge(claim, grid.cells, metric)
    lines = [
        replace(line, otherwise={name: other.lines[number].verdict for name, other in others.items()})
        for number, line in enumerate(verdict.lines)
    ]
    otherwise = {name: other.verdict for name, other in others.items()}
    return replace(verdict, lines=lines, otherwise=otherwise, what_if=others[what_if] if what_if else None)


def judge(claim: Claim, cells: Sequence[Cell], metric: Metric) -> Verdict:
    """Judge a claim on one set of cells."""
    if absent := absent_value(claim, cells):
        return _unjudged(claim.id, claim.text, f"the grid has no {absent}")
    pairs = pairs_of(claim, cells, metric)
    compared = [_compared(pair, metric, len(pairs)) for pair in pairs]
    by_line: dict[str, list[tuple[str, Comparison | None]]] = {}
    for pair, comparison in zip(pairs, compared, strict=True):
        by_line.setdefault(pair.line, []).append((pair.at, comparison))
    lines = [_line(name, on_line) for name, on_line in by_line.items()]
    comparisons = [comparison for comparison in compared if comparison]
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
    why = _why(deciding, Counter(comparison.outcome for comparison in comparisons), len(pairs), remark)
    return Verdict(claim.id, claim.text, _decision(compared), why, deciding, comparisons, lines, remark)


def judge_published(
    published: Published, name: str, ours: Mapping[str, Mapping[str, float]], metrics: Sequence[Metric]
) -> list[Verdict]:
    """Judge whether each published score is reproduced within its tolerance.

    `ours` holds the comparable scores from this run, keyed by "validation" or "test" and then by metric.
    """
    labels = {metric.name: metric.label for metric in metrics}
    verdicts = []
    for stage, scores in {"validation": published.validation, "test": published.test}.items():
        for metric, score in scores.items():
            text = f"{name}: mean {stage} {labels.get(metric, metric)} is within {published.tolerance:g} of {score:g}"
            our_score = ours.get(stage, {}).get(metric)
            if our_score is None:
                verdicts.append(_unjudged(stage, text, "it was published for other data or another task"))
                continue
            distance = abs(our_score - score)
            between = f"minus the distance of our {our_score:.4f} from {score:g}"
            outcome: Outcome = "passes" if distance <= published.tolerance else "fails"
            gap = Comparison(between, Interval(-distance), -published.tolerance, outcome)
            why = f"Ours is {our_score:.4f}, which is {distance:.4f} away."
            verdicts.append(Verdict(stage, text, _decision([gap]), why, gap, [gap]))
    return verdicts


def _unjudged(name: str, text: str, remark: str) -> Verdict:
    return Verdict(name, text, "inconclusive", f"It cannot be judged: {remark}.", remark=remark)


def _compared(pair: Pair, metric: Metric, count: int) -> Comparison | None:
    """Test one of a claim's `count` comparisons. Return None if either cell has no result."""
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


def _decision(comparisons: Sequence[Comparison | None]) -> Decision:
    outcomes = {comparison.outcome if comparison else "open" for comparison in comparisons}
    if "fails" in outcomes:
        return "does not hold"
    return "inconclusive" if "open" in outcomes else "holds"


def _line(name: str, on_line: Sequence[tuple[str, Comparison | None]]) -> Line:
    """Judge one line. `on_line` holds each comparison's position on the line, and the comparison."""
    return Line(
        name=name,
        verdict=_decision([comparison for _, comparison in on_line]),
        passed=sum(comparison.outcome == "passes" for _, comparison in on_line if comparison),
        count=len(on_line),
        places=[at for at, _ in on_line if at],
        ahead_at=[at for at, comparison in on_line if at and comparison and comparison.effect.estimate > 0],
    )


def _favour(comparison: Comparison) -> tuple[int, float]:
    """Return a sort key that puts the comparison least favourable to the claim first."""
    rank = ("fails", "open", "passes").index(comparison.outcome)
    return rank, comparison.effect.estimate - comparison.threshold


def _why(deciding: Comparison, outcomes: Counter[Outcome], count: int, remark: str) -> str:
    passing = f"{outcomes['passes']} {'passes' if outcomes['passes'] == 1 else 'pass'}"
    failing = f"{outcomes['fails']} {'fails' if outcomes['fails'] == 1 else 'fail'}"
    tally = f"Of {plural(count, 'comparison')}, {passing} and {failing}"
    effect = deciding.effect
    standing = f"{'a lead' if effect.estimate >= 0 else 'a loss'} of {abs(effect.estimate):.4f}"
    is_close = any(end is not None and abs(end - deciding.threshold) < 1e-4 for end in (effect.low, effect.high))
    digits = 6 if is_close else 4  # otherwise a rounded bound could look equal to the threshold
    bounds = f"{effect.low:+z.{digits}f} to {effect.high:+z.{digits}f}"
    margin = abs(deciding.threshold)
    needed = f"a loss of {margin:g} at most" if deciding.threshold < 0 else f"a lead of {margin:g}"
    ending = f" ({remark})" if remark else ""
    return f"{tally}; the weakest, {deciding.between}, shows {standing} ({bounds}) and needs {needed}{ending}."
