"""The ranking of several tuned models. Every list here is in validation order, leader first."""

from collections.abc import Sequence

import pandas as pd

from recsweep.arrays import Floats, Ints
from recsweep.evaluation.intervals import Interval, bootstrap_interval, resample_users
from recsweep.evaluation.metrics import Metric, metrics_of
from recsweep.labels import cell_name, model_label
from recsweep.report.blocks import Table
from recsweep.report.outcome import Outcome
from recsweep.report.tables import interval_text, score_text

METHOD = (
    "Models are ranked on validation data. Each test difference from the leader is paired, and positive where "
    "the model is worse. Its 95% interval resamples users, with Bonferroni's correction."
)


def gaps(metric: Metric, predictions: Sequence[Floats], truth: Floats, users: Ints) -> list[Interval]:
    """How far each model is behind the leader on the test ratings."""
    scores = [metric.sign * metric(model, truth) for model in predictions]
    resampled = metric.sign * resample_users(metric, predictions, truth, users)
    others = range(1, len(scores))
    return [
        Interval(0.0),
        *(bootstrap_interval(scores[n] - scores[0], resampled[:, n] - resampled[:, 0], len(others)) for n in others),
    ]


def frame(outcomes: Sequence[Outcome], behind: Sequence[Interval]) -> pd.DataFrame:
    rows = [
        {"rank": rank, "model": outcome.config.model.name}
        | {f"validation_{name}": score for name, score in outcome.winner.scores.items()}
        | {f"test_{name}": score for name, score in (outcome.assessment.test or {}).items()}
        | {"behind": gap.estimate, "behind_low": gap.low, "behind_high": gap.high}
        | {"trials": len(outcome.trials), "seconds": round(outcome.seconds, 1), "study": outcome.study}
        for rank, (outcome, gap) in enumerate(zip(outcomes, behind, strict=True), start=1)
    ]
    return pd.DataFrame(rows)


def table(outcomes: Sequence[Outcome], behind: Sequence[Interval]) -> Table:
    metric = outcomes[0].config.metric
    tested = metrics_of(metric.task)
    header = ["model", f"validation {metric.label}", *(f"test {each.label}" for each in tested)]
    rows = [
        [
            model_label(outcome.config.model.name),
            score_text(outcome.winner.scores[metric.name]),
            *(score_text((outcome.assessment.test or {})[each.name]) for each in tested),
            "leader" if outcome is outcomes[0] else interval_text(gap, "+"),
            str(len(outcome.trials)),
            f"{outcome.seconds:.0f}",
        ]
        for outcome, gap in zip(outcomes, behind, strict=True)
    ]
    return Table([*header, f"test {metric.label} behind [95% interval]", "trials", "seconds"], rows)


def settings(outcomes: Sequence[Outcome]) -> Table:
    rows = [[model_label(each.config.model.name), cell_name(each.winner.params), str(each.epochs)] for each in outcomes]
    return Table(["model", "settings", "epochs"], rows)


def conclusion(outcomes: Sequence[Outcome], behind: Sequence[Interval]) -> str:
    leader, *others = (model_label(outcome.config.model.name) for outcome in outcomes)
    close = [name for name, gap in zip(others, behind[1:], strict=True) if gap.low is None or gap.low <= 0]
    verdict = f"is not clearly ahead of {', '.join(close)}" if close else "is clearly ahead of every other model"
    return f"{leader} leads on validation data. On the test ratings it {verdict}."
