"""Describing a data set: the line on how it was read, and its statistics, including the paper's table 1."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tabulate import tabulate

from recsweep.data import Dataset, Scale
from recsweep.data.times import format_period, normalise_times
from recsweep.ingest.settings import DataSettings
from recsweep.ingest.table_reader import ParsedTable
from recsweep.util.text import excerpt, plural, printable

_BANDS = {"under 50": 0, "50-99": 50, "100-199": 100, "200-299": 200, "300-499": 300, "500 or more": 500}
_MAX_NAMED = 20
_MANY_REPEATS = 0.1


def summary_line(data: Dataset, parsed: ParsedTable, settings: DataSettings, inside: Path | None) -> str:
    """Return the "Read ..." line: the format, the columns, the size and the rows that were dropped."""
    table_format = f"{inside}: {parsed.format}" if inside else parsed.format
    roles = ", ".join(f"{role}={excerpt(name, 40)}" for role, name in parsed.roles.items())
    rows, users, items = data.counts.values()
    size = f"{rows:,} {data.noun}, {users:,} users, {items:,} items"
    parts = [f"Read {data.name} ({table_format}; {roles}): {_contents(data, size, settings)}"]
    if data.test:
        validated = 0 if data.is_validation is None else int(data.is_validation.sum())
        validation = f", {validated:,} in the validation file" if validated else ""
        trained = len(data.interactions) - validated
        parts.append(f"{trained:,} to train on{validation} and {len(data.test):,} in the test file")
    if data.events.target:
        target, *others = (f"{count:,} {excerpt(name, 40)}" for name, count in data.event_counts.items())
        parts.append(f"events: {target} to predict" + (f", and {', '.join(others)} as history" if others else ""))
    lists = {
        "attributes": [*data.users.attributes, *data.items.attributes],
        "context": [field.name for field in data.context],
        "not used:": parsed.unused,
    }
    parts += [f"{title} {_listed(names)}" for title, names in lists.items() if names]
    dropped = [f"{count:,} {reason}" for reason, count in parsed.dropped.items() if count]
    parts.append(f"dropped {', '.join(dropped)}" if dropped else "nothing dropped")
    return " ".join(["; ".join(parts) + ".", *_remarks(data, parsed, settings)])


def _remarks(data: Dataset, parsed: ParsedTable, settings: DataSettings) -> Iterator[str]:
    """Yield sentences about repeated pairs and about returned purchases."""
    rows = data.interactions
    targets = rows if rows.events is None else rows[rows.is_target]
    if data.pairs_recur and (count := data.repeats if targets is rows else targets.repeats()):
        share = count / len(targets)
        repeats = (
            f"In {plural(count, 'row' if targets is rows else 'target event')} ({share:.0%}), a user-item pair repeats"
        )
        if data.kind == "log" and share >= _MANY_REPEATS and settings.seen == "exclude":
            repeats += ": data.seen=keep also recommends items that a user has interacted with before"
        yield f"{repeats}."
    for name, count in parsed.returns.items():
        if count:
            remedy = shlex.quote(f"data.columns.count={printable(name)}")
            yield (
                f"{excerpt(name, 40)} is negative in {plural(count, 'row')}, so returns are being counted as "
                f"purchases: {remedy} drops them."
            )


def describe(data: Dataset) -> str:
    """Format the data set's statistics and its distribution of interactions per user."""
    activity = np.bincount(data.whole.users)
    activity = activity[activity > 0]
    users, _ = np.histogram(activity, [*_BANDS.values(), np.inf])
    bands = zip(_BANDS, users.tolist(), strict=True)
    lines = [
        tabulate(_facts(data).items(), tablefmt="plain", disable_numparse=True),
        "",
        tabulate(bands, [f"{data.noun} per user", "users"], tablefmt="plain", intfmt=","),
        f"most {activity.max():,}, mean {activity.mean():.0f}, median {np.median(activity):.0f}",
    ]
    return "\n".join(lines)


def _contents(data: Dataset, size: str, settings: DataSettings) -> str:
    if data.kind == "log":
        return f"implicit feedback, {size}, {'without' if data.interactions.times is None else 'with'} times"
    values = data.interactions.values
    scale = Scale.of(values, settings.liked_above, settings.scale)
    liked = f"{np.count_nonzero(scale.liked(values)):,} {'clicks' if data.kind == 'clicks' else 'positive'}"
    return f"{size}, scale {scale.low:g} to {scale.high:g}, {liked} (above {scale.liked_above:g})"


def _listed(names: list[str]) -> str:
    listed = ", ".join(excerpt(name, 40) for name in names[:_MAX_NAMED])
    return listed if len(names) <= _MAX_NAMED else f"{listed} and {len(names) - _MAX_NAMED:,} more"


def _facts(data: Dataset) -> dict[str, str]:
    whole = data.whole
    rows, users, items = data.counts.values()
    pairs = rows - whole.repeats()
    facts = {data.noun: f"{rows:,}", "users": f"{users:,}", "items": f"{items:,}"}
    if data.kind == "log" or pairs < rows:
        facts["distinct pairs"] = f"{pairs:,}"
    facts["sparsity"] = f"{1 - pairs / (users * items):.2%}"
    total = whole.values.sum(dtype=np.float64)
    if data.kind == "ratings":
        facts["mean rating"] = f"{total / rows:.4f}"
    elif data.kind == "clicks":
        facts["click rate"] = f"{total / rows:.2%}"
    elif (whole.values != 1).any():
        facts["total count"] = f"{total:,.10g}"
    if data.interactions.times is not None:
        times = normalise_times(data.interactions.times)
        facts["times"] = format_period(times.min(), times.max())
    return facts | {"data hash": data.digest}
