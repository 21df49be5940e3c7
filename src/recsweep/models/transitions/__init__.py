"""A model of order, which counts how often each item comes soon after another."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from recsweep.models.base import Epoch, MemoryFootprint, Run
from recsweep.models.transitions.settings import WINDOW_ROWS, TransitionSettings

if TYPE_CHECKING:
    from recsweep.data import TrainingSet


class Transitions(TransitionSettings):
    """Counts of transitions between items, discounted by their distance and by the items' popularity."""

    uses_optimizer: ClassVar[bool] = False
    uses_seed: ClassVar[bool] = False
    uses_order: ClassVar[bool] = True
    display_names: ClassVar[Mapping[str, str]] = {"transitions": "Transitions"}
    memory_remedy: ClassVar[str] = "Lower model.neighbours, or use fewer workers= or less data."

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Count the transitions, and yield their weights as the only epoch. Nothing is minimised, so the loss is 0."""
        from recsweep.models.transitions.counting import Baskets, count_transitions

        yield Epoch(0.0, count_transitions(data.memo("baskets", lambda: Baskets.of(data.histories)), self))

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        """Estimate the memory for W and for the fold's baskets."""
        held = 12 * min(items * min(self.neighbours, items), 4 * WINDOW_ROWS * ratings)
        return MemoryFootprint(2 * held + 40 * ratings + 512 * items, per_fold=20 * ratings, per_scorer=held)
