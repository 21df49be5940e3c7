"""The scorer classes that a saved model can name, and their serialisation. Loading a model imports no other class."""

from collections.abc import Mapping
from typing import Any

from recsweep.scorers.base import Scorer, ScorerState
from recsweep.scorers.blended import Blended
from recsweep.scorers.context import ContextFactors
from recsweep.scorers.event_weighted import EventWeighted
from recsweep.scorers.factors import Factors
from recsweep.scorers.fallback import WithFallback
from recsweep.scorers.graph_filter import GraphFilter
from recsweep.scorers.history import HistoryScorer
from recsweep.scorers.implicit import ImplicitFactors
from recsweep.scorers.item_scores import ItemScores
from recsweep.scorers.item_weights import ItemWeights
from recsweep.scorers.pooled import PooledFactors
from recsweep.scorers.transitions import TransitionWeights

_CLASSES: tuple[type[Scorer], ...] = (
    Factors,
    ContextFactors,
    ImplicitFactors,
    ItemWeights,
    GraphFilter,
    PooledFactors,
    HistoryScorer,
    ItemScores,
    TransitionWeights,
    Blended,
    WithFallback,
    EventWeighted,
)
SCORERS = {scorer.kind: scorer for scorer in _CLASSES}


class NewerFormat(Exception):
    """The model was saved by a later release."""


def serialise(scorer: Scorer, prefix: str = "") -> ScorerState:
    """Flatten a scorer and its parts into plain values and arrays, with `prefix` before each array's name."""
    values, arrays, parts = scorer.state()
    part_states = [serialise(part, f"part{number}_") for number, part in enumerate(parts)]
    for part in part_states:
        arrays = dict(**arrays, **part.arrays)
    values = dict(kind=scorer.kind, parts=[part.values for part in part_states], **values)
    return ScorerState(values, {f"{prefix}{name}": array for name, array in arrays.items()})


def deserialise(
    values: Mapping[str, Any], arrays: Mapping[str, Any], shape: tuple[int, int], prefix: str = ""
) -> Scorer:
    """Rebuild a scorer from the result of `serialise`. Raise NewerFormat if its kind is unknown."""
    if values["kind"] not in SCORERS:
        raise NewerFormat
    unprefixed = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    parts = [deserialise(part, unprefixed, shape, f"part{number}_") for number, part in enumerate(values["parts"])]
    return SCORERS[values["kind"]].restore(ScorerState(values, unprefixed, parts), shape)
