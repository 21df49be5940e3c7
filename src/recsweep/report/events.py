"""What each event type turned out to be worth, relative to the target."""

from collections.abc import Sequence

from recsweep.models.base import EVENT_WEIGHTS
from recsweep.rendering.blocks import Block, Table
from recsweep.report.result import SweepResult
from recsweep.util.text import format_value

EVENT_WORTH = "What each event is worth"  # the title of its section


def event_worth(results: Sequence[SweepResult]) -> list[Block]:
    """Tabulate each event type's weight in the best trial of each sweep. Empty if the data has only target events."""
    results = [result for result in results if result.plan.model.event_weights]
    if not results:
        return []
    counts = results[0].data["events"]
    target, *others = counts
    rows = [[target, f"{counts[target]:,}", *["1 (the target)"] * len(results)]]
    rows += [[name, f"{counts[name]:,}", *(_weight(result, name) for result in results)] for name in others]
    labels = [result.plan.model.display_name for result in results]
    header = ["event", "rows", *(labels if labels[1:] else [f"weight in {labels[0]}"])]
    return [Table(header, rows), f"A weight is what one event counts for, where one {target} event counts for 1."]


def _weight(result: SweepResult, event: str) -> str:
    setting = f"{EVENT_WEIGHTS}{event}"
    weight = result.plan.all_settings(result.winner.params)[setting]
    remarks = [*([] if weight else ["ignored"]), *([] if setting in result.plan.varying else ["not tuned"])]
    return f"{format_value(weight)} ({', '.join(remarks)})" if remarks else format_value(weight)
