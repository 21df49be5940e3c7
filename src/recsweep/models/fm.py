"""The settings of the factorisation machines: trained by gradient, or sampled."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from recsweep.models.base import WIDEST, Epoch, Model, Optimizer, Run

if TYPE_CHECKING:
    from recsweep.data.splits import TrainingSet


class FactorisationMachine(Model):
    """score = w0 + Σ w_i·x_i + Σ_{i<j} (v_i·v_j)·x_i·x_j. With `embed_dim=0` it is linear or logistic regression."""

    embed_dim: int = Field(0, ge=0, le=WIDEST)

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        from recsweep.models.fm_torch import fit

        return fit(self, data, run)

    def uses_torch(self, optimizer: Optimizer | None) -> bool:
        return True

    @property
    def bytes_per_id(self) -> int:
        return 40 * (self.embed_dim + 16)


class BayesianFactorisationMachine(Model):
    """The same score, averaged over Gibbs samples from its posterior. The priors are sampled too."""

    uses_optimizer: ClassVar[bool] = False

    task: Literal["rating"] = "rating"
    embed_dim: int = Field(12, ge=1, le=512)
    samples: int = Field(300, ge=1, le=100_000)
    burn_in: int = Field(10, ge=0, le=100_000)
    implicit: bool = True
    init_scale: float = Field(0.05, gt=0)
    max_rank: int = Field(64, ge=1, le=1024)

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        from recsweep.models.bfm_sampler import fit

        return fit(self, data, run)

    @property
    def bytes_per_id(self) -> int:
        return 100 * self.embed_dim + 50 * self.max_rank
