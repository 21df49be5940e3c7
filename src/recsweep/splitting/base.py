"""What a splitter is: a rule that gives each fold its training and validation rows, and sets the test rows aside."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from recsweep.splitting.settings import SplitSettings
from recsweep.util.arrays import Floats, Ints, Mask

if TYPE_CHECKING:
    from recsweep.data import Dataset


class Fold(NamedTuple):
    """One fold, as masks over `Split.rows`.

    Validation users are scored from their `train` rows, followed by any `history` rows, which are not trained on.
    """

    train: Mask
    validation: Mask
    history: Mask | None = None


@dataclass(frozen=True)
class Split:
    """A division of a data set's interactions.

    Attributes:
        rows: The numbers of the rows that the search may see. The tested model is refitted on them.
        folds: The `split.folds` folds.
        test: The numbers of the test rows.
        test_history: The numbers of any rows that test users are scored from, besides the model's training rows.
    """

    rows: Ints
    folds: Iterable[Fold]
    test: Ints
    test_history: Ints = field(default_factory=lambda: np.empty(0, np.intp))


@dataclass(frozen=True)
class Splitter(ABC):
    """A way to split data, chosen with `split=NAME`.

    Attributes:
        settings: The `split` section.
        keeps_seen: Whether `data.seen` is `keep`.
        ties_together: Whether `data.ties` is `together`.
    """

    follows_order: ClassVar[bool] = False  # whether each user's test rows are later than their training rows
    follows_time: ClassVar[bool] = False  # whether every test row is later than every training row
    cuts_test: ClassVar[bool] = True  # whether the test rows come from `data.path`
    takes_test_file: ClassVar[bool] = False  # whether they come from `data.test_path`

    settings: SplitSettings
    keeps_seen: bool = False
    ties_together: bool = True

    @abstractmethod
    def split(self, data: "Dataset", random: np.random.Generator) -> Split:
        """Divide the data's interactions. All randomness must come from `random`."""

    def check(self) -> None:
        """Raise ValueError for settings that this splitter would ignore."""
        if ignored := self.settings.changed("test_from", "days", "target"):
            raise ValueError(f"split={self.settings.name} would ignore split.{ignored[0]}. Add split=temporal")

    @property
    def description(self) -> str:
        """The split in a few words, for the console and the report."""
        folds = self.settings.folds
        return f"{self.settings.name}, with {f'{folds}-fold cross-validation' if folds > 1 else 'one validation set'}"

    @property
    def has_test(self) -> bool:
        """Whether there is a test set."""
        return self.cuts_test or self.takes_test_file

    def identity(self, data: "Dataset") -> dict[str, object]:
        """Return whatever decides the split of this data besides the settings. It becomes part of a study."""
        return {}

    def too_few_rows(self, data: "Dataset") -> str:
        """Word the error for data that leaves a fold, or the test set, nearly empty."""
        return (
            f"{data.name}: {len(data.interactions):,} {data.noun} are too few for {self.settings.folds} folds. "
            f"Give more {data.noun}, or lower split.folds."
        )


def start_of_last(share: float, total: int, groups: Floats | Ints | None) -> int:
    """Return the place at which the last `share` of `total` rows begins.

    `groups` is an ascending key for each row: rows that share it stay on one side of the cut.
    """
    at = min(total - round(total * share), total - 1)
    return at if groups is None else int(np.searchsorted(groups, groups[at]))
