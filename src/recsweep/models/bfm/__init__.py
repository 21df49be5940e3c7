"""The Bayesian factorisation machine, trained by Gibbs sampling."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import Epoch, MemoryFootprint, Run
from recsweep.models.bfm.settings import BfmSettings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet


class BayesianFactorisationMachine(BfmSettings):
    """A factorisation machine whose score is averaged over Gibbs samples. The priors are sampled too."""

    uses_optimizer: ClassVar[bool] = False
    display_names: ClassVar[Mapping[str, str]] = {"bfm": "BFM"}

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Run the Gibbs sampler. Each sample is an epoch."""
        from recsweep.models.bfm.sampler import fit

        return fit(self, data, run)

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        """Estimate the memory for the sampler and the posterior mean."""
        return MemoryFootprint((100 * self.embed_dim + 50 * self.max_rank) * (users + items) + 50 * ratings)
