"""The scorers that a saved model can name. Loading one imports nothing else."""

from recsweep.scorers.base import Scorer
from recsweep.scorers.context import ContextFactors
from recsweep.scorers.factors import Factors

KINDS: dict[str, type[Scorer]] = {Factors.kind: Factors, ContextFactors.kind: ContextFactors}
