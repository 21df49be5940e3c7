"""The comparisons between two cells that a claim amounts to."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

from recsweep.config.claims import Claim
from recsweep.paper.cells import Cell, grouped, in_order
from recsweep.tasks import Metric
from recsweep.util.text import format_params, format_value


class Pair(NamedTuple):
    """The cell that should be ahead, the other, and by how much: a win is the margin, and no loss is minus that.

    `line` names the part of the claim that it belongs to, and `at` its place on that line, if it has one.
    """

    better: Cell
    worse: Cell
    threshold: float
    line: str
    at: str = ""


def pairs_of(claim: Claim, cells: Sequence[Cell], metric: Metric) -> list[Pair]:
    chosen = _select(claim.cells, cells)
    others = _select(claim.others, cells)
    if claim.kind == "beats":
        pairs = _wins(claim, chosen, others)
    elif claim.kind == "among_best":
        pairs = (
            Pair(cell, rival, -claim.margin, format_params(cell.params)) for cell, rival in product(chosen, others)
        )
    else:
        pairs = _steps(claim, chosen, improves=(claim.direction == "rises") == metric.maximise)
    return [pair for pair in pairs if pair.better is not pair.worse]


def absent_value(claim: Claim, cells: Sequence[Cell]) -> str:
    """The first value that the claim names and no cell has."""
    for part in (*claim.cells, *claim.others):
        for name, values in part.items():
            for value in values:
                if not _select([{name: [value]}], cells):
                    return f"{name}={format_value(value)}"
    return ""


def _wins(claim: Claim, chosen: Sequence[Cell], others: Sequence[Cell]) -> Iterator[Pair]:
    """At each value of the axes that the claim does not name."""
    named = claim.settings

    def line(cell: Cell) -> str:
        axes = {name: value for name, value in cell.params.items() if name in {*named, "variant"}}
        return format_params(axes)

    rivals = grouped(others, lambda cell: tuple(_without(cell, named).values()))
    for cell in chosen:
        place = format_params(_without(cell, {*named, "variant"}))
        for rival in rivals.get(tuple(_without(cell, named).values()), []):
            yield Pair(cell, rival, claim.margin, f"{line(cell)} over {line(rival)}", place)


def _steps(claim: Claim, chosen: Sequence[Cell], improves: bool) -> Iterator[Pair]:
    """On each line, the far end wins and no step loses."""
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
    return {name: value for name, value in cell.params.items() if name not in names}


def _select(selector: Sequence[Mapping[str, list[Any]]], cells: Sequence[Cell]) -> list[Cell]:
    def matches(cell: Cell, part: Mapping[str, list[Any]]) -> bool:
        return all(name in cell.settings and cell.settings[name] in values for name, values in part.items())

    return [cell for cell in cells if any(matches(cell, part) for part in selector)]
