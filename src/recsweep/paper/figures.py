"""A grid's figure as PNG, PDF and SVG, and its numbers as CSV and LaTeX."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from recsweep.config.claims import Figure
from recsweep.paper.cells import Cell, Scores, grouped, in_order
from recsweep.rendering.blocks import Picture, Table
from recsweep.rendering.drawing import canvas, label_log_axis, legend_below, line_style, rendered, tick_label
from recsweep.tasks import Metric
from recsweep.util.files import csv_text
from recsweep.util.text import format_value, printable, symbol

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SUFFIXES = ("png", "pdf", "svg", "csv", "tex")
_DODGE_POINTS = 3.5
_TITLE_LETTERS = 46


@dataclass(frozen=True)
class GridFigure:
    """A figure of a grid's scores. It is drawn when `files` or `picture` is first read.

    Attributes:
        stem: The name of the figure's files, without a suffix.
        spec: The sweep's `figure` settings.
        frame: One row per cell, with its line, mean score and error.
        metric: The metric on the y axis.
    """

    stem: str
    spec: Figure
    frame: pd.DataFrame
    metric: Metric

    @classmethod
    def of(cls, stem: str, spec: Figure, cells: Sequence[Cell], metric: Metric) -> Self | None:
        """Build the figure of these cells, or return None if no cell has a result."""
        cells = [cell for cell in in_order(cells, spec.x) if cell.scores]
        return cls(stem, spec, _numbers(spec, cells, metric), metric) if cells else None

    @property
    def table(self) -> Table:
        """The figure's numbers, with a row for each x value and a column for each line."""
        frame, metric = self.frame, self.metric
        lines = list(frame["line"].unique())
        rows = []
        for x, group in frame.groupby(frame[self.spec.x].map(format_value), sort=False):
            texts = {row["line"]: f"{row[metric.name]:.4f} ± {row['error']:.4f}" for row in group.to_dict("records")}
            rows.append([x, *(texts.get(line, "") for line in lines)])
        return Table([symbol(self.spec.x), *(line or metric.label for line in lines)], rows)

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The content of each of the figure's files, by file name."""
        frame = self.frame
        title = "\n".join(textwrap.fill(printable(line), _TITLE_LETTERS) for line in self.spec.title.splitlines())
        with canvas(4.0 + 0.1 * frame["line"].nunique()) as figure:
            axes = figure.add_subplot(xlabel=symbol(self.spec.x), ylabel=self.metric.label)
            axes.set_title(title, fontsize="medium")
            _plot(axes, self.spec, frame, self.metric)
            if frame["line"].any():
                legend_below(figure, handlelength=3)
            files = {suffix: rendered(figure, suffix) for suffix in ("png", "pdf", "svg")}
        numbers = frame.drop(columns="line").rename(columns={"error": "deviation"} if "seeds" in frame else {})
        files["csv"] = csv_text(numbers).encode()
        files["tex"] = _plain_powers(self.table).latex().encode()
        return {f"{self.stem}.{suffix}": files[suffix] for suffix in SUFFIXES}

    @property
    def picture(self) -> Picture:
        """The figure with its caption, for a report."""
        name = f"{self.stem}.svg"
        spread = "folds. Error bars and ± show one standard error of a cell's difference from the mean of all cells"
        if "seeds" in self.frame:
            spread = "folds and seeds. Error bars and ± show the standard deviation between seeds"
        caption = f"Mean {self.metric.label} over the {spread}. Lines are shifted slightly sideways, as some overlap."
        return Picture({name: self.files[name]}, caption)


def _numbers(spec: Figure, cells: Sequence[Cell], metric: Metric) -> pd.DataFrame:
    """Return one row per cell. Every axis except x separates the lines, so that no two cells share a point."""
    names = list(dict.fromkeys(name for name in (spec.lines, *cells[0].params) if name and name != spec.x))
    lines = grouped(cells, lambda cell: str([cell.settings[name] for name in names]))
    cells = [cell for line in lines.values() for cell in line]
    frame = pd.DataFrame(
        {name: pd.Series([cell.settings[name] for cell in cells], dtype=object) for name in (*names, spec.x)}
    )
    frame["line"] = [printable(", ".join(_legend(name, cell) for name in names)) for cell in cells]
    return frame.assign(**_columns([cell.scores for cell in cells if cell.scores], metric))


def _columns(scores: Sequence[Scores], metric: Metric) -> dict[str, Any]:
    """Return the score and error columns.

    With several seeds, `error` is the standard deviation between seeds. Otherwise it is a standard error, from the same
    variance components as the verdicts' intervals.
    """
    folds = np.array([cell.folds for cell in scores])
    _, seeds, count = folds.shape
    means = {metric.name: folds.mean(axis=(1, 2))}
    if seeds > 1:
        return means | {"error": folds.mean(axis=2).std(axis=1, ddof=1), "seeds": seeds}
    centre = Scores.mean_of(scores)
    distances = [cell.less(centre) for cell in scores] if len(scores) > 1 else scores
    errors = [math.sqrt(sum(variance.value for variance in distance.variances)) for distance in distances]
    return means | {"error": errors} | {f"fold{n}": folds[:, 0, n] for n in range(count)}


def _legend(name: str, cell: Cell) -> str:
    value = cell.settings[name]
    if name == "variant":
        return value
    return f"{symbol(name)} = {tick_label(value) if isinstance(value, float) else format_value(value)}"


def _plot(axes: "Axes", spec: Figure, frame: pd.DataFrame, metric: Metric) -> None:
    from matplotlib.transforms import offset_copy

    numeric = all(type(value) in (int, float) for value in frame[spec.x])
    positions = frame[spec.x].astype(float) if numeric else frame[spec.x].map(format_value).map(printable)
    axes.plot(positions, frame[metric.name], alpha=0)  # invisible: the shifted lines do not set the axis limits
    axes.update_datalim([(axes.dataLim.x0, y) for sign in (-1, 1) for y in frame[metric.name] + sign * frame["error"]])
    if numeric and spec.log and positions.min() > 0:
        axes.set_xscale("log")
        label_log_axis(axes.xaxis)
    if numeric and positions.nunique() <= 12:
        axes.set_xticks(positions.unique(), [tick_label(float(value)) for value in positions.unique()])
        axes.minorticks_off()
    axes.autoscale_view()
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    lines = frame.groupby("line", sort=False)
    for number, (label, line) in enumerate(lines):
        offset = min(_DODGE_POINTS, 20 / len(lines)) * (number - (len(lines) - 1) / 2)
        shifted = offset_copy(axes.transData, axes.get_figure(root=True), x=offset, units="points")
        style = line_style(number)
        x = positions[line.index]
        axes.errorbar(x, line[metric.name], line["error"], transform=shifted, elinewidth=0.8, label=label, **style)


def _plain_powers(table: Table) -> Table:
    """Rewrite 10⁻³ as 1e-3 in the header, because LaTeX's default fonts have no superscript digits."""
    digits = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
    return Table([cell.replace("10⁻", "1e-").translate(digits) for cell in table.header], table.rows)
