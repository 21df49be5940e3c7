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
    """A way to split data, chosen with `split=NAME`. `keeps_seen` is true under `data.seen=keep`."""

    follows_time: ClassVar[bool] = False  # whether every test row is later than every training row
    cuts_test: ClassVar[bool] = True  # whether the test rows come from `data.path`
    takes_test_file: ClassVar[bool] = False  # whether they come from `data.test_path`

    settings: SplitSettings
    keeps_seen: bool = False

    @abstractmethod
    def split(self, data: "Dataset", random: np.random.Generator) -> Split:
        """Divide the data's interactions. All randomness must come from `random`."""

    def check(self) -> None:
        """Raise ValueError for settings that this splitter would ignore."""
        if self.settings.test_from:
            raise ValueError(f"split={self.settings.name} would ignore split.test_from. Add split=temporal")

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


def cut_in_order(rows: Ints, groups: Floats | Ints | None, folds: int, validation: float, test: float) -> Split:
    """Cut the last `test` share off these rows, and divide the rest into consecutive folds.

    A single fold validates on the `validation` share that comes just before the test rows. `groups` is an ascending
    key for each row: rows that share it stay on one side of every cut.
    """
    total = len(rows)

    def start_of_last(share: float) -> int:
        at = min(total - round(total * share), total - 1)
        return at if groups is None else int(np.searchsorted(groups, groups[at]))

    end = start_of_last(test) if test else total
    if folds == 1:  # the rows of fold -1 are only trained on
        fold_of_row = np.where(np.arange(end) < start_of_last(test + validation), -1, 0).astype(np.int8)
    else:
        places = np.arange(end) if groups is None else np.searchsorted(groups, groups[:end])
        fold_of_row = (places * folds // max(end, 1)).astype(np.int8)
    return Split(rows[:end], (Fold(fold_of_row != fold, fold_of_row == fold) for fold in range(folds)), rows[end:])
