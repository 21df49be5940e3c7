"""The factorisation machine as a torch module, and its reduction to Factors."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from recsweep.data import Entities, TrainingSet
from recsweep.models.base import Epoch, Run
from recsweep.models.fm.settings import FmSettings
from recsweep.models.torch_trainer import Batch, Objective, take, to_numpy, train
from recsweep.scorers.context import ContextFactors, Effects
from recsweep.scorers.factors import Factors
from recsweep.util.arrays import Floats, Ints

_BLOCK_CELLS = 1 << 22


def fit(model: FmSettings, data: TrainingSet, run: Run) -> Iterator[Epoch]:
    return train(MachineObjective(model, data, run), data.ratings, run.goal.targets, run)


class Machine(nn.Module):
    """An FM over any number of categorical fields, which share one table at different offsets.

    A row is the indices of its features and their values, which may be left out where all are 1.
    """

    def __init__(self, features: int, embed_dim: int, generator: torch.Generator) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(()))
        self.linear = nn.Parameter(torch.zeros(features))
        self.embeddings = nn.Parameter(nn.init.xavier_uniform_(torch.empty(features, embed_dim), generator=generator))

    def terms(self, features: Tensor, values: Tensor | None) -> tuple[Tensor, Tensor]:
        """Each row's score without the bias, and its summed embedding.

        The sum over pairs is ½ Σ_f ((Σ_i v_if·x_i)² - Σ_i (v_if·x_i)²), which is linear in the fields.
        """
        linear = take(self.linear, features.T)
        vectors = take(self.embeddings, features.T)
        if values is not None:
            linear = linear * values.T
            vectors = vectors * values.T[..., None]
        summed = vectors.sum(0)
        return linear.sum(0) + (summed * summed - (vectors * vectors).sum(0)).sum(1) / 2, summed

    def forward(self, features: Tensor, values: Tensor | None = None) -> Tensor:
        return self.bias + self.terms(features, values)[0]

    def reduce(self, side: "Features") -> tuple[Floats, Floats]:
        """The `terms` of every id of one side."""
        rows = 1 + _BLOCK_CELLS // (max(side.indices.shape[1], 1) * (self.embeddings.shape[1] + 1))
        blocks = map(self.terms, side.indices.split(rows), side.values.split(rows))
        biases, vectors = zip(*blocks, strict=True)
        return to_numpy(torch.cat(biases)), to_numpy(torch.cat(vectors))


class Features(nn.Module):
    """Each id's own feature and its attributes' features, padded with values of 0 to one length."""

    indices: Tensor
    values: Tensor

    def __init__(self, side: Entities, counts: Ints, offset: int, attributes: bool, with_ids: bool = True) -> None:
        super().__init__()
        own = sparse.eye_array(len(counts), len(counts) if with_ids else 0)
        fields = [own, *(side.attributes.values() if attributes else ())]
        matrix = sparse.hstack(fields, format="csr", dtype=np.float32)
        trained = (counts > 0) @ matrix > 0  # any other feature still has its random start
        lengths = np.diff(matrix.indptr)
        filled = np.arange(lengths.max()) < lengths[:, None]
        indices = np.zeros(filled.shape, np.int64)
        indices[filled] = matrix.indices + offset
        values = np.zeros(filled.shape, np.float32)
        values[filled] = matrix.data * trained[matrix.indices]
        self.register_buffer("indices", torch.from_numpy(indices))
        self.register_buffer("values", torch.from_numpy(values))
        self.end = offset + matrix.shape[1]


def _context_shares(data: TrainingSet) -> Floats:
    """Each value's share of the rows, field after field."""
    context = data.ratings.context
    if context is None:
        return np.empty(0)
    counts = [np.bincount(codes, minlength=size) for codes, size in zip(context.T, data.context_sizes, strict=True)]
    return np.concatenate(counts) / len(context)


class MachineObjective(Objective):
    """The features are the users', the items', and then a feature for each value of each field of the context."""

    context_offsets: Tensor

    def __init__(self, model: FmSettings, data: TrainingSet, run: Run) -> None:
        super().__init__()
        self.attributes = model.attributes
        self.mean = run.goal.constant
        self.logistic = run.goal.loss == "logistic"
        self.users = Features(data.users, data.counts.users, 0, model.attributes)
        self.items = Features(data.items, data.counts.items, self.users.end, model.attributes)
        self.context_starts = np.cumsum([0, *data.context_sizes])
        self.context_shares = _context_shares(data)
        self.register_buffer("context_offsets", torch.from_numpy(self.items.end + self.context_starts[:-1]))
        features = self.items.end + sum(data.context_sizes)
        self.machine = Machine(features, model.embed_dim, torch.Generator().manual_seed(run.seed))

    def forward(self, users: Tensor, items: Tensor, context: Tensor) -> Tensor:
        """The scores of rows. Without attributes, both ids must have training ratings."""
        features = [take(self.users.indices, users), take(self.items.indices, items), context + self.context_offsets]
        if not self.attributes:
            return self.mean + self.machine(torch.cat(features, 1))
        ones = torch.ones(context.shape, device=context.device)
        values = [take(self.users.values, users), take(self.items.values, items), ones]
        return self.mean + self.machine(torch.cat(features, 1), torch.cat(values, 1))

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        scores = self(batch.users, batch.items, batch.context)
        if self.logistic:
            fit = functional.binary_cross_entropy_with_logits(scores, batch.targets)
            return fit, fit
        fit = functional.mse_loss(scores, batch.targets)
        return fit / 2, fit

    def scorer(self) -> Factors:
        """Pairs within one side join its bias, and pairs across the sides are the two sums' dot product."""
        user_bias, p = self.machine.reduce(self.users)
        item_bias, q = self.machine.reduce(self.items)
        factors = Factors(self.mean + self.machine.bias.item(), user_bias, item_bias, p, q, logistic=self.logistic)
        if not len(self.context_shares):
            return factors
        weights = to_numpy(self.machine.linear[self.items.end :])
        vectors = to_numpy(self.machine.embeddings[self.items.end :])
        return ContextFactors.centred(factors, Effects(self.context_starts, weights, vectors), self.context_shares)
