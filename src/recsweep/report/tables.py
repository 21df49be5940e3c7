"""A sweep's results in tables and sentences, for the terminal and the page alike."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from recsweep.config.plan import Plan
from recsweep.config.space import Space
from recsweep.evaluation.intervals import Interval
from recsweep.evaluation.verdicts import Verdict
from recsweep.labels import counted, shown
from recsweep.report.blocks import Block, Table
from recsweep.report.result import SweepResult
from recsweep.search.trials import Trial, ranked, tally
from recsweep.tasks.list_metrics import FEWEST_USERS, USERS

_EDGE = 0.03


def score_text(score: float | None) -> str:
    return "" if score is None else f"{score:.4f}"


def interval_text(interval: Interval, sign: str = "") -> str:
    bounds = "" if interval.low is None else f" [{interval.low:{sign}z.4f}, {interval.high:{sign}z.4f}]"
    return f"{interval.estimate:{sign}z.4f}{bounds}"


def best_trials(plan: Plan, trials: Sequence[Trial], count: int = 5) -> Table | None:
    if not (best := ranked(trials, plan.metric)[:count]):
        return None
    header = ["trial", *plan.space, *(f"validation {metric.label}" for metric in plan.headline), "epoch"]
    rows = [
        [
            str(trial.number),
            *(shown(trial.params[name]) for name in plan.space),
            *(score_text(trial.scores[metric.name]) for metric in plan.headline),
            str(trial.epoch),
        ]
        for trial in best
    ]
    return Table(header, rows)


def seeds(results: Sequence[SweepResult], means: Mapping[str, Mapping[str, float]]) -> Table:
    """A row for each seed, and one for the `means`, which are by part and metric."""
    columns = [(part, metric) for part in means for metric in results[0].plan.headline]

    def row(label: str, found: Mapping[str, Mapping[str, float]], epochs: float) -> list[str]:
        return [label, *(score_text(found[part].get(metric.name)) for part, metric in columns), f"{epochs:g}"]

    rows = [row(str(result.plan.seed), result.summary, result.epochs) for result in results]
    rows.append(row("mean", means, round(fmean(result.epochs for result in results), 1)))
    return Table(["seed", *(f"{part} {metric.label}" for part, metric in columns), "epochs"], rows)


def ending(result: SweepResult) -> str:
    counts = ", ".join(f"{count} {state}" for state, count in tally(result.trials).items())
    text = f"The search stopped because {result.stopped}: {counts}, in {result.seconds:,.0f} s."
    if users := round(result.winner.scores.get(USERS, 0)):
        text += f" Each fold scored the lists of about {counted(users, 'user')}."
        if users < FEWEST_USERS:
            text += " That is too few to tell trials apart."
    return text


def edges(plan: Plan, winner: Trial) -> str:
    """A winner at the end of a range suggests that better values lie beyond it."""
    notes = []
    for name, value in winner.params.items():
        if _is_at_edge(plan.space, name, value):
            ends = plan.space.extremes(name)
            notes.append(f"{name}={shown(value)} (of {shown(min(ends))} to {shown(max(ends))})")
    stopping = plan.recipe(winner.params).stopping
    if stopping.patience and winner.epoch == stopping.epochs:
        notes.append(f"optimizer.epochs={stopping.epochs}")
    if not notes:
        return ""
    return f"The winner is at the edge of its range for {', '.join(notes)}. A wider range may do better."


def verdicts(found: Sequence[Verdict]) -> list[Block]:
    if not found:
        return []
    conditions = list(dict.fromkeys(name for verdict in found for name in verdict.otherwise))
    overview = Table(
        ["", "verdict", *conditions, "claim"],
        [[each.id, each.verdict, *(_beside(each, name) for name in conditions), each.text] for each in found],
    )
    evidence = Table(
        ["", "least favourable comparison", "advantage [95% interval]", "needed"],
        [_evidence(verdict) for verdict in found],
    )
    return [overview, evidence]


def _is_at_edge(space: Space, name: str, value: float) -> bool:
    """Text has no edge, and of two values each is one."""
    ends = space.extremes(name)
    values = space.values(name)
    if not all(type(end) in (int, float) for end in ends) or (values is not None and len(values) <= 2):
        return False
    place = math.log if space.is_log(name) else float
    low = place(min(ends))
    high = place(max(ends))
    return min(place(value) - low, high - place(value)) <= _EDGE * (high - low)


def _beside(verdict: Verdict, condition: str) -> str:
    other = verdict.otherwise.get(condition, "")
    return "same" if other == verdict.verdict else other


def _evidence(verdict: Verdict) -> list[str]:
    deciding = verdict.deciding
    if not deciding:
        return [verdict.id, verdict.remark, "", ""]
    comparison = f"{deciding.between}; {verdict.remark}" if verdict.remark else deciding.between
    return [verdict.id, comparison, interval_text(deciding.effect, "+"), f"{deciding.threshold:+g}"]
