"""The ranking of several tuned models. Every list here is in validation order, leader first."""

from collections.abc import Sequence
from statistics import fmean, stdev

import pandas as pd

from recsweep.evaluation.intervals import Interval
from recsweep.evaluation.results import mean_scores
from recsweep.rendering.blocks import Table
from recsweep.report.result import SweepResult
from recsweep.report.tables import interval_text, mean_text
from recsweep.util.text import format_params

Entrant = Sequence[SweepResult]  # one model, under each seed

METHOD = (
    "Models are ranked on validation data. Each test difference from the leader is paired, and positive where "
    "the model is worse. Its 95% interval resamples users, with Bonferroni's correction."
)
SEEDS = "Scores are means ± deviations over the seeds, whose variation the intervals count too."


def frame(entrants: Sequence[Entrant], behind: Sequence[Interval]) -> pd.DataFrame:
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
    metric = entrants[0][0].plan.metric
    tested = entrants[0][0].plan.headline
    header = ["model", f"validation {metric.label}", *(f"test {each.label}" for each in tested)]
    rows = [
        [
            _label(runs),
            mean_text([run.winner.scores[metric.name] for run in runs]),
            *(mean_text([run.final_scores[each.name] for run in runs]) for each in tested),
            "leader" if runs is entrants[0] else interval_text(gap, "+"),
            str(_trials(runs)),
            f"{_seconds(runs):.0f}",
        ]
        for runs, gap in zip(entrants, behind, strict=True)
    ]
    return Table([*header, f"test {metric.label} behind [95% interval]", "trials", "seconds"], rows)


def settings(entrants: Sequence[Entrant]) -> Table:
    rows = [
        [_label(runs), str(run.plan.seed), format_params(run.winner.params), str(run.epochs)]
        for runs in entrants
        for run in runs
    ]
    return Table(["model", "seed", "settings", "epochs"], rows)


def conclusion(entrants: Sequence[Entrant], behind: Sequence[Interval]) -> str:
    leader, *others = map(_label, entrants)
    close = [name for name, gap in zip(others, behind[1:], strict=True) if gap.low is None or gap.low <= 0]
    verdict = f"is not clearly ahead of {', '.join(close)}" if close else "is clearly ahead of every other model"
    return f"{leader} leads on validation data. On the test {entrants[0][0].noun} it {verdict}."


def validation_loss(runs: Entrant) -> float:
    metric = runs[0].plan.metric
    return metric.sign * fmean(run.winner.scores[metric.name] for run in runs)


def _columns(part: str, seeds: Sequence[dict[str, float]]) -> dict[str, float]:
    columns = {}
    for name, mean in mean_scores(seeds).items():
        columns[f"{part}_{name}"] = mean
        if len(seeds) > 1:
            columns[f"{part}_{name}_deviation"] = stdev(scores[name] for scores in seeds)
    return columns


def _label(runs: Entrant) -> str:
    return runs[0].plan.model.display_name


def _trials(runs: Entrant) -> int:
    return sum(len(run.trials) for run in runs)


def _seconds(runs: Entrant) -> float:
    return sum(run.seconds for run in runs)
