"""The `data` and `split` sections of the configuration."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from recsweep.addresses import public
from recsweep.files import expanded
from recsweep.settings import Address, Settings, as_list


def _no_address(value: Any) -> Any:
    if isinstance(value, str) and "://" in value:
        raise ValueError(f"{public(value)} is an address, where a path belongs. Give a file or folder on this machine")
    return value


Location = Annotated[Path, BeforeValidator(_no_address), AfterValidator(expanded)]
Column = Annotated[int, Field(ge=0)] | str


class Columns(Settings):
    """Each role's column, by name or by position from 0. `time: false` ignores the times."""

    user: Column | None = None
    item: Column | None = None
    rating: Column | None = None
    time: bool | Column | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        return by_role(value)


def by_role(columns: Any) -> Any:
    """A list of columns gives the roles in order."""
    return dict(zip(Columns.model_fields, columns, strict=False)) if isinstance(columns, list) else columns


class Archive(Settings):
    url: Address
    md5: str


class Synthetic(Settings):
    ratings: int = Field(20_000, ge=10, le=2**31 - 1)
    users: int | None = Field(None, ge=2, le=2**31 - 1)
    items: int | None = Field(None, ge=2, le=2**31 - 1)
    rank: int = Field(3, ge=1, le=256)
    noise: float = Field(0.5, ge=0)
    seed: int = Field(0, ge=0)


class DataSettings(Settings):
    name: str
    path: Location | None = None
    test_path: Location | None = None
    user_path: Location | None = None
    item_path: Location | None = None
    columns: Columns = Columns()
    fields: Annotated[tuple[str, ...], BeforeValidator(as_list)] | None = None
    missing: Annotated[tuple[float | str, ...], BeforeValidator(as_list)] = ()
    day_first: bool | None = None
    encoding: str | None = None
    liked_above: float | None = None
    sources: Annotated[tuple[Literal["grouplens", "pypi"], ...], BeforeValidator(as_list)] = ()
    archive: Archive | None = None


class SyntheticSettings(DataSettings, Synthetic):
    @model_validator(mode="after")
    def _reads_no_file(self) -> Self:
        if self.path or self.test_path:
            raise ValueError("data=synthetic reads no ratings file. Use data=file with data.path")
        return self


class SplitSettings(Settings):
    name: Literal["holdout", "given", "kfold", "temporal"]
    folds: int = Field(5, ge=1, le=100)
    shuffle: bool | None = True  # None: unless the ratings are ML-100K's, whose order gives its official folds
    test: float = Field(0.2, gt=0, lt=1)
    validation: float = Field(0.1, gt=0, lt=1)
    refit: bool = True

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.folds == 1 and self.test + self.validation >= 1:
            raise ValueError("split.test and split.validation must add up to less than 1")
        if self.name == "temporal" and self.folds != 1:
            raise ValueError("split=temporal has one validation period. Leave split.folds at 1")
        return self
