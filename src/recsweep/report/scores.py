"""The winner's test scores beside the baselines: of its predictions, of its lists, and by kind of user."""

from collections.abc import Mapping, Sequence

from recsweep.labels import cell_name, counted
from recsweep.report.blocks import Block, Table
from recsweep.report.result import OPTIMISTIC, SweepResult
from recsweep.report.tables import interval_text, score_text
from recsweep.tasks.list_metrics import FEWEST_USERS, USERS, descriptions, list_metrics
from recsweep.tasks.metrics import Metric

_Rows = Sequence[tuple[str, Mapping[str, float]]]


def scores(result: SweepResult) -> list[Block]:
    task = result.plan.task
    rows = [(result.winner_label, result.final_scores)]
    rows += [(label, result.tested.baselines[name]) for name, label in task.baseline_labels.items()]
    part = "test" if result.tested.test else "validation"
    if not result.is_scored:
        return [_withheld(result.final_scores)]
    blocks: list[Block] = [_how_tested(result), _table(part, rows, _labels(task.metrics))]
    if task.ranks:
        return [*blocks, _table("all lists", rows, descriptions(task.rules.cutoff))]
    return blocks + _lists(result)


def segments(result: SweepResult) -> Table | None:
    if not result.tested.segments:
        return None
    ranks = result.plan.task.ranks
    columns = {"model": f"test {result.plan.metric.label}"}
    columns.update(reversed(list(result.plan.task.baseline_labels.items())))
    rows = [
        [
            name,
            f"{segment.users if ranks else segment.ratings:,}",
            *(score_text(segment.scores.get(key)) for key in columns),
        ]
        for name, segment in result.tested.segments.items()
    ]
    return Table(["", "users" if ranks else result.noun, *columns.values()], rows)


def _how_tested(result: SweepResult) -> str:
    if not result.tested.interval:
        return OPTIMISTIC
    how = "refitted on all non-test" if result.split.refit else "trained on the first fold's training"
    length = f" for {result.epochs} epochs" if result.epochs > 1 else ""
    users = f"{result.final_scores[USERS]:,.0f} users" if result.plan.task.ranks else "users"
    return (
        f"Trial {result.winner.number}, {how} {result.noun}{length}, has test {result.plan.metric.label} "
        f"{interval_text(result.tested.interval)} (95% interval over {users})."
    )


def _lists(result: SweepResult) -> list[Block]:
    """Of a model that predicts: the lists that `recommend` gives in either order."""
    own = result.winner_label
    ranker = result.ranker
    if ranker:
        name = cell_name(ranker.settings, ranker.label)
        chosen = "chosen on validation data" if ranker.validation else "that no validation data could tune"
        order = f"Lists show {own}'s predictions, and are ordered by a ranker {chosen}: {name}."
    else:
        order = f"Lists are ordered by {own}'s predictions."
    if not result.lists:
        return [order]
    cutoff = result.plan.search.cutoff
    metrics = list_metrics(cutoff)[:2]
    if metrics[0].name not in result.lists:
        return [f"{order} {_withheld(result.lists)}"]
    rows = [(f"recommend, by {ranker.label if ranker else own}", result.lists)]
    if ranker:
        rows.append((f"order=prediction, by {own}", result.final_scores))
    rows.append(("popularity", result.tested.baselines.get("popularity", {})))
    if USERS in result.lists:
        order += f" They are scored on the test likes of {result.lists[USERS]:,.0f} users."
    return [order, _table("test lists", rows, _labels(metrics) | descriptions(cutoff))]


def _withheld(found: Mapping[str, float]) -> str:
    users = counted(round(found[USERS]), "user")
    return (
        f"The scores of lists are withheld: they would rest on {users} with both a history and something to find, "
        f"and need {FEWEST_USERS}."
    )


def _labels(metrics: Sequence[Metric]) -> dict[str, str]:
    return {metric.name: metric.label for metric in metrics}


def _table(title: str, rows: _Rows, labels: Mapping[str, str]) -> Table:
    """Of the scores in `labels`, those that the first row has."""
    names = [name for name in labels if name in rows[0][1]]
    cells = [[label, *(score_text(found.get(name)) for name in names)] for label, found in rows]
    return Table([title, *(labels[name] for name in names)], cells)
