"""The scorers that a saved model can name. Loading one imports nothing else."""

from recsweep.scorers.base import Scorer
from recsweep.scorers.context import ContextFactors
from recsweep.scorers.factors import Factors
from recsweep.scorers.graph_filter import GraphFilter
from recsweep.scorers.implicit import ImplicitFactors
from recsweep.scorers.item_weights import ItemWeights
from recsweep.scorers.pooled import PooledFactors

_SCORERS: tuple[type[Scorer], ...] = (Factors, ContextFactors, ImplicitFactors, ItemWeights, GraphFilter, PooledFactors)
KINDS = {scorer.kind: scorer for scorer in _SCORERS}
