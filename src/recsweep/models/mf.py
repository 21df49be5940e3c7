"""Matrix factorisation. BasicMF, BiasMF, LBRMF and IMMF are this one model with parts switched off."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from recsweep.models.base import WIDEST, Epoch, Model, Optimizer, Run

if TYPE_CHECKING:
    from recsweep.data.splits import TrainingSet


class MatrixFactorisation(Model):
    """Minimises squared error + λ1(‖P‖² + ‖Q‖²) + λ2 Σ A(i,j)‖q_i - q_j‖² + λ3‖A - A0‖².

    A holds the weights of the item graph, and starts at A0. `lambda3=None` keeps it there.
    """

    k: int = Field(25, ge=1, le=WIDEST)
    lambda1: float = Field(0.003, ge=0)
    biases: bool = True
    init_scale: float = Field(0.1, gt=0)
    graph: Literal["none", "likes", "cosine"] = "none"
    lambda2: float = Field(0.001, ge=0)
    lambda3: float | None = Field(None, ge=0)
    theta: float = Field(1.0, ge=0)
    neighbours: int = Field(32, ge=1, le=1024)

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        if self.uses_torch(run.optimizer):
            from recsweep.models.mf_torch import fit
        else:
            from recsweep.models.mf_sgd import fit
        return fit(self, data, run)

    def uses_torch(self, optimizer: Optimizer | None) -> bool:
        return optimizer is not None and optimizer.name != "sgd"

    def check(self, optimizer: Optimizer) -> None:
        if not self.uses_torch(optimizer) and (optimizer.batch_size or optimizer.weight_decay != 0):
            raise ValueError(
                f"optimizer=sgd trains {self.name} one rating at a time, with no batch_size or weight_decay. "
                "Use model.lambda1, or optimizer=adam"
            )

    @property
    def bytes_per_id(self) -> int:
        return 20 * (self.k + 16) + (self.graph != "none") * 120 * max(self.neighbours, 64)
