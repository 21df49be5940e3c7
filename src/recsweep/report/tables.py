"""Tables and sentences about a sweep's trials, shared by the console output and the report."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from recsweep.config.plan import Plan
from recsweep.evaluation.intervals import Interval
from recsweep.rendering.blocks import Table
from recsweep.report.result import SweepResult
from recsweep.search.trials import Trial, count_states, ranked
from recsweep.tasks.list_metrics import LIST_USERS, MIN_USERS
from recsweep.util.text import format_params, format_value, plural


def score_text(score: float | None) -> str:
    """Format a score to four decimal places. A missing score is an empty string."""
    return "" if score is None else f"{score:.4f}"


def mean_text(scores: Sequence[float]) -> str:
    """Format one score per seed as a mean, with the standard deviation if there are several."""
    return score_text(scores[0]) if len(scores) == 1 else f"{fmean(scores):.4f} ± {stdev(scores):.4f}"


def interval_text(interval: Interval, sign: str = "") -> str:
    """Format an estimate with its bounds, if it has any. With `sign="+"`, positive numbers show their sign."""
    bounds = "" if interval.low is None else f" [{interval.low:{sign}z.4f}, {interval.high:{sign}z.4f}]"
    return f"{interval.estimate:{sign}z.4f}{bounds}"


def best_trials(plan: Plan, trials: Sequence[Trial], count: int = 5) -> Table | None:
    """Return a table of the `count` best trials, or None if no trial completed."""
    header = ["trial", *(f"validation {metric.label}" for metric in plan.headline), *plan.space, "epoch"]
    rows = [
        [
            str(trial.number),
            *(score_text(trial.scores[metric.name]) for metric in plan.headline),
            *(format_value(trial.params[name]) for name in plan.space),
            str(trial.epoch),
        ]
        for trial in ranked(trials, plan.metric)[:count]
    ]
    return Table(header, rows) if rows else None


def seeds(results: Sequence[SweepResult], means: Mapping[str, Mapping[str, float]]) -> Table:
    """Return a table with a row for each seed, and a last row of means and standard deviations.

    `means` selects the columns. It is keyed by "validation" or "test", and then by metric.
    """
    columns = [(stage, metric) for stage in means for metric in results[0].plan.headline if metric.name in means[stage]]
    summaries = [result.summary for result in results]
    scores = [[summary[stage][metric.name] for summary in summaries] for stage, metric in columns]
    rows = [
        [str(result.plan.seed), *(score_text(column[row]) for column in scores), str(result.epochs)]
        for row, result in enumerate(results)
    ]
    rows.append(["mean", *map(mean_text, scores), f"{round(fmean(result.epochs for result in results), 1):g}"])
    return Table(["seed", *(f"{stage} {metric.label}" for stage, metric in columns), "epochs"], rows)


def ending(result: SweepResult) -> str:
    """Say why the search stopped, how its trials ended and how long it took."""
    counts = ", ".join(f"{count} {state}" for state, count in count_states(result.trials).items())
    text = f"The search stopped because {result.stopped}: {counts}, in {result.seconds:,.0f} s."
    if inherited := sum(bool(trial.source) for trial in result.trials):
        text += f" Of these trials, {inherited:,} came from an earlier sweep."
    if users := round(result.winner.scores.get(LIST_USERS, 0)):
        text += f" Each fold scored the top-N lists of about {plural(users, 'user')}."
        if users < MIN_USERS:
            text += " That is too few to tell trials apart."
    return text


def failures(trials: Sequence[Trial], count: int) -> Table | None:
    """Return a table of the first `count` failed trials with their reasons, or None if no trial failed."""
    failed = [trial for trial in trials if trial.state == "failed"]
    rows = [[str(trial.number), format_params(trial.params), trial.reason] for trial in failed[:count]]
    if len(failed) > count:
        rows.append([f"{len(failed) - count:,} more", "", "see trials.csv"])
    return Table(["failed trial", "hyperparameters", "reason"], rows) if rows else None
