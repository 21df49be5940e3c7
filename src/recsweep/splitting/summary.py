"""The record of how a run's data was split, for `summary.json`, the console, the report and MLflow."""

from dataclasses import dataclass
from typing import Self

from recsweep.data import Interactions
from recsweep.data.times import format_time
from recsweep.splitting.base import Splitter
from recsweep.splitting.folds import Folds
from recsweep.splitting.held_out import HeldOutSet
from recsweep.util.arrays import Mask


@dataclass(frozen=True)
class Period:
    """The first and the last time of some rows, as text."""

    first: str
    last: str

    @classmethod
    def of(cls, rows: Interactions, chosen: Mask | slice = slice(None)) -> Self:
        """Find the period of the chosen rows, whose dates are in seconds."""
        assert rows.times is not None
        times = rows.times[chosen]
        return cls(format_time(times.min()), format_time(times.max()))

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"


@dataclass(frozen=True)
class SplitSummary:
    """A split's name and main settings and, if it is a cut in time, its dates.

    Attributes:
        name: The value of `split=`.
        folds: The number of folds.
        target: The value of `split.target`.
        training: The period of the first fold's training rows.
        validation: The period of each fold's validation rows.
        test: The period of the test rows.
    """

    name: str
    folds: int
    target: str
    training: Period | None = None
    validation: list[Period] | None = None
    test: Period | None = None

    @classmethod
    def of(cls, splitter: Splitter, folds: Folds, test: HeldOutSet | None) -> Self:
        """Describe the folds and the test set that a splitter made."""
        settings = splitter.settings
        if not (splitter.follows_time and test):
            return cls(settings.name, folds.count, settings.target)
        training = Period.of(folds.interactions, folds.fold(0).train)
        validation = [Period.of(folds.validation(fold).interactions) for fold in range(folds.count)]
        return cls(settings.name, folds.count, settings.target, training, validation, Period.of(test.interactions))

    @property
    def dates(self) -> dict[str, Period]:
        """The period of each part, by name, with all the validation windows as one. Empty without a cut in time."""
        if not (self.training and self.validation and self.test):
            return {}
        validation = Period(self.validation[-1].first, self.validation[0].last)
        return {"training": self.training, "validation": validation, "test": self.test}

    @property
    def tags(self) -> dict[str, str]:
        """The name and the dates, as MLflow tags."""
        return {"split": self.name} | {f"split.{part}_dates": str(period) for part, period in self.dates.items()}
