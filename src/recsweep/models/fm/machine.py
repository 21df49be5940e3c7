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
    """Train on ratings or clicks."""
    return train(MachineObjective(model, data, run), data.ratings, run.goal.targets, run)


class Machine(nn.Module):
    """An FM over any number of categorical fields, which share one table at different offsets.

    An input row holds the indices of its features and their values. The values may be omitted if all are 1.
    """

    def __init__(self, features: int, embed_dim: int, generator: torch.Generator) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(()))
        self.linear = nn.Parameter(torch.zeros(features))
        self.embeddings = nn.Parameter(nn.init.xavier_uniform_(torch.empty(features, embed_dim), generator=generator))

    def terms(self, features: Tensor, values: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return each row's score without the global bias, and its summed embedding.

        The sum over pairs is ½ Σ_f ((Σ_i v_if·x_i)² - Σ_i (v_if·x_i)²), whose cost is linear in the number of fields.
        """
        linear = take(self.linear, features.T)
        vectors = take(self.embeddings, features.T)
        if values is not None:
            linear = linear * values.T
            vectors = vectors * values.T[..., None]
        summed = vectors.sum(0)
        return linear.sum(0) + (summed * summed - (vectors * vectors).sum(0)).sum(1) / 2, summed

    def forward(self, features: Tensor, values: Tensor | None = None) -> Tensor:
        """Score each row."""
        return self.bias + self.terms(features, values)[0]

    def reduce(self, features: "Features") -> tuple[Floats, Floats]:
        """Return the `terms` of every user, or of every item."""
        rows = 1 + _BLOCK_CELLS // (max(features.indices.shape[1], 1) * (self.embeddings.shape[1] + 1))
        blocks = map(self.terms, features.indices.split(rows), features.values.split(rows))
        biases, vectors = zip(*blocks, strict=True)
        return to_numpy(torch.cat(biases)), to_numpy(torch.cat(vectors))


class Features(nn.Module):
    """The features of each user or item: its id and its attributes, padded to equal length with values of 0."""

    indices: Tensor
    values: Tensor

    def __init__(self, entities: Entities, counts: Ints, offset: int, attributes: bool, with_ids: bool = True) -> None:
        super().__init__()
        one_hot = sparse.eye_array(len(counts), len(counts) if with_ids else 0)
        fields = [one_hot, *(entities.attributes.values() if attributes else ())]
        matrix = sparse.hstack(fields, format="csr", dtype=np.float32)
        trained = (counts > 0) @ matrix > 0  # the other features would keep their random initial values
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
    """Return the share of the interactions that has each context value, field after field."""
    context = data.ratings.context
    if context is None:
        return np.empty(0)
    counts = [np.bincount(codes, minlength=size) for codes, size in zip(context.T, data.context_sizes, strict=True)]
    return np.concatenate(counts) / len(context)


class MachineObjective(Objective):
    """The FM with a squared or logistic loss.

    The users' features come first, then the items', and then one for each value of each context field.
    """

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
        """Score interactions. Without attributes, both the user and the item must have training interactions."""
        features = [take(self.users.indices, users), take(self.items.indices, items), context + self.context_offsets]
        if not self.attributes:
            return self.mean + self.machine(torch.cat(features, 1))
        ones = torch.ones(context.shape, device=context.device)
        values = [take(self.users.values, users), take(self.items.values, items), ones]
        return self.mean + self.machine(torch.cat(features, 1), torch.cat(values, 1))

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the loss to minimise, and the log loss or mean squared error to report."""
        scores = self(batch.users, batch.items, batch.context)
        if self.logistic:
            fit = functional.binary_cross_entropy_with_logits(scores, batch.targets)
            return fit, fit
        fit = functional.mse_loss(scores, batch.targets)
        return fit / 2, fit

    def scorer(self) -> Factors:
        """Reduce the FM to biases and factors.

        Pairs among a user's features, or among an item's, become part of that bias. Pairs between the user and the item
        are the dot product of their summed embeddings.
        """
        user_bias, p = self.machine.reduce(self.users)
        item_bias, q = self.machine.reduce(self.items)
        factors = Factors(self.mean + self.machine.bias.item(), user_bias, item_bias, p, q, logistic=self.logistic)
        if not len(self.context_shares):
            return factors
        weights = to_numpy(self.machine.linear[self.items.end :])
        vectors = to_numpy(self.machine.embeddings[self.items.end :])
        return ContextFactors.centred(factors, Effects(self.context_starts, weights, vectors), self.context_shares)
