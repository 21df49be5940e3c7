"""The factorisation machine for ranking, trained by sampled softmax.

The user's field holds their history in place of their id, so a new user needs no training. Pairs within the user's
side are the same for every item, and a softmax does not see them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from recsweep.data import Interactions, TrainingSet
from recsweep.models.base import Epoch, Run
from recsweep.models.fm.machine import Features, Machine
from recsweep.models.fm.settings import FmSettings
from recsweep.models.torch_trainer import Batch, Objective, take, to_numpy, train
from recsweep.scorers.pooled import PooledFactors
from recsweep.scorers.similarity import normalise_rows

_NEGATIVES = 128  # for each batch
_SAMPLING_POWER = 0.75  # of an item's count
_OUT = -50.0  # added to a score, this leaves it no share of the softmax


def fit(model: FmSettings, data: TrainingSet, run: Run) -> Iterator[Epoch]:
    objective = SoftmaxObjective(model, data, run)
    pairs = objective.matrix.tocoo()
    return train(objective, Interactions(pairs.row, pairs.col, pairs.data), pairs.data, run)


class _Bags(nn.Module):
    """A sparse matrix that multiplies a table."""

    starts: Tensor
    columns: Tensor
    values: Tensor

    def __init__(self, matrix: sparse.csr_array) -> None:
        super().__init__()
        self.register_buffer("starts", torch.tensor(matrix.indptr[:-1], dtype=torch.int64))
        self.register_buffer("columns", torch.tensor(matrix.indices, dtype=torch.int64))
        self.register_buffer("values", torch.tensor(matrix.data))

    def forward(self, table: Tensor) -> Tensor:
        return functional.embedding_bag(self.columns, table, self.starts, mode="sum", per_sample_weights=self.values)


class _Product(torch.autograd.Function):
    """Its gradient is the transpose's product, which is faster than torch's own."""

    @staticmethod
    def forward(context: Any, table: Tensor, matrix: _Bags, transposed: _Bags) -> Tensor:
        context.transposed = transposed
        return matrix(table.detach())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.transposed(gradients[0].contiguous()), None, None


class SoftmaxObjective(Objective):
    """The features are the users' and the items', as for any task, and then each item as part of a history."""

    lengths: Tensor
    chances: Tensor

    def __init__(self, model: FmSettings, data: TrainingSet, run: Run) -> None:
        super().__init__()
        self.weighting = model.weighting
        self.matrix = matrix = model.weighted_matrix(data)
        entries = np.bincount(matrix.indices, minlength=matrix.shape[1])
        self.trained_users = data.counts.users > 0
        self.in_histories = entries > 0
        self.users = Features(data.users, data.counts.users, 0, model.attributes, with_ids=False)
        self.items = Features(data.items, entries, self.users.end, model.attributes)
        self.generator = torch.Generator().manual_seed(run.seed)
        self.machine = Machine(self.items.end + len(entries), model.embed_dim, self.generator)
        pooled = normalise_rows(matrix)
        self.by_user = _Bags(pooled)
        transposed = pooled.T.tocsr()
        self.by_item = _Bags(transposed)
        self.had_by = transposed.astype(bool)
        self.register_buffer("lengths", torch.tensor(np.sqrt(matrix.power(2).sum(axis=1))))
        self.register_buffer("chances", torch.tensor(entries**_SAMPLING_POWER, dtype=torch.float32))
        self.cumulative = self.chances.double().cumsum(0)

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each pair's item against the batch's negatives, for a user whose history lacks that item.

        An item of the user's own is no negative. Each score is corrected for its item's chance of being drawn.
        """
        own_term = (batch.targets / take(self.lengths, batch.users))[:, None] * take(self._history_vectors, batch.items)
        users = take(self._pooled(), batch.users) - own_term + self._terms(self.users, batch.users)[1]
        negatives = self._negatives()
        has_had = torch.from_numpy(self.had_by[negatives.numpy()].T.toarray(order="C")).to(users.device)
        negatives = negatives.to(users.device)
        own_bias, own_q = self._terms(self.items, batch.items)
        other_bias, other_q = self._terms(self.items, negatives)
        own = own_bias - take(self.chances, batch.items).log() + (users * own_q).sum(1)
        others = torch.addmm(other_bias - take(self.chances, negatives).log(), users, other_q.T)
        others = others + _OUT * take(has_had, batch.users)
        surprise = -functional.log_softmax(torch.cat([own[:, None], others], 1), 1)[:, 0]
        fit = (batch.targets * surprise).sum() / batch.targets.sum()
        return fit, fit

    def scorer(self) -> PooledFactors:
        item_bias, q = self.machine.reduce(self.items)
        _, described = self.machine.reduce(self.users)
        y = to_numpy(self._history_vectors) * self.in_histories[:, None]
        p = to_numpy(self._pooled()) + described
        return PooledFactors(self.weighting, p, q, item_bias, y, usual=described[self.trained_users].mean(axis=0))

    @property
    def _history_vectors(self) -> Tensor:
        return self.machine.embeddings[self.items.end :]

    def _pooled(self) -> Tensor:
        return _Product.apply(self._history_vectors, self.by_user, self.by_item)

    def _terms(self, side: Features, ids: Tensor) -> tuple[Tensor, Tensor]:
        return self.machine.terms(take(side.indices, ids), take(side.values, ids))

    def _negatives(self) -> Tensor:
        """Drawn on the CPU, so that a seed gives the same ones on any device."""
        draws = torch.rand(_NEGATIVES, generator=self.generator, dtype=torch.float64)
        return torch.searchsorted(self.cumulative, draws * self.cumulative[-1], right=True)
