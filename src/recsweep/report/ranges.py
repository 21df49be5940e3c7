"""Search ranges in words, and wider ranges to suggest when the best trial is at the edge of one."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from recsweep.config.plan import Plan
from recsweep.config.space import Space
from recsweep.errors import UserError
from recsweep.search.trials import Trial
from recsweep.util.text import format_value

_EDGE = 0.03
_MAX_LISTED = 12


class Edge(NamedTuple):
    """A hyperparameter whose best value is at the edge of its range.

    Attributes:
        where: The hyperparameter, its best value and its range, in words.
        override: The command-line override that widens the range.
    """

    where: str
    override: str


def describe_range(space: Space, name: str) -> str:
    """Describe a hyperparameter's search range, such as "8 to 128, integers, on a log scale"."""
    values = space.values(name)
    if isinstance(values, tuple):
        more = f" and {len(values) - _MAX_LISTED} more" if len(values) > _MAX_LISTED else ""
        return ", ".join(map(format_value, values[:_MAX_LISTED])) + more
    low, high = map(format_value, space.extremes(name))
    words = f"{low} to {high}"
    if isinstance(values, range):
        words += f" in steps of {values.step}" if values.step > 1 else ", integers"
    return f"{words}, on a log scale" if space.is_log(name) else words


def edges(plan: Plan, winner: Trial) -> list[Edge]:
    """Return the hyperparameters whose best value is at an end of the range, where a wider range may do better.

    A range is only widened to values that the model accepts. The epoch limit also counts as an edge, if early stopping
    chose the last epoch.
    """
    at_edge = []
    for name, value in winner.params.items():
        for beyond in _values_beyond(plan.space, name, value):
            if _is_valid(plan, winner.params | {name: beyond}):
                ends = plan.space.extremes(name)
                where = f"{name}={format_value(value)} (range {format_value(min(ends))} to {format_value(max(ends))})"
                at_edge.append(Edge(where, f"{name}={_widened(plan.space, name, beyond)}"))
                break
    stopping = plan.recipe(winner.params).stopping
    if stopping.patience and winner.epoch == stopping.epochs and "optimizer.epochs" not in plan.varying:
        at_edge.append(
            Edge(f"optimizer.epochs={winner.epoch} (the maximum)", f"optimizer.epochs={2 * stopping.epochs}")
        )
    return at_edge


def _values_beyond(space: Space, name: str, value: Any) -> Iterator[float]:
    """Yield new ends for a range, in order of preference, if `value` is at one of its ends.

    Non-numeric choices have no edge. A choice of two values is skipped, because both values are edges.
    """
    ends = space.extremes(name)
    values = space.values(name)
    if not space.is_numeric(name) or (values is not None and len(values) <= 2):
        return
    is_list = isinstance(values, tuple)
    is_log = space.is_log(name) or (is_list and min(ends) > 0)
    scale, unscale = (math.log, math.exp) if is_log else (float, float)
    are_integers = all(type(end) is int for end in ends)
    ordered = sorted(map(scale, ends))
    tolerance = 0 if is_list else _EDGE * (ordered[-1] - ordered[0])
    for end, inner in ((ordered[0], ordered[1]), (ordered[-1], ordered[-2])):
        if abs(scale(value) - end) <= tolerance:
            step = (end - inner) * (1 if is_list else 0.5)
            doubled = unscale(end) * (2 if step > 0 else 0.5)
            candidates = [unscale(end + step), unscale(end + step / 4), doubled]
            # Integers on a log scale are sizes. A trial's cost grows with them, so they are only doubled or halved.
            for candidate in [doubled] if are_integers and is_log else candidates:
                rounded = round(candidate) if are_integers else float(f"{candidate:.2g}")
                is_beyond = rounded > max(ends) if step > 0 else rounded < min(ends)
                if is_beyond and (rounded > 0 or not is_log):
                    yield rounded


def _is_valid(plan: Plan, params: dict[str, Any]) -> bool:
    try:
        plan.recipe(params)
    except (ValueError, UserError):
        return False
    return True


def _widened(space: Space, name: str, beyond: float) -> str:
    """Return the range extended to `beyond`, in Hydra's syntax. It still includes all its previous values."""
    values = space.values(name)
    if isinstance(values, tuple):
        return ",".join(map(str, sorted([*values, beyond])))
    low, high = space.extremes(name)
    if isinstance(values, range) and values.step > 1:
        start = low - (low - min(low, int(beyond))) // values.step * values.step
        return f"range({start},{max(high, beyond) + 1},{values.step})"
    text = f"interval({min(low, beyond)},{max(high, beyond)})"
    text = f"int({text})" if values else text
    return f"tag(log,{text})" if space.is_log(name) else text
