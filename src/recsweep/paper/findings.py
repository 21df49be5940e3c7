"""The findings of a grid search: its figures, and the verdicts on its claims."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from recsweep.config.plan import Plan
from recsweep.config.schema import Config
from recsweep.paper import verdict_text
from recsweep.paper.cells import Grid
from recsweep.paper.figures import GridFigure
from recsweep.paper.verdicts import Verdict, judge_grid
from recsweep.rendering.blocks import Block, PictureWithFindings, Sections, Table
from recsweep.util.files import slug
from recsweep.util.text import format_value, plural, symbol

_NAMES = ("model._target_", "model.name", "optimizer.name", "optimizer")


@dataclass(frozen=True)
class Findings:
    """A grid's figures and verdicts. `figure` and `what_if_figure` are None if the sweep does not draw them."""

    config: Config
    plan: Plan
    grid: Grid
    verdicts: list[Verdict]
    figure: GridFigure | None
    what_if_figure: GridFigure | None

    @classmethod
    def of(cls, config: Config, plan: Plan, grid: Grid) -> Self:
        """Judge the sweep's claims on the grid, and prepare its figures."""
        what_if = config.what_if.name if config.what_if and grid.what_if else None
        verdicts = [judge_grid(claim, grid, plan.metric, what_if) for claim in config.claims]
        figure = what_if_figure = None
        if spec := config.figure:
            stem, *others = figure_stems(config)
            figure = GridFigure.of(stem, spec, grid.cells, plan.metric)
            if what_if:
                titled = spec.model_copy(update={"title": f"{spec.title}\nWhat if: {what_if}".strip()})
                what_if_figure = GridFigure.of(others[0], titled, grid.what_if, plan.metric)
        return cls(config, plan, grid, verdicts, figure, what_if_figure)

    @property
    def title(self) -> str:
        """The heading of the findings in a report."""
        return (self.config.figure and self.config.figure.title) or self.config.name or "The grid"

    @property
    def files(self) -> dict[str, bytes]:
        """The content of every figure's files, by file name."""
        figures = filter(None, (self.figure, self.what_if_figure))
        return {name: content for figure in figures for name, content in figure.files.items()}

    @property
    def blocks(self) -> list[Block | None]:
        """The content of the findings' section in a report."""
        beside, *tables = _beside(self.figure, self.verdicts)
        blocks = [self.training, beside, _variants(self), *tables]
        if what_ifs := [verdict.what_if for verdict in self.verdicts if verdict.what_if]:
            assert self.config.what_if
            changes = ", ".join(f"{name}={format_value(value)}" for name, value in self.config.what_if.settings.items())
            kept = " A variant that sets its own value keeps that value." if self.plan.variants else ""
            blocks.append(f"What if: {self.config.what_if.name}. This is the same grid with {changes}.{kept}")
            blocks += [*verdict_text.gains(self.verdicts), *_beside(self.what_if_figure, what_ifs)]
        return blocks

    @property
    def training(self) -> str:
        """A sentence on how each cell was trained: its epochs, folds, repeats and seeds."""
        stopping = self.plan.recipe({}).stopping
        length = ""
        if self.plan.main_learner.optimizer:
            length = f" for {'up to ' if stopping.patience else ''}{stopping.epochs} epochs (passes over the data)"
        seeds = f", with each of the seeds {', '.join(map(str, self.config.seeds))}" if self.config.seeds else ""
        times = plural(self.plan.search.repeats, "time")
        return f"Each grid cell is trained{length} on {plural(self.plan.folds, 'fold')}, {times} per fold{seeds}."


def findings_section(findings: Findings | None) -> Sections:
    """Return the report section for the findings, or no section if there are none."""
    return {findings.title: findings.blocks} if findings else {}


def figure_stems(config: Config) -> list[str]:
    """Return the names of a sweep's figure files, without their suffixes."""
    stem = slug(config.name or "figure")
    if not config.figure:
        return []
    return [stem, f"{stem}-what-if"] if config.what_if and config.claims else [stem]


def _beside(figure: GridFigure | None, verdicts: Sequence[Verdict]) -> list[Block | None]:
    """Return a figure with its verdicts beside it, followed by the tables of both."""
    picture = figure.picture if figure else None
    return [
        PictureWithFindings(picture, verdict_text.findings_of(verdicts)),
        verdict_text.by_line(verdicts),
        figure.table if figure else None,
    ]


def _variants(findings: Findings) -> Table | None:
    """Return a table of each variant's model and settings.

    A variant of the sweep's main model shows only the settings that the variant or the what-if changes.
    """
    plan = findings.plan
    what_if = findings.config.what_if.settings if findings.config.what_if else {}
    cells = {cell.params["variant"]: cell for cell in findings.grid.cells if "variant" in cell.params}
    rows = []
    for variant, cell in cells.items():
        recipe = plan.recipe(cell.params)
        overrides = plan.variants[variant]
        values = cell.settings | plan.learner(cell.params).ties | overrides  # a tied setting shows its source
        names = plan.settings(cell.params) if variant in plan.learners else overrides | what_if
        shown = [name for name in names if name in values and name not in (*_NAMES, *plan.space)]
        settings = [f"{symbol(name)} = {format_value(values[name])}" for name in shown]
        if variant in plan.learners and recipe.optimizer:
            settings.append(f"optimizer = {recipe.optimizer.name}")
        rows.append([variant, recipe.model.display_name, ", ".join(settings)])
    return Table(["line", "model", "settings"], rows) if rows else None
