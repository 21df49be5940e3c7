"""The ranking of several tuned models. Every list here is in validation order, leader first."""

from collections.abc import Sequence

import pandas as pd

from recsweep.evaluation.intervals import Interval
from recsweep.labels import cell_name
from recsweep.report.blocks import Table
from recsweep.report.result import SweepResult
from recsweep.report.tables import interval_text, score_text

METHOD = (
    "Models are ranked on validation data. Each test difference from the leader is paired, and positive where "
    "the model is worse. Its 95% interval resamples users, with Bonferroni's correction."
)


def frame(results: Sequence[SweepResult], behind: Sequence[Interval]) -> pd.DataFrame:
    rows = [
        {"rank": rank, "model": result.plan.model.name}
        | {f"validation_{name}": score for name, score in result.winner.scores.items()}
        | {f"test_{name}": score for name, score in result.final_scores.items()}
        | {"behind": gap.estimate, "behind_low": gap.low, "behind_high": gap.high}
        | {"trials": len(result.trials), "seconds": round(result.seconds, 1), "study": result.study}
        for rank, (result, gap) in enumerate(zip(results, behind, strict=True), start=1)
    ]
    return pd.DataFrame(rows)


def table(results: Sequence[SweepResult], behind: Sequence[Interval]) -> Table:
    metric = results[0].plan.metric
    tested = results[0].plan.headline
    header = ["model", f"validation {metric.label}", *(f"test {each.label}" for each in tested)]
    rows = [
        [
            result.plan.model.display_name,
            score_text(result.winner.scores[metric.name]),
            *(score_text(result.final_scores[each.name]) for each in tested),
            "leader" if result is results[0] else interval_text(gap, "+"),
            str(len(result.trials)),
            f"{result.seconds:.0f}",
        ]
        for result, gap in zip(results, behind, strict=True)
    ]
    return Table([*header, f"test {metric.label} behind [95% interval]", "trials", "seconds"], rows)


def settings(results: Sequence[SweepResult]) -> Table:
    rows = [[each.plan.model.display_name, cell_name(each.winner.params), str(each.epochs)] for each in results]
    return Table(["model", "settings", "epochs"], rows)


def conclusion(results: Sequence[SweepResult], behind: Sequence[Interval]) -> str:
    leader, *others = (result.plan.model.display_name for result in results)
    close = [name for name, gap in zip(others, behind[1:], strict=True) if gap.low is None or gap.low <= 0]
    verdict = f"is not clearly ahead of {', '.join(close)}" if close else "is clearly ahead of every other model"
    return f"{leader} leads on validation data. On the test {results[0].noun} it {verdict}."
