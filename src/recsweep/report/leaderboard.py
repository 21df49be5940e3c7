"""The leaderboard of several tuned models.

`entrants` is always ordered by validation score, best first. `behind` holds each entrant's test gap to the leader.
"""

from collections.abc import Sequence
from statistics import fmean, stdev

import pandas as pd

from recsweep.evaluation.intervals import Interval
from recsweep.evaluation.results import mean_scores
from recsweep.rendering.blocks import Table
from recsweep.report.result import SweepResult
from recsweep.report.tables import interval_text, mean_text
from recsweep.util.text import format_params

Entrant = Sequence[SweepResult]  # one model's sweeps, one per seed

METHOD = (
    "Models are ranked on validation data. A model is behind the leader by a positive amount if its test score is "
    "worse. The 95% intervals come from a paired bootstrap over users, with a Bonferroni correction."
)
SEEDS = "Scores are means ± standard deviations over the seeds. The intervals include the variation between seeds."


def frame(entrants: Sequence[Entrant], behind: Sequence[Interval]) -> pd.DataFrame:
    """Return the content of `leaderboard.csv`."""
    rows = [
        {"rank": rank, "model": runs[0].plan.model.name}
        | _columns("validation", [run.winner.scores for run in runs])
        | _columns("test", [run.final_scores for run in runs])
        | {"behind": gap.estimate, "behind_low": gap.low, "behind_high": gap.high}
        | {"trials": _trials(runs), "seconds": round(_seconds(runs), 1), "study": " ".join(run.study for run in runs)}
        for rank, (runs, gap) in enumerate(zip(entrants, behind, strict=True), start=1)
    ]
    return pd.DataFrame(rows)


def table(entrants: Sequence[Entrant], behind: Sequence[Interval]) -> Table:
    """Return the leaderboard as a table for display."""
    metric = entrants[0][0].plan.metric
    headlines = entrants[0][0].plan.headline
    header = ["model", f"validation {metric.label}", *(f"test {headline.label}" for headline in headlines)]
    rows = [
        [
            _label(runs),
            mean_text([run.winner.scores[metric.name] for run in runs]),
            *(mean_text([run.final_scores[headline.name] for run in runs]) for headline in headlines),
            "leader" if runs is entrants[0] else interval_text(gap, "+"),
            str(_trials(runs)),
            f"{_seconds(runs):.0f}",
        ]
        for runs, gap in zip(entrants, behind, strict=True)
    ]
    return Table([*header, f"test {metric.label} behind the leader [95% interval]", "trials", "seconds"], rows)


def settings(entrants: Sequence[Entrant]) -> Table:
    """Return a table of each model's best hyperparameters under each seed."""
    rows = [
        [_label(runs), str(run.plan.seed), format_params(run.winner.params), str(run.epochs)]
        for runs in entrants
        for run in runs
    ]
    return Table(["model", "seed", "hyperparameters", "epochs"], rows)


def conclusion(entrants: Sequence[Entrant], behind: Sequence[Interval]) -> str:
    """Say which model leads on validation data, and whether it is clearly ahead on the test set."""
    leader, *others = map(_label, entrants)
    close = [name for name, gap in zip(others, behind[1:], strict=True) if gap.low is None or gap.low <= 0]
    verdict = f"is not clearly ahead of {', '.join(close)}" if close else "is clearly ahead of every other model"
    text = f"{leader} leads on validation data. On the test {entrants[0][0].noun} it {verdict}."
    return text if entrants[0][1:] else f"{text} That is for one split and one search: add seed=0,1,2 to repeat both."


def validation_loss(runs: Entrant) -> float:
    """Return a model's mean validation score over its seeds, signed so that lower is better."""
    metric = runs[0].plan.metric
    return metric.sign * fmean(run.winner.scores[metric.name] for run in runs)


def _columns(prefix: str, seeds: Sequence[dict[str, float]]) -> dict[str, float]:
    """Return each metric's mean over the seeds, and its standard deviation if there are several seeds."""
    columns = {}
    for name, mean in mean_scores(seeds).items():
        columns[f"{prefix}_{name}"] = mean
        if len(seeds) > 1:
            columns[f"{prefix}_{name}_deviation"] = stdev(scores[name] for scores in seeds)
    return columns


def _label(runs: Entrant) -> str:
    return runs[0].plan.model.display_name


def _trials(runs: Entrant) -> int:
    return sum(len(run.trials) for run in runs)


def _seconds(runs: Entrant) -> float:
    return sum(run.seconds for run in runs)
