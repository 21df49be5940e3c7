"""The `data` section of the configuration, and the options for reading any table."""

import re
from contextlib import suppress
from datetime import date
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, ValidationInfo, field_validator, model_validator

from recsweep.errors import UserError
from recsweep.redaction import public_address
from recsweep.util.files import expand_path
from recsweep.util.settings import Address, Settings, as_list, parse_utc
from recsweep.util.text import event_name


def _no_address(value: Any) -> Any:
    if isinstance(value, str) and "://" in value:
        raise ValueError(f"{public_address(value)} is an address, not a path. Give a file or folder on this machine")
    return value


Location = Annotated[Path, BeforeValidator(_no_address), AfterValidator(expand_path)]
Column = Annotated[StrictInt, Field(ge=0)] | str
MissingValues = Annotated[tuple[float | str, ...], BeforeValidator(as_list)]
_Several = Annotated[tuple[Column, ...], Field(min_length=1)]
_Words = Annotated[tuple[str, ...], BeforeValidator(lambda words: list(map(str, as_list(words))))]
_Events = Annotated[_Words, Field(min_length=1), AfterValidator(lambda names: tuple(map(event_name, names)))]
MAX_EVENT_TYPES = 20
SEPARATORS = {"tab": "\t", "::": "::", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
DEFAULT_ROLES = ("user", "item", "rating", "time")  # in a list of columns, and in a table without a header


class Times(IntEnum):
    """How much a run needs the times of its interactions. Those of implicit feedback are read in any case."""

    UNUSED = 0
    OPTIONAL = 1
    REQUIRED = 2


class Columns(Settings):
    """The column of each role, by name or by position from 0.

    `false` means that the table has no such column. An id can be made of several columns.
    """

    user: Column | _Several | None = None
    item: Column | _Several | None = None
    rating: Column | Literal[False] | None = None
    time: Column | Literal[False] | None = None
    event: Column | Literal[False] | None = None
    count: Column | None = None
    title: Column | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: Any) -> Any:
        return by_role(value)


def separator_name(separator: str) -> str:
    """Return a separator as it is typed in a setting, such as `tab`."""
    return next((name for name, each in SEPARATORS.items() if each == separator), separator)


def by_role(columns: Any) -> Any:
    """Convert a list of columns to a mapping by role. A user and an item alone mean implicit feedback."""
    if not isinstance(columns, list):
        return columns
    if len(columns) > len(DEFAULT_ROLES):
        raise UserError("A list of columns takes the user, the item, the rating and the time, and no more.")
    return dict(zip(DEFAULT_ROLES, [*columns, False] if len(columns) == 2 else columns, strict=False))


def with_columns(columns: Any, role: str, value: Any) -> Any:
    """Add one role's column to the columns given so far, or add a list of columns if `role` is empty.

    A list and single roles can be given in either order.
    """
    if not role and not isinstance(value, list):
        return value
    return by_role(columns or {}) | ({role: value} if role else by_role(value))


class ReadOptions(Settings):
    """Settings that resolve ambiguities in how a file is read. Errors name each one as `prefix` + its name."""

    prefix: ClassVar[str] = ""

    columns: Columns = Columns()
    layout: Literal["rows", "lists", "baskets"] = "rows"
    separator: str | None = Field(None, pattern=r'^[^"\r\n]+$')
    item_separator: Annotated[str, Field(min_length=1)] | Literal[False] | None = None
    missing_ids: _Words | None = None
    header: bool | None = None
    quotes: bool | None = None
    encoding: str | None = None
    day_first: bool | None = None
    year_first: bool | None = None
    new_ids: bool = False

    @field_validator("separator", "item_separator", mode="before")
    @classmethod
    def _by_its_name(cls, separator: Any, field: ValidationInfo) -> Any:
        if str(separator).lower() == "true":
            raise ValueError(f"{cls.prefix}{field.field_name} takes the separator itself, such as pipe or comma")
        return {**SEPARATORS, r"\t": "\t", "false": False}.get(str(separator).lower(), separator)

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{cls.prefix}encoding={encoding} is unknown. Give one such as cp1252") from None
        return encoding

    @property
    def names(self) -> list[str]:
        """The columns that were given by name."""
        return [column for _, given in self.columns for column in as_list(given) if isinstance(column, str)]


