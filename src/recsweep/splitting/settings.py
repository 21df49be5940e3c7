"""The `split` section of the configuration."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from recsweep.util.settings import Settings, parse_utc

_DEFAULT_TEST = 0.2


class SplitSettings(Settings):
    name: str
    folds: int = Field(5, ge=1, le=100)
    shuffle: bool | None = True  # None: unless the ratings are ML-100K's, whose order gives its official folds
    test: float = Field(_DEFAULT_TEST, gt=0, lt=1)
    validation: float = Field(0.1, gt=0, lt=1)
    refit: bool = True
    test_from: str | None = None

    @property
    def tested_fold(self) -> int | None:
        """The fold whose training rows the tested model has, or None for all the folds."""
        return None if self.refit else 0

    @field_validator("test_from", mode="before")
    @classmethod
    def _is_a_date(cls, given: Any) -> str | None:
        """In UTC and one spelling, so that the same moment is the same study."""
        return None if given is None else parse_utc(given, "split.test_from").isoformat()

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.folds == 1 and self.test + self.validation >= 1:
            raise ValueError("split.test and split.validation must add up to less than 1")
        if self.test_from and self.test != _DEFAULT_TEST:
            raise ValueError("split.test and split.test_from both place the test period. Leave one out")
        return self
