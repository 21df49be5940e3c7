"""The factorisation machine for ranking, trained by sampled softmax.

A user is represented by their history instead of their id, so a new user needs no training. Pairs among the user's
features add the same amount to every item's score, so they do not affect the softmax.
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
_MASKED = -50.0  # added to a score, this removes it from the softmax


def fit(model: FmSettings, data: TrainingSet, run: Run) -> Iterator[Epoch]:
    """Train on the entries of the weighted matrix X."""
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
    """The product of a sparse matrix and a table. Its gradient uses a stored transpose, for speed."""

    @staticmethod
    def forward(context: Any, table: Tensor, matrix: _Bags, transposed: _Bags) -> Tensor:
        context.transposed = transposed
        return matrix(table.detach())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.transposed(gradients[0].contiguous()), None, None


class SoftmaxObjective(Objective):
    """The FM with a sampled softmax loss.

    The users' and the items' features come first, as in the other tasks. Then each item has one as part of a history.
    """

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
        self.users_by_item = transposed.astype(bool)
        self.register_buffer("lengths", torch.tensor(np.sqrt(matrix.power(2).sum(axis=1))))
        self.register_buffer("chances", torch.tensor(entries**_SAMPLING_POWER, dtype=torch.float32))
        self.cumulative = self.chances.double().cumsum(0)

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the softmax loss of each pair's item against the batch's negatives.

        The pair's item is removed from the user's history. Negatives that the user has interacted with are masked. Each
        score is corrected for its item's probability of being sampled.
        """
        left_out = (batch.targets / take(self.lengths, batch.users))[:, None] * take(self._history_vectors, batch.items)
        users = take(self._pooled(), batch.users) - left_out + self._terms(self.users, batch.users)[1]
        negatives = self._negatives()
        is_seen = torch.from_numpy(self.users_by_item[negatives.numpy()].T.toarray(order="C")).to(users.device)
        negatives = negatives.to(users.device)
        target_bias, target_q = self._terms(self.items, batch.items)
        negative_bias, negative_q = self._terms(self.items, negatives)
        target_scores = target_bias - take(self.chances, batch.items).log() + (users * target_q).sum(1)
        negative_scores = torch.addmm(negative_bias - take(self.chances, negatives).log(), users, negative_q.T)
        negative_scores = negative_scores + _MASKED * take(is_seen, batch.users)
        losses = -functional.log_softmax(torch.cat([target_scores[:, None], negative_scores], 1), 1)[:, 0]
        fit = (batch.targets * losses).sum() / batch.targets.sum()
        return fit, fit

    def scorer(self) -> PooledFactors:
        """Reduce the FM to item factors and history embeddings."""
        item_bias, q = self.machine.reduce(self.items)
        _, from_attributes = self.machine.reduce(self.users)
        y = to_numpy(self._history_vectors) * self.in_histories[:, None]
        p = to_numpy(self._pooled()) + from_attributes
        return PooledFactors(self.weighting, p, q, item_bias, y, usual=from_attributes[self.trained_users].mean(axis=0))

    @property
    def _history_vectors(self) -> Tensor:
        return self.machine.embeddings[self.items.end :]

    def _pooled(self) -> Tensor:
        return _Product.apply(self._history_vectors, self.by_user, self.by_item)

    def _terms(self, features: Features, ids: Tensor) -> tuple[Tensor, Tensor]:
        return self.machine.terms(take(features.indices, ids), take(features.values, ids))

    def _negatives(self) -> Tensor:
        """Sample the negatives on the CPU, so that a seed gives the same ones on any device."""
        draws = torch.rand(_NEGATIVES, generator=self.generator, dtype=torch.float64)
        return torch.searchsorted(self.cumulative, draws * self.cumulative[-1], right=True)
