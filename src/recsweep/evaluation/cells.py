"""A grid's results as cells, each with a score for every fold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from recsweep.arrays import Floats


@dataclass(frozen=True)
class Cell:
    """`params` is the place in the grid, and `settings` adds the fixed ones. Without a result, `scores` is None."""

    params: dict[str, Any]
    settings: dict[str, Any]
    scores: Floats | None


def grouped(cells: Iterable[Cell], key: Callable[[Cell], object]) -> dict[object, list[Cell]]:
    groups: dict[object, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups


def in_order(cells: Sequence[Cell], setting: str) -> list[Cell]:
    """By a setting's value if those are numbers, and otherwise as the grid lists them."""
    numeric = all(isinstance(cell.settings[setting], int | float) for cell in cells)
    return sorted(cells, key=lambda cell: cell.settings[setting]) if numeric else list(cells)
