"""The sections of a sweep file that describe expected results: claims, published scores and the figure to draw."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from recsweep.util.settings import Settings, as_list

# Selects cells of a grid. A cell matches a mapping if each setting in it has one of the listed values, and a cell is
# selected if it matches any of the mappings.
Selector = Annotated[list[dict[str, Annotated[list[Any], BeforeValidator(as_list)]]], BeforeValidator(as_list)]


class Claim(Settings):
    """A statement about the results of a grid, which the sweep gives a verdict on.

    Attributes:
        id: A short name for the claim.
        text: The claim in words.
        kind: Whether `cells` beat `others`, are among the best, or show a trend.
        cells: The cells of the grid that the claim is about. The default is all of them.
        others: The cells that they are compared with.
        along: The setting along which a trend runs.
        direction: The direction of a trend.
        margin: The smallest difference that counts as a win, in the units of the search's metric.
    """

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
        """The names of the settings that the claim refers to."""
        names = {name for part in (*self.cells, *self.others) for name in part}
        return names | {self.along} if self.along else names


class Published(Settings):
    """Published scores on ML-100K, which the mean over `seeds` is compared with. `about` names their source."""

    about: str = ""
    validation: dict[str, float] = Field(default_factory=dict)
    test: dict[str, float] = Field(default_factory=dict)
    tolerance: float = Field(0.01, gt=0)


class Figure(Settings):
    """A plot of a grid's scores, with the setting `x` on the horizontal axis and a line for each value of `lines`."""

    x: str
    lines: str | None = None
    log: bool = False
    title: str = ""


class WhatIf(Settings):
    """Changed settings under which the claims are judged again. A variant that sets them itself is not changed."""

    name: str
    settings: dict[str, Any]
