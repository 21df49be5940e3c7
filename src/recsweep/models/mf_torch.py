"""Matrix factorisation in mini-batches, for the optimizers that torch provides."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from recsweep.data.splits import TrainingSet
from recsweep.models.base import Epoch, Run
from recsweep.models.factors import Factors
from recsweep.models.mf import MatrixFactorisation
from recsweep.models.mf_state import pull_of, start
from recsweep.models.torch_trainer import Objective, take, to_numpy, train
from recsweep.models.vectors import as_rows


def fit(model: MatrixFactorisation, data: TrainingSet, run: Run) -> Iterator[Epoch]:
    return train(FactorisationObjective(model, data, run), data, data.ratings.values, run)


class FactorisationObjective(Objective):
    """For each rating, ½e² + ½λ1(‖p_u‖² + ‖q_i‖²) + ½λ2 Σ A(i,j)‖q_i - stopgrad(q_j)‖².

    Its gradient is the rule of the SGD kernel, and A follows its own rule as it does there.
    """

    def __init__(self, model: MatrixFactorisation, data: TrainingSet, run: Run) -> None:
        super().__init__()
        assert run.optimizer
        self.model, self.mean, self.lr = model, data.mean, run.optimizer.lr
        self.pull = pull_of(model, data, run.optimizer.lr)
        first = start(model, data, run.seed)
        self.p, self.q = (nn.Parameter(torch.tensor(rows[:, : model.k])) for rows in (first.p, first.q))
        self.user_bias, self.item_bias = (nn.Parameter(torch.zeros(size)) for size in data.shape)

    def start_epoch(self) -> None:
        if self.pull:
            self.pull.refresh(as_rows(to_numpy(self.q)))
            self.stiffness = torch.tensor(self.pull.stiffness / self.lr, device=self.q.device)
            self.anchor = torch.tensor(self.pull.anchor[:, : self.model.k] / self.lr, device=self.q.device)

    def loss(self, users: Tensor, items: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        p, q = take(self.p, users), take(self.q, items)
        errors, norms = targets - (p * q).sum(1), (q * q).sum(1)
        penalty = self.model.lambda1 * ((p * p).sum(1) + norms)
        if self.model.biases:
            user_bias, item_bias = take(self.user_bias, users), take(self.item_bias, items)
            errors = errors - (self.mean + user_bias + item_bias)
            penalty = penalty + self.model.lambda1 * (user_bias**2 + item_bias**2)
        if self.pull:
            penalty = penalty + take(self.stiffness, items) * norms - 2 * (take(self.anchor, items) * q).sum(1)
        fit = (errors**2).mean()
        return (fit + penalty.mean()) / 2, fit

    def factors(self) -> Factors:
        user_bias, item_bias, p, q = map(to_numpy, (self.user_bias, self.item_bias, self.p, self.q))
        return Factors(self.mean, user_bias, item_bias, p, q, bias_free=not self.model.biases)
