"""A sweep's results in tables and sentences, for the terminal and the page alike."""

import math
from collections.abc import Mapping, Sequence

from recsweep.config.schema import Config
from recsweep.evaluation.intervals import Interval
from recsweep.evaluation.metrics import METRICS
from recsweep.evaluation.ranking import LABELS
from recsweep.labels import model_label, shown
from recsweep.report.blocks import Block, Table
from recsweep.report.claims import Verdict
from recsweep.report.outcome import OPTIMISTIC, Outcome
from recsweep.search.trials import Trial, ranked, tally

_BASELINES = {"mean": "mean only", "biases": "biases only", "popularity": "popularity"}
_EDGE = 0.03


def score_text(score: float | None) -> str:
    return "" if score is None else f"{score:.4f}"


def interval_text(interval: Interval, sign: str = "") -> str:
    bounds = "" if interval.low is None else f" [{interval.low:{sign}.4f}, {interval.high:{sign}.4f}]"
    return f"{interval.estimate:{sign}.4f}{bounds}"


def metric_label(name: str) -> str:
    return METRICS[name].label if name in METRICS else LABELS[name]


def best_trials(config: Config, trials: Sequence[Trial], count: int = 5) -> Table | None:
    if not (best := ranked(trials, config.metric)[:count]):
        return None
    header = ["trial", *config.space, *(f"validation {metric_label(name)}" for name in best[0].scores), "epoch"]
    rows = [
        [
            str(trial.number),
            *(shown(trial.params[name]) for name in config.space),
            *map(score_text, trial.scores.values()),
            str(trial.mean.epoch if trial.mean else ""),
        ]
        for trial in best
    ]
    return Table(header, rows)


def scores(outcome: Outcome) -> list[Block]:
    """The winner beside the baselines."""
    config, found = outcome.config, outcome.assessment
    own = found.test or outcome.winner.scores
    name = outcome.winner.params.get("variant", model_label(config.model.name))
    rows: dict[str, Mapping[str, float]] = {name: own} | {_BASELINES[key]: row for key, row in found.baselines.items()}
    table = Table(
        ["test" if found.test else "validation", *map(metric_label, own)],
        [[label, *(score_text(row.get(key)) for key in own)] for label, row in rows.items()],
    )
    if not found.interval:
        return [OPTIMISTIC, table]
    trained = (
        "refitted on all non-test ratings" if config.split.refit else "trained on the first fold's training ratings"
    )
    sentence = (
        f"Trial {outcome.winner.number}, {trained} for {outcome.epochs} epochs, has test {config.metric.label} "
        f"{interval_text(found.interval)} (95% interval over users)."
    )
    return [sentence, table]


def segments(outcome: Outcome) -> Table | None:
    if not (parts := outcome.assessment.segments):
        return None
    columns = {"model": f"test {outcome.config.metric.label}", "biases": "biases only", "mean": "mean only"}
    rows = [
        [name, f"{part.ratings:,}", *(score_text(part.scores.get(key)) for key in columns)]
        for name, part in parts.items()
    ]
    return Table(["", "ratings", *columns.values()], rows)


def ending(outcome: Outcome) -> str:
    counts = ", ".join(f"{count} {state}" for state, count in tally(outcome.trials).items())
    return f"The search stopped because {outcome.stopped}: {counts}, in {outcome.seconds:,.0f} s."


def edges(outcome: Outcome) -> str:
    """A winner at the end of a range suggests that better values lie beyond it."""
    space, optimizer, notes = outcome.config.space, outcome.config.optimizer, []
    for name, value in outcome.winner.params.items():
        values = space.extremes(name)
        if all(type(each) in (int, float) for each in values) and len(space.values(name) or range(3)) > 2:
            low, at, high = map(math.log if space.is_log(name) else float, (min(values), value, max(values)))
            if min(at - low, high - at) <= _EDGE * (high - low):
                notes.append(f"{name}={shown(value)} (of {shown(min(values))} to {shown(max(values))})")
    if optimizer and optimizer.patience and outcome.epochs >= optimizer.epochs:
        notes.append(f"optimizer.epochs={optimizer.epochs}")
    return (
        f"The winner is at the edge of its range for {', '.join(notes)}. A wider range may do better." if notes else ""
    )


def verdicts(found: Sequence[Verdict]) -> list[Block]:
    if not found:
        return []
    conditions = list(dict.fromkeys(name for verdict in found for name in verdict.otherwise))
    overview = Table(
        ["", "verdict", *conditions, "claim"],
        [[v.id, v.verdict, *(_beside(v, name) for name in conditions), v.text] for v in found],
    )
    evidence = Table(
        ["", "least favourable comparison", "advantage [95% interval]", "needed"],
        [
            [v.id, "; ".join(filter(None, (d.between, v.remark))), interval_text(d.effect, "+"), f"{d.threshold:+g}"]
            if (d := v.deciding)
            else [v.id, v.remark, "", ""]
            for v in found
        ],
    )
    return [overview, evidence]


def _beside(verdict: Verdict, condition: str) -> str:
    other = verdict.otherwise.get(condition, "")
    return "same" if other == verdict.verdict else other
