"""Early stopping: when training ends, and which epoch is chosen. It works on losses, for which lower is better."""

import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Stopping:
    """The rule for ending training and choosing an epoch.

    Attributes:
        epochs: The last epoch that can be chosen.
        patience: The number of epochs without improvement after which training stops, and the best epoch is chosen.
            With None, there is no early stopping, and the last epoch up to `epochs` is chosen.
        checkpoints: Epochs whose scores are also recorded. Unless `patience` ends it first, training
            continues to the last of them, even past `epochs`.
    """

    epochs: float = math.inf
    patience: int | None = None
    checkpoints: tuple[int, ...] = ()


class EarlyStopper:
    """The early stopping state of one run. `best` is the epoch chosen so far, or 0 before any epoch was scored."""

    def __init__(self, stopping: Stopping) -> None:
        self.best = 0
        self._stopping = stopping
        self._best_loss = math.inf

    def record_epoch(self, epoch: int, loss: float) -> bool:
        """Record an epoch's validation loss, and return whether it is now the chosen epoch.

        A tie goes to the later epoch, because a bias-free model's scores all clip to the lowest rating until they have
        grown into the scale.
        """
        is_worse = self._stopping.patience is not None and loss > self._best_loss
        if is_worse or epoch > self._stopping.epochs:
            return False
        self.best = epoch
        self._best_loss = loss
        return True

    def ends_after(self, epoch: int, is_on_plateau: Callable[[], bool] = lambda: False) -> bool:
        """Check whether training ends after this epoch. It never stops early while the best epoch is on the plateau.

        The plateau is the start of training, before the model does better than the baselines.
        """
        patience = self._stopping.patience
        if patience and self.best and epoch - self.best >= patience and not is_on_plateau():
            return True
        return epoch >= max([self._stopping.epochs, *self._stopping.checkpoints])

    @property
    def is_settled(self) -> bool:
        """Whether no later epoch can be chosen, so that any further training is only for checkpoints."""
        return self.best >= self._stopping.epochs
