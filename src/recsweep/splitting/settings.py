"""The `split` section of the configuration."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from recsweep.util.settings import Settings, parse_utc


class SplitSettings(Settings):
    """The settings of a split.

    Attributes:
        name: The splitter's name in `SPLITTERS`.
        folds: The number of cross-validation folds, or of the validation windows of a temporal split.
        shuffle: Whether to shuffle the rows. None shuffles all data but ML-100K, whose order gives its official folds.
        test: The share of the rows that is held out for the test.
        validation: The share of the rows in a single validation set, or in each validation window. With `test_from`,
            it is a share of the rows before that date.
        refit: Whether the tested model is refitted on all the folds, rather than on the first fold's training set.
        test_from: The date on which the test period of a temporal split begins.
        days: The length of each window of a temporal split, in place of the shares `test` and `validation`.
        target: What a temporal split predicts in a window: all its rows, or each user's last basket.
    """

    name: str
    folds: int = Field(5, ge=1, le=100)
    shuffle: bool | None = True
    test: float = Field(0.2, gt=0, lt=1)
    validation: float = Field(0.1, gt=0, lt=1)
    refit: bool = True
    test_from: str | None = None
    days: float | None = Field(None, gt=0, le=100_000)
    target: Literal["all", "last"] = "all"

    @property
    def tested_fold(self) -> int | None:
        """The fold whose training set the tested model is trained on, or None for all the folds."""
        return None if self.refit else 0

    def changed(self, *names: str) -> list[str]:
        """Return those of the named settings that differ from their defaults."""
        return [name for name in names if getattr(self, name) != type(self).model_fields[name].default]

    @field_validator("test_from", mode="before")
    @classmethod
    def _is_a_date(cls, given: Any) -> str | None:
        """Normalise the date to ISO format in UTC, so that every spelling of one moment gives the same study."""
        return None if given is None else parse_utc(given, "split.test_from").isoformat()

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.folds == 1 and not self.test_from and self.test + self.validation >= 1:
            raise ValueError("split.test and split.validation must add up to less than 1")
        if self.test_from and self.changed("test"):
            raise ValueError("split.test and split.test_from both set the test period. Leave one out")
        return self
