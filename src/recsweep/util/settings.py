"""The base class of every validated configuration section, and helpers for settings."""

from datetime import UTC, datetime
from functools import reduce
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, field_validator
from pydantic_core import PydanticKnownError

from recsweep.redaction import remember_secrets

Address = Annotated[str, AfterValidator(remember_secrets)]
ADDRESSES = ("storage", "scheduler", "tracking.uri", "data.archive.url")
_NUMBERS = (int, float, int | None, float | None)


class Settings(BaseModel):
    """A section of the configuration. It is immutable, and rejects unknown keys, NaN and infinity."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        serialize_by_alias=True,
        defer_build=True,
        hide_input_in_errors=True,  # the input may hold a password
    )

    @field_validator("*", mode="before")
    @classmethod
    def _reject_booleans_as_numbers(cls, value: Any, field: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[field.field_name or ""].annotation in _NUMBERS:
            raise PydanticKnownError("float_type")
        return value


def as_list(value: Any) -> Any:
    """Wrap a single value in a list, and return a list or a tuple unchanged."""
    return value if isinstance(value, list | tuple) else [value]


def flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested sections to override names: {"model": {"k": 8}} becomes {"model.k": 8}."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def set_setting(tree: dict[str, Any], name: str, value: Any) -> None:
    """Set a value in nested sections by its override name. Any missing section is added."""
    *sections, key = name.split(".")
    reduce(lambda section, part: section.setdefault(part, {}), sections, tree)[key] = value


def parse_utc(value: Any, setting: str) -> datetime:
    """Parse a setting's ISO date or time, and convert it to UTC. A time without a zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"{setting}={value} is not a date. Write it as 2021-04-12, or as 2021-04-12T18:30") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
