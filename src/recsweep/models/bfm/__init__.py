"""The factorisation machine's score, averaged over Gibbs samples from its posterior. The priors are sampled too."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import Epoch, MemoryFootprint, Run
from recsweep.models.bfm.settings import BfmSettings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet


class BayesianFactorisationMachine(BfmSettings):
    uses_optimizer: ClassVar[bool] = False
    display_names: ClassVar[Mapping[str, str]] = {"bfm": "BFM"}

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        from recsweep.models.bfm.sampler import fit

        return fit(self, data, run)

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        return MemoryFootprint((100 * self.embed_dim + 50 * self.max_rank) * (users + items) + 50 * ratings)
