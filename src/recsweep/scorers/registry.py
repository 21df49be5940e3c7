"""The scorers that a saved model can name, and their flat form. Loading one imports nothing else."""

from collections.abc import Mapping
from typing import Any

from recsweep.scorers.base import Scorer, ScorerState
from recsweep.scorers.blended import Blended
from recsweep.scorers.context import ContextFactors
from recsweep.scorers.factors import Factors
from recsweep.scorers.graph_filter import GraphFilter
from recsweep.scorers.history import HistoryScorer
from recsweep.scorers.implicit import ImplicitFactors
from recsweep.scorers.item_weights import ItemWeights
from recsweep.scorers.pooled import PooledFactors

_CLASSES: tuple[type[Scorer], ...] = (
    Factors,
    ContextFactors,
    ImplicitFactors,
    ItemWeights,
    GraphFilter,
    PooledFactors,
    HistoryScorer,
    Blended,
)
SCORERS = {scorer.kind: scorer for scorer in _CLASSES}


class NewerFormat(Exception):
    """A later release saved it."""


def serialise(scorer: Scorer, prefix: str = "") -> ScorerState:
    """Values and arrays alone, with its kind and its parts among them, and `prefix` before each array's name."""
    values, arrays, parts = scorer.state()
    inner = [serialise(part, f"part{number}_") for number, part in enumerate(parts)]
    for part in inner:
        arrays = dict(**arrays, **part.arrays)
    values = dict(kind=scorer.kind, parts=[part.values for part in inner], **values)
    return ScorerState(values, {f"{prefix}{name}": array for name, array in arrays.items()})


def deserialise(
    values: Mapping[str, Any], arrays: Mapping[str, Any], shape: tuple[int, int], prefix: str = ""
) -> Scorer:
    if values["kind"] not in SCORERS:
        raise NewerFormat
    own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    parts = [deserialise(part, own, shape, f"part{number}_") for number, part in enumerate(values["parts"])]
    return SCORERS[values["kind"]].restore(ScorerState(values, own, parts), shape)
