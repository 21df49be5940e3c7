"""What a sweep's file may state about its results: claims to check, and published scores."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from recsweep.util.settings import Settings, as_list

# A cell is selected if, for any one mapping, each setting named there has one of the values given.
Selector = Annotated[list[dict[str, Annotated[list[Any], BeforeValidator(as_list)]]], BeforeValidator(as_list)]


class Claim(Settings):
    """`margin` is the smallest difference that counts as a win, in the units of the search's metric."""

    id: str
    text: str
    kind: Literal["beats", "among_best", "trend"]
    cells: Selector = Field(default_factory=lambda: [{}])  # type: ignore[arg-type]
    others: Selector = Field(default_factory=lambda: [{}])  # type: ignore[arg-type]
    along: str | None = None
    direction: Literal["falls", "rises"] | None = None
    margin: float = Field(0.001, ge=0)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        needs = {"beats": {"cells", "others"}, "among_best": {"cells"}, "trend": {"along", "direction"}}[self.kind]
        if missing := needs - self.model_fields_set:
            raise ValueError(f"Claim {self.id} is of kind {self.kind}, so it needs {' and '.join(sorted(missing))}")
        return self

    @property
    def settings(self) -> set[str]:
        """The names that the claim speaks of."""
        names = {name for part in (*self.cells, *self.others) for name in part}
        return names | {self.along} if self.along else names


class Published(Settings):
    """Scores that someone reported on ML-100K, for the mean over `seeds` to be compared with. `about` says who."""

    about: str = ""
    validation: dict[str, float] = Field(default_factory=dict)
    test: dict[str, float] = Field(default_factory=dict)
    tolerance: float = Field(0.01, gt=0)


class Figure(Settings):
    x: str
    lines: str | None = None
    log: bool = False
    title: str = ""


class WhatIf(Settings):
    """Judge the claims again with these settings changed. A variant that sets them itself stays as it is."""

    name: str
    settings: dict[str, Any]