class Archive(Settings):
    """The address and the MD5 checksum of a data set's download."""

    url: Address
    md5: str


class Synthetic(Settings):
    """The size, rank, noise and seed of synthetic ratings."""

    ratings: int = Field(20_000, ge=10, le=2**31 - 1)
    users: int | None = Field(None, ge=2, le=2**31 - 1)
    items: int | None = Field(None, ge=2, le=2**31 - 1)
    rank: int = Field(3, ge=1, le=256)
    noise: float = Field(0.5, ge=0)
    seed: int = Field(0, ge=0)


class DataSettings(ReadOptions):
    """The `data` section: where the data is, and how to read it."""

    prefix: ClassVar[str] = "data."

    name: str
    path: Location | None = None
    test_path: Location | None = None
    validation_path: Location | None = None
    user_path: Location | None = None
    item_path: Location | None = None
    context: Annotated[tuple[Column, ...], BeforeValidator(as_list)] = ()
    fields: Annotated[tuple[str, ...], BeforeValidator(as_list)] | None = None
    missing: MissingValues = ()
    scale: tuple[float, ...] | None = None
    since: str | float | None = None
    until: str | float | None = None
    events: _Events | None = None
    target: _Events | None = None
    liked_above: float | None = None
    min_rating: float | None = None
    min_per_user: int = Field(1, ge=1)
    min_per_item: int = Field(1, ge=1)
    ties: Literal["together", "order"] = "together"
    seen: Literal["exclude", "keep"] = "exclude"
    sources: Annotated[tuple[Literal["grouplens", "pypi"], ...], BeforeValidator(as_list)] = ()
    archive: Archive | None = None

    @model_validator(mode="after")
    def _min_rating_leaves_no_ratings(self) -> Self:
        if self.min_rating is not None and (self.liked_above is not None or self.context):
            other = "context" if self.context else "liked_above"
            raise ValueError(f"data.min_rating makes implicit feedback, and data.{other} is for ratings. Leave one out")
        return self

    @model_validator(mode="after")
    def _keeps_the_target(self) -> Self:
        if self.events and (dropped := [name for name in self.target or () if name not in self.events]):
            raise ValueError(f"data.target has {dropped[0]}, which data.events leaves out. Add it to data.events")
        return self

    @property
    def other_events(self) -> list[str]:
        """The event types that are kept as history, as far as the settings name them."""
        return sorted({*self.events} - {*self.target}) if self.events and self.target else []

    def for_auxiliary_table(self, columns: Columns) -> Self:
        """Return the settings for a user table, an item table or an item graph.

        These tables share the encoding of the interactions, but not their separator, header or layout.
        """
        return self.model_copy(update={"columns": columns, "layout": "rows", "separator": None, "header": None})

    @field_validator("since", "until", mode="before")
    @classmethod
    def _is_a_time(cls, given: Any, field: ValidationInfo) -> str | float | None:
        """Parse a day, a moment in UTC, or a plain number for times that are not dates."""
        if given is None:
            return None
        if re.fullmatch(r"\d{4}-?\d\d-?\d\d", str(given)):
            with suppress(ValueError):
                return date.fromisoformat(str(given)).isoformat()
        if re.fullmatch(r"-?\d+(\.\d+)?(e\+\d+)?", str(given)):
            return float(given)
        return parse_utc(given, f"data.{field.field_name}").isoformat()

    @field_validator("scale", mode="before")
    @classmethod
    def _has_two_ends(cls, scale: Any) -> Any:
        with suppress(TypeError, ValueError):
            low, high = map(float, as_list(scale))
            if low < high:
                return low, high
        if scale is not None:
            raise ValueError("data.scale takes the lowest and the highest rating, as in data.scale=[1,5]")
        return None


class SyntheticSettings(DataSettings, Synthetic):
    """The `data` section under `data=synthetic`."""

    @model_validator(mode="after")
    def _reads_no_file(self) -> Self:
        if self.path or self.test_path or self.validation_path:
            raise ValueError("data=synthetic reads no ratings file. Use data=file with data.path")
        return self
