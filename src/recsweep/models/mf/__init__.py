"""Matrix factorisation. BasicMF, BiasMF, LBRMF and IMMF are this one model with parts switched off."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import Epoch, Optimizer, Run
from recsweep.models.mf.settings import MfSettings

if TYPE_CHECKING:
    from recsweep.data.folds import TrainingSet


class MatrixFactorisation(MfSettings):
    display_names: ClassVar[Mapping[str, str]] = {
        "basicmf": "BasicMF",
        "biasmf": "BiasMF",
        "lbrmf": "LBRMF",
        "immf": "IMMF",
    }

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        if self.uses_torch(run.optimizer):
            from recsweep.models.mf.objective import fit
        else:
            from recsweep.models.mf.sgd import fit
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
        graph = 0 if self.graph == "none" else 120 * max(self.neighbours, 64)
        return 20 * (self.k + 16) + graph
