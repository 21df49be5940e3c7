"""Sentences and tables that compare a model's test scores with the baselines', overall and by user segment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from recsweep.evaluation.intervals import Interval, PairedComparison
from recsweep.evaluation.results import mean_scores
from recsweep.rendering.blocks import Block, Table
from recsweep.report.result import OPTIMISTIC, ModelScores, SweepResult, lead_over
from recsweep.report.tables import interval_text, score_text
from recsweep.tasks import Metric, Task, separate_list_task
from recsweep.tasks.list_metrics import LIST_USERS, MIN_USERS, list_statistics
from recsweep.tasks.ranking import list_task
from recsweep.util.text import format_params, plural

_COLD_SHARE = 0.05
_Rows = Sequence[tuple[str, Mapping[str, float]]]


def of_sweep(result: SweepResult) -> list[Block]:
    """Describe how a sweep's best trial was tested, its scores beside the baselines', and the saved model."""
    scored = result.scored
    if scored.metric.name not in scored.scores:
        return [_withheld(scored.scores), _what_is_saved(result)]
    order = None
    if ranker := result.ranker:
        chosen = "chosen on validation data" if ranker.validation else "that could not be tuned on validation data"
        order = f"{format_params(ranker.settings, ranker.label)}, a separate ranking model {chosen}"
    return [_how_tested(result), *_tables(scored, order), _what_is_saved(result)]


def of_saved_model(scored: ModelScores) -> list[Block | None]:
    """Describe a saved model's scores on new data, for `recsweep evaluate`."""
    assert scored.tested.interval
    score = f"The model has {_with_interval(scored, scored.tested.interval)}."
    answer = against_baseline([replace(scored, label=scored.label.capitalize())])
    return [score, *_tables(scored, scored.ranker), cold_segments(scored), answer]


def against_baseline(runs: Sequence[ModelScores]) -> str:
    """Say how much better or worse the model is than the best baseline, with a confidence interval.

    `runs` holds the model's scores under each seed.
    """
    scored = runs[0]
    metric = scored.metric
    label = scored.label if all(run.label == scored.label for run in runs) else "The best model"
    score = mean_scores([run.scores for run in runs]).get(metric.name)
    if score is None:
        return f"{label} has no test score: there are too few users to score."
    leads = {text: lead for name, text in scored.baseline_labels().items() if (lead := lead_over(runs, name))}
    held_out = "test" if scored.tested.test else "validation"
    score_is = f"{'mean ' if runs[1:] else ''}{held_out} {metric.label} is {score:.4f}"
    if not leads:
        return f"{label}'s {score_is}. No baseline has a score to compare it with."
    baseline, lead = min(leads.items(), key=lambda item: item[1].interval.estimate)
    gap = score - lead.other
    if not round(gap, 4):
        return f"{label} ties with the best baseline, {baseline}: its {score_is}."
    size = f"{abs(gap / lead.other):.1%}" if lead.other else f"{abs(gap):.4f}"
    direction = "better" if lead.interval.estimate > 0 else "worse"
    return (
        f"{label} {_outcome(lead.interval)} the best baseline, {baseline}: its {score_is}, "
        f"which is {size} {direction} than {baseline} ({lead.other:.4f}). {lead_sentence(lead)}"
    )


def lead_sentence(lead: PairedComparison) -> str:
    """State a model's lead with its confidence interval. A negative lead means that the model is worse."""
    if lead.interval.low is None:
        return "There is no confidence interval for that difference, so it may be noise."
    return f"The model's lead is {interval_text(lead.interval, '+')} (95% bootstrap interval, paired by user)."


def segments(scored: ModelScores) -> Table | None:
    """Return a table of the test scores by segment, such as cold-start users, or None if there are no segments."""
    if not scored.tested.segments:
        return None
    columns = {"model": f"test {scored.metric.label}"}
    columns.update(reversed(list(scored.baseline_labels().items())))
    rows = [
        [
            name,
            "" if segment.users is None else f"{segment.users:,}",
            f"{segment.ratings:,}",
            *(score_text(segment.scores.get(key)) for key in columns),
        ]
        for name, segment in scored.tested.segments.items()
    ]
    return Table(["", "users", scored.noun, *columns.values()], rows)


