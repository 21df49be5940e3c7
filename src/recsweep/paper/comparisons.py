"""The expansion of a claim into pairwise comparisons of grid cells."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from recsweep.config.claims import Claim
from recsweep.paper.cells import Cell, grouped, in_order
from recsweep.tasks import Metric
from recsweep.util.text import format_params, format_value


class Pair(NamedTuple):
    """One comparison that a claim requires.

    Attributes:
        better: The cell that the claim says is better.
        worse: The cell that it is compared with.
        threshold: The lead that `better` needs. This is the claim's margin if it must win, and minus the margin if it
            must only not lose.
        line: The name of the part of the claim that the pair belongs to: a line of the figure, or a pair of lines.
        at: The pair's position along that line, such as "k=20", if it has one.
    """

    better: Cell
    worse: Cell
    threshold: float
    line: str
    at: str = ""


def pairs_of(claim: Claim, cells: Sequence[Cell], metric: Metric) -> list[Pair]:
    """Return all the comparisons that must pass for a claim to hold."""
    chosen = _select(claim.cells, cells)
    others = _select(claim.others, cells)
    if claim.kind == "beats":
        pairs = _beats_pairs(claim, chosen, others)
    elif claim.kind == "among_best":
        pairs = (Pair(cell, other, -claim.margin, format_params(cell.params)) for cell in chosen for other in others)
    else:
        pairs = _trend_pairs(claim, chosen, improves=(claim.direction == "rises") == metric.maximise)
    return [pair for pair in pairs if pair.better is not pair.worse]


def absent_value(claim: Claim, cells: Sequence[Cell]) -> str:
    """Return the first `name=value` that the claim mentions and no cell has, or an empty string."""
    for condition in (*claim.cells, *claim.others):
        for name, values in condition.items():
            for value in values:
                if not _select([{name: [value]}], cells):
                    return f"{name}={format_value(value)}"
    return ""


def _beats_pairs(claim: Claim, chosen: Sequence[Cell], others: Sequence[Cell]) -> Iterator[Pair]:
    """Pair each chosen cell with the other cells that match it on every axis that the claim does not name."""
    named = claim.settings

    def line(cell: Cell) -> str:
        axes = {name: value for name, value in cell.params.items() if name in {*named, "variant"}}
        return format_params(axes)

    others_at = grouped(others, lambda cell: tuple(_without(cell, named).values()))
    for cell in chosen:
        at = format_params(_without(cell, {*named, "variant"}))
        for other in others_at.get(tuple(_without(cell, named).values()), []):
            yield Pair(cell, other, claim.margin, f"{line(cell)} over {line(other)}", at)


def _trend_pairs(claim: Claim, chosen: Sequence[Cell], improves: bool) -> Iterator[Pair]:
    """Yield a trend's pairs: on each line, one end must beat the other, and no step towards it may be a loss."""
    assert claim.along
    along = {claim.along}
    for cells in grouped(chosen, lambda cell: tuple(_without(cell, along).values())).values():
        cells = in_order(cells, claim.along)
        if not improves:
            cells.reverse()
        line = format_params(_without(cells[0], along))
        yield Pair(cells[-1], cells[0], claim.margin, line)
        for earlier, later in pairwise(cells):
            yield Pair(later, earlier, -claim.margin, line)


def _without(cell: Cell, names: set[str]) -> dict[str, Any]:
    """Return a cell's values on every axis except `names`."""
    return {name: value for name, value in cell.params.items() if name not in names}


def _select(selector: Sequence[Mapping[str, list[Any]]], cells: Sequence[Cell]) -> list[Cell]:
    """Return the cells that match at least one of the selector's conditions."""

    def matches(cell: Cell, condition: Mapping[str, list[Any]]) -> bool:
        return all(name in cell.settings and cell.settings[name] in values for name, values in condition.items())

    return [cell for cell in cells if any(matches(cell, condition) for condition in selector)]
