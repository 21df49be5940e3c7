"""When training ends, and which epoch counts. It sees only numbers, of which less is better."""

import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Stopping:
    """With `patience`, the best of the first `epochs` counts, and otherwise the last of them.

    Training goes on to the last of the `checkpoints`, but no epoch past `epochs` counts.
    """

    epochs: float = math.inf
    patience: int | None = None
    checkpoints: tuple[int, ...] = ()


class EarlyStopper:
    """Follows one run. `best` is the epoch that counts so far, and 0 before any was scored."""

    def __init__(self, stopping: Stopping) -> None:
        self.best = 0
        self._stopping = stopping
        self._best_loss = math.inf

    def takes(self, epoch: int, loss: float) -> bool:
        """Whether this epoch is now the one that counts.

        A tie goes to the later: until a bias-free model's scores grow into the scale, they all clip to its low end.
        """
        is_worse = self._stopping.patience is not None and loss > self._best_loss
        if is_worse or epoch > self._stopping.epochs:
            return False
        self.best = epoch
        self._best_loss = loss
        return True

    def ends_after(self, epoch: int, is_on_plateau: Callable[[], bool] = lambda: False) -> bool:
        """Whether training ends here. Patience does not run out while the best epoch is on the opening plateau."""
        patience = self._stopping.patience
        if patience and self.best and epoch - self.best >= patience and not is_on_plateau():
            return True
        return epoch >= max([self._stopping.epochs, *self._stopping.checkpoints])

    @property
    def is_settled(self) -> bool:
        """Whether no later epoch can count, so that the rest is only for checkpoints."""
        return self.best >= self._stopping.epochs
