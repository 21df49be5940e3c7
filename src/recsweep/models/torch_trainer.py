"""Mini-batch training for every torch model. It does not use or change torch's global random state."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from recsweep.data import Interactions
from recsweep.errors import UserError
from recsweep.models.base import Epoch, Run
from recsweep.scorers.base import Scorer
from recsweep.util.arrays import Floats

_DEFAULT_BATCH = 2048
_MIN_DEFAULT_STEPS = 20  # with fewer steps in an epoch, early stopping mistakes a slow start for convergence
_MAX_DEFAULT_STEPS = 40  # each step touches every id, so a fixed batch size would make an epoch quadratic
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "sgd": partial(torch.optim.SGD, momentum=0.9),
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "adagrad": torch.optim.Adagrad,
}


class Batch(NamedTuple):
    """A mini-batch of interactions. `context` has one column for each context field, so it may have no columns."""

    users: Tensor
    items: Tensor
    context: Tensor
    targets: Tensor


class Objective(nn.Module):
    """A torch module that `train` can fit and turn into a scorer."""

    def start_epoch(self) -> None:
        """Prepare for an epoch. The default does nothing."""

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the loss to minimise and the part of it to report, both as means over the batch."""
        raise NotImplementedError

    def scorer(self) -> Scorer:
        """Return a scorer with the current parameters."""
        raise NotImplementedError


def require_gpu() -> None:
    """Raise UserError unless torch finds a GPU."""
    if not torch.cuda.is_available():
        raise UserError(
            f"device=cuda, but torch {torch.__version__} finds no GPU. "
            "Use device=cpu, or install a CUDA build of torch on a machine that has one."
        )


def to_numpy(tensor: Tensor) -> Floats:
    """Convert a tensor on any device to a NumPy array."""
    return tensor.detach().cpu().numpy()


def take(table: Tensor, rows: Tensor) -> Tensor:
    """Return table[rows], using the operation whose gradient is fast and deterministic on the table's device."""
    return table[rows] if table.is_cuda else table.index_select(0, rows.flatten()).unflatten(0, rows.shape)


def train(objective: Objective, ratings: Interactions, targets: Floats, run: Run) -> Iterator[Epoch]:
    """Train an objective in shuffled mini-batches, yielding after each epoch until the caller stops."""
    assert run.optimizer
    if run.device == "cuda":
        require_gpu()
    objective.to(run.device)
    fused = True if run.device == "cpu" else None  # False would also turn off a GPU's `foreach` path
    optimizer = _OPTIMIZERS[run.optimizer.name](
        objective.parameters(), lr=run.optimizer.lr, weight_decay=run.optimizer.weight_decay, fused=fused
    )
    size = run.optimizer.batch_size or _default_batch(len(targets))
    codes = np.empty((len(ratings), 0), np.int32) if ratings.context is None else ratings.context
    columns = [torch.tensor(column, device=run.device) for column in (ratings.users, ratings.items, codes, targets)]
    random = np.random.default_rng(run.seed)
    while True:
        with _one_thread():
            objective.start_epoch()
            reported = torch.zeros((), device=run.device)
            order = torch.from_numpy(random.permutation(len(targets))).to(run.device)
            for rows in order.split(size):
                users, items, context, truth = (column.index_select(0, rows) for column in columns)
                loss, fit = objective.loss(Batch(users.long(), items.long(), context.long(), truth))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                reported += fit.detach() * len(rows)
            with torch.no_grad():
                scorer = objective.scorer()
        yield Epoch(reported.item() / len(targets), scorer)


def _default_batch(ratings: int) -> int:
    return math.ceil(np.clip(_DEFAULT_BATCH, ratings / _MAX_DEFAULT_STEPS, ratings / _MIN_DEFAULT_STEPS))


@contextmanager
def _one_thread() -> Iterator[None]:
    """Limit torch to one thread.

    Parallel trials already fill the cores, and a sum that is split over threads would depend on their number.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
