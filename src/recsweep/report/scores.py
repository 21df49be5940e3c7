"""A model's test scores beside the baselines: of its predictions, of its lists, and by kind of user."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from recsweep.evaluation.intervals import Interval, Lead
from recsweep.evaluation.results import mean_scores
from recsweep.rendering.blocks import Block, Table
from recsweep.report.result import OPTIMISTIC, ModelScores, SweepResult, lead_over
from recsweep.report.tables import interval_text, score_text
from recsweep.tasks import Metric, Ranking, Task, separate_list_task
from recsweep.tasks.list_metrics import LIST_USERS, MIN_USERS, list_statistics
from recsweep.util.text import format_params, plural

_COLD_SHARE = 0.05
_Rows = Sequence[tuple[str, Mapping[str, float]]]


def of_sweep(result: SweepResult) -> list[Block]:
    scored = result.scored
    if scored.metric.name not in scored.own:
        return [_withheld(scored.own), _what_is_saved(result)]
    order = None
    if ranker := result.ranker:
        chosen = "chosen on validation data" if ranker.validation else "that no validation data could tune"
        order = f"a ranker {chosen}: {format_params(ranker.settings, ranker.label)}"
    return [_how_tested(result), *_tables(scored, order), _what_is_saved(result)]


def of_saved_model(scored: ModelScores) -> list[Block | None]:
    assert scored.tested.interval
    score = f"It has {_with_interval(scored, scored.tested.interval)}."
    answer = against_baseline([replace(scored, label=scored.label.capitalize())])
    return [score, *_tables(scored, scored.ranker), cold_segments(scored), answer]


def against_baseline(runs: Sequence[ModelScores]) -> str:
    """The answer: how far the model is ahead of the best baseline, and how sure that is. `runs` are its seeds."""
    scored = runs[0]
    metric = scored.metric
    label = scored.label if all(run.label == scored.label for run in runs) else "The winner"
    own = mean_scores([run.own for run in runs]).get(metric.name)
    if own is None:
        return f"{label} has no test score: there are too few users to score."
    labels = scored.task.baseline_labels
    leads = {baseline: lead for name, baseline in labels.items() if (lead := lead_over(runs, name))}
    has = f"{'mean ' if runs[1:] else ''}{'test' if scored.tested.test else 'validation'} {metric.label} is {own:.4f}"
    if not leads:
        return f"{label}'s {has}, and no baseline has one."
    rival, lead = min(leads.items(), key=lambda each: each[1].interval.estimate)
    gap = own - lead.other
    if not round(gap, 4):
        return f"{label} ties with the best baseline, {rival}: its {has}."
    share = f" ({abs(gap / lead.other):.1%})" if lead.other else ""
    return (
        f"{label} {_outcome(lead.interval)} the best baseline, {rival}: its {has}, which is {abs(gap):.4f}{share} "
        f"{'higher' if gap > 0 else 'lower'}, and {'higher' if metric.maximise else 'lower'} is better. "
        f"{lead_sentence(lead)}"
    )


def lead_sentence(lead: Lead) -> str:
    if lead.interval.low is None:
        return "There is no interval for that difference, so it may be noise."
    return f"Its lead is {interval_text(lead.interval, '+')} (95% interval, paired by user)."


def segments(scored: ModelScores) -> Table | None:
    if not scored.tested.segments:
        return None
    columns = {"model": f"test {scored.metric.label}"}
    columns.update(reversed(list(scored.task.baseline_labels.items())))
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
    """Cold and warm errors apart, where cold rows are enough to matter."""
    return segments(scored) if scored.tested.cold_share > _COLD_SHARE else None


def _outcome(lead: Interval) -> str:
    """It says "beats" or "lost to" only where the interval excludes zero."""
    side = "ahead of" if lead.estimate > 0 else "behind"
    if lead.low is None or lead.high is None:
        return f"is {side}"
    if lead.low <= 0 <= lead.high:
        return f"is not clearly {side}"
    return "beats" if lead.estimate > 0 else "lost to"


def _how_tested(result: SweepResult) -> str:
    if not result.tested.interval:
        return OPTIMISTIC
    how = "refitted on all non-test" if result.config.split.refit else "trained on the first fold's training"
    length = f" for {result.epochs} epochs" if result.epochs > 1 else ""
    score = _with_interval(result.scored, result.tested.interval)
    return f"Trial {result.winner.number}, {how} {result.noun}{length}, has {score}."


def _with_interval(scored: ModelScores, interval: Interval) -> str:
    users = plural(scored.tested.users, "user") if scored.tested.users else "users"
    return f"test {scored.metric.label} {interval_text(interval)} (95% interval over {users})"


def _what_is_saved(result: SweepResult) -> str:
    again = " again, after the test," if result.config.splitter.cuts_test else ""
    but = ", and on none of the test file" if result.config.splitter.takes_test_file else ""
    return f"The saved model is trained{again} on every row of {result.data['name']}{but}."


def _tables(scored: ModelScores, ranker: str | None) -> list[Block]:
    """`ranker` is what there is to say of one."""
    task = scored.task
    rows = [(scored.label, scored.own), *_baselines(scored, task)]
    table = _table("test" if scored.tested.test else "validation", rows, _labels(task.metrics))
    if not separate_list_task(task):
        return [table, _table("all lists", rows, list_statistics(task.rules.cutoff))]
    if ranker:
        return [table, *_lists(scored, f"Lists show {scored.label}'s predictions, and are ordered by {ranker}.")]
    return [table, *_lists(scored, f"Lists are ordered by {scored.label}'s predictions.")]


def _baselines(scored: ModelScores, task: Task) -> _Rows:
    return [(label, scored.tested.baselines.get(name, {})) for name, label in task.baseline_labels.items()]


def _lists(scored: ModelScores, order: str) -> list[Block]:
    """Of a model that predicts: the lists that `recommend` gives in either order."""
    if not scored.lists:
        return [order]
    ranking = Ranking(scored.task.rules)
    metrics = ranking.metrics[:2]
    if metrics[0].name not in scored.lists:
        return [f"{order} {_withheld(scored.lists)}"]
    rows = [(f"recommend, by {scored.ranker or scored.label}", scored.lists)]
    if scored.ranker:
        rows.append((f"order=prediction, by {scored.label}", scored.own))
    if LIST_USERS in scored.lists:
        order += f" They are scored on the test likes of {scored.lists[LIST_USERS]:,.0f} users."
    labels = _labels(metrics) | list_statistics(ranking.rules.cutoff)
    return [order, _table("test lists", [*rows, *_baselines(scored, ranking)], labels)]


def _withheld(found: Mapping[str, float]) -> str:
    users = plural(round(found[LIST_USERS]), "user")
    return (
        f"The scores of lists are withheld: they would rest on {users} with both a history and something to find, "
        f"and need {MIN_USERS}."
    )


def _labels(metrics: Sequence[Metric]) -> dict[str, str]:
    return {metric.name: metric.label for metric in metrics}


def _table(title: str, rows: _Rows, labels: Mapping[str, str]) -> Table:
    """Of the scores in `labels`, those that the first row has."""
    names = [name for name in labels if name in rows[0][1]]
    cells = [[label, *(score_text(found.get(name)) for name in names)] for label, found in rows]
    return Table([title, *(labels[name] for name in names)], cells)