def cold_segments(scored: ModelScores) -> Table | None:
    """Return the `segments` table only if enough test interactions have a cold-start user or item to matter."""
    return segments(scored) if scored.tested.cold_share > _COLD_SHARE else None


def _outcome(lead: Interval) -> str:
    """Return the verb for a lead. It is "beats" or "loses to" only if the interval excludes zero."""
    position = "ahead of" if lead.estimate > 0 else "behind"
    if lead.low is None or lead.high is None:
        return f"is {position}"
    if lead.low <= 0 <= lead.high:
        return f"is not clearly {position}"
    return "beats" if lead.estimate > 0 else "loses to"


def _how_tested(result: SweepResult) -> str:
    if not result.tested.interval:
        return OPTIMISTIC
    how = "refitted on all non-test" if result.config.split.refit else "trained on the first fold's training"
    length = f" for {result.epochs} epochs" if result.epochs > 1 else ""
    score = _with_interval(result.scored, result.tested.interval)
    return f"Trial {result.winner.number}, {how} {result.noun}{length}, has {score}."


def _with_interval(scored: ModelScores, interval: Interval) -> str:
    users = plural(scored.tested.users, "user") if scored.tested.users else "users"
    return f"test {scored.metric.label} {interval_text(interval)} (95% bootstrap interval over {users})"


def _what_is_saved(result: SweepResult) -> str:
    not_test = ", but not on the test file" if result.config.splitter.takes_test_file else ""
    validation = " and the validation file" if result.config.data.validation_path else ""
    return f"The saved model is the best trial, retrained on all of {result.data['name']}{validation}{not_test}."


def _tables(scored: ModelScores, ranker: str | None) -> list[Block]:
    """Return the tables of scores and top-N scores. `ranker` describes the model's ranker, if it has one."""
    task = scored.task
    rows = [(scored.label, scored.scores), *_baselines(scored, task)]
    table = _table("test" if scored.tested.test else "validation", rows, _labels(task.metrics))
    if not separate_list_task(task):
        return [table, _table("top-N statistics", rows, list_statistics(task.list_options.cutoff))]
    predictions = f"{scored.label}'s predictions"
    unsorted = f" Their score column shows {predictions}, so it is not in descending order." if ranker else ""
    return [table, *_lists(scored, f"Recommendations are ordered by {ranker or predictions}.{unsorted}")]


def _baselines(scored: ModelScores, task: Task) -> _Rows:
    return [(label, scored.tested.baselines.get(name, {})) for name, label in scored.baseline_labels(task).items()]


def _lists(scored: ModelScores, order: str) -> list[Block]:
    """Describe the top-N scores of a rating or click model, in its ranker's order and in order of prediction."""
    if not scored.lists:
        return [order]
    ranking = list_task(scored.task)
    metrics = ranking.metrics[:2]
    if metrics[0].name not in scored.lists:
        return [f"{order} {_withheld(scored.lists)}"]
    rows = [(f"ordered by {scored.ranker or scored.label} (default)", scored.lists)]
    if scored.ranker:
        rows.append((f"ordered by {scored.label} (order=prediction)", scored.scores))
    if LIST_USERS in scored.lists:
        order += f" The lists are scored on the relevant test items of {scored.lists[LIST_USERS]:,.0f} known users."
    labels = _labels(metrics) | list_statistics(ranking.list_options.cutoff)
    return [order, _table("test top-N", [*rows, *_baselines(scored, ranking)], labels)]


def _withheld(scores: Mapping[str, float]) -> str:
    return (
        f"Top-N scores are withheld: they need {MIN_USERS} users with both a history and a relevant held-out item, "
        f"and this data has {scores[LIST_USERS]:.0f}."
    )


def _labels(metrics: Sequence[Metric]) -> dict[str, str]:
    return {metric.name: metric.label for metric in metrics}


def _table(title: str, rows: _Rows, labels: Mapping[str, str]) -> Table:
    """Return a table with a column for each metric in `labels` that the first row has a score for."""
    names = [name for name in labels if name in rows[0][1]]
    cells = [[label, *(score_text(scores.get(name)) for name in names)] for label, scores in rows]
    return Table([title, *(labels[name] for name in names)], cells)
