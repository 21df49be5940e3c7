"""A search's ranges in words, and wider ones where the winner is at an edge."""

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
    """`where` the winner is, and the `override` that goes past it."""

    where: str
    override: str


def in_words(space: Space, name: str) -> str:
    values = space.values(name)
    if isinstance(values, tuple):
        more = f" and {len(values) - _MAX_LISTED} more" if len(values) > _MAX_LISTED else ""
        return ", ".join(map(format_value, values[:_MAX_LISTED])) + more
    low, high = map(format_value, space.extremes(name))
    words = f"{low} to {high}"
    if isinstance(values, range):
        words += f" in steps of {values.step}" if values.step > 1 else ", whole numbers"
    return f"{words}, on a log scale" if space.is_log(name) else words


def edges(plan: Plan, winner: Trial) -> list[Edge]:
    """A winner at the end of a range suggests that better values lie beyond it, if the model takes any."""
    found = []
    for name, value in winner.params.items():
        for beyond in _values_beyond(plan.space, name, value):
            if _is_valid(plan, winner.params | {name: beyond}):
                ends = plan.space.extremes(name)
                where = f"{name}={format_value(value)} (of {format_value(min(ends))} to {format_value(max(ends))})"
                found.append(Edge(where, f"{name}={_widened(plan.space, name, beyond)}"))
                break
    stopping = plan.recipe(winner.params).stopping
    if stopping.patience and winner.epoch == stopping.epochs and "optimizer.epochs" not in plan.varying:
        found.append(Edge(f"optimizer.epochs={winner.epoch}", f"optimizer.epochs={2 * stopping.epochs}"))
    return found


def _values_beyond(space: Space, name: str, value: Any) -> Iterator[float]:
    """New ends to try, in order. Text has no edge, and of two values each is one."""
    ends = space.extremes(name)
    values = space.values(name)
    if not space.is_numeric(name) or (values is not None and len(values) <= 2):
        return
    is_list = isinstance(values, tuple)
    is_log = space.is_log(name) or (is_list and min(ends) > 0)
    place, back = (math.log, math.exp) if is_log else (float, float)
    are_whole = all(type(end) is int for end in ends)
    ordered = sorted(map(place, ends))
    reach = 0 if is_list else _EDGE * (ordered[-1] - ordered[0])
    for end, inner in ((ordered[0], ordered[1]), (ordered[-1], ordered[-2])):
        if abs(place(value) - end) <= reach:
            step = (end - inner) * (1 if is_list else 0.5)
            doubled = back(end) * (2 if step > 0 else 0.5)
            tries = [back(end + step), back(end + step / 4), doubled]
            for far in [doubled] if are_whole and is_log else tries:  # sizes, with which a trial's cost grows
                rounded = round(far) if are_whole else float(f"{far:.2g}")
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
    """In Hydra's syntax, and with every value that it had."""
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
