"""Coordinate search, which changes one hyperparameter of the best trial at a time.

It suits a smooth score over a few numbers that have a good starting point, such as the weights of a blend.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from recsweep.config.space import Params, Space

STEPS = (0.25, 0.25, -0.1, 0.1, -0.25, 0.25, -0.05, 0.05)  # of each round, as shares of a hyperparameter's range


def neighbours(
    space: Space, best: Params, turn: int, names: Iterable[str], steps: Sequence[float] = STEPS
) -> Iterator[Params]:
    """Yield the changes of the named hyperparameters of `best`, from the one that is due in this `turn`."""
    names = [name for name in names if len({*space.extremes(name)}) > 1]
    moves = [(name, step) for step in steps for name in names]
    for move in range(turn, turn + len(moves)):
        name, step = moves[move % len(moves)]
        yield best | {name: _moved(space, name, best[name], step)}


def _moved(space: Space, name: str, value: Any, step: float) -> Any:
    """Move a value by a share of its range, or of its list of values, and stop at the ends."""
    values = space.values(name)
    if values is not None and not space.is_log(name):
        places = np.sign(step) * max(round(abs(step) * (len(values) - 1)), 1)
        return values[int(np.clip(values.index(value) + places, 0, len(values) - 1))]
    low, high = space.extremes(name)
    moved = value * (high / low) ** step if space.is_log(name) else value + step * (high - low)
    return min(max(moved if values is None else round(moved), low), high)
