"""Matrix factorisation in mini-batches, for the optimizers that torch provides."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from recsweep.data import TrainingSet
from recsweep.kernels.vectors import as_rows
from recsweep.models.base import Epoch, Run
from recsweep.models.mf.graph import Graph
from recsweep.models.mf.settings import MfSettings
from recsweep.models.mf.state import GraphRegulariser, initial_factors
from recsweep.models.torch_trainer import Batch, Objective, take, to_numpy, train
from recsweep.scorers.factors import Factors


def fit(model: MfSettings, graph: Graph | None, data: TrainingSet, run: Run) -> Iterator[Epoch]:
    """Train in torch."""
    return train(FactorisationObjective(model, graph, data, run), data.ratings, data.ratings.values, run)


class FactorisationObjective(Objective):
    """The loss of matrix factorisation as a torch module.

    For each rating it is ½e² + ½λ1(‖p_u‖² + ‖q_i‖²) + ½λ2 Σ A(i,j)‖q_i - stopgrad(q_j)‖². Its gradient is the update
    rule of the SGD kernel. As in that kernel, `GraphRegulariser` updates A separately.
    """

    def __init__(self, model: MfSettings, graph: Graph | None, data: TrainingSet, run: Run) -> None:
        super().__init__()
        assert run.optimizer
        self.model = model
        self.mean = data.mean
        self.lr = run.optimizer.lr
        self.regulariser = GraphRegulariser(model, graph, data, run.optimizer.lr) if graph else None
        initial = initial_factors(model, data, run.seed)
        self.p = nn.Parameter(torch.tensor(initial.p[:, : model.k]))
        self.q = nn.Parameter(torch.tensor(initial.q[:, : model.k]))
        self.user_bias = nn.Parameter(torch.tensor(initial.user_bias))
        self.item_bias = nn.Parameter(torch.tensor(initial.item_bias))

    def start_epoch(self) -> None:
        """Recompute the graph's terms from the current item factors."""
        if self.regulariser:
            graph_step = self.regulariser.refresh(as_rows(to_numpy(self.q)))
            self.stiffness = torch.tensor(graph_step.stiffness / self.lr, device=self.q.device)
            self.anchor = torch.tensor(graph_step.anchor[:, : self.model.k] / self.lr, device=self.q.device)

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the regularised loss, and the mean squared error to report."""
        users, items, _, targets = batch
        p = take(self.p, users)
        q = take(self.q, items)
        errors = targets - (p * q).sum(1)
        norms = (q * q).sum(1)
        penalty = self.model.lambda1 * ((p * p).sum(1) + norms)
        if self.model.biases:
            user_bias = take(self.user_bias, users)
            item_bias = take(self.item_bias, items)
            errors = errors - (self.mean + user_bias + item_bias)
            penalty = penalty + self.model.lambda1 * (user_bias**2 + item_bias**2)
        if self.regulariser:
            penalty = penalty + take(self.stiffness, items) * norms - 2 * (take(self.anchor, items) * q).sum(1)
        fit = (errors**2).mean()
        return (fit + penalty.mean()) / 2, fit

    def scorer(self) -> Factors:
        """Return the current biases and factors."""
        user_bias, item_bias, p, q = map(to_numpy, (self.user_bias, self.item_bias, self.p, self.q))
        return Factors(self.mean, user_bias, item_bias, p, q, bias_free=not self.model.biases)
