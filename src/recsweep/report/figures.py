"""A grid's figure, as PNG and PDF, with its numbers as CSV and LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from recsweep.config.schema import Figure
from recsweep.evaluation.cells import Cell, grouped, in_order
from recsweep.files import csv_text
from recsweep.labels import shown, symbol
from recsweep.report.blocks import Picture, Table
from recsweep.report.drawing import canvas, label_log_axis, line_style, rendered, tick_label
from recsweep.tasks.metrics import Metric

SUFFIXES = ("png", "pdf", "csv", "tex")
_DODGE_POINTS = 3.5


@dataclass(frozen=True)
class Drawn:
    """`files` maps a suffix to the file's content."""

    picture: Picture
    table: Table
    files: dict[str, bytes]


def draw(spec: Figure, cells: Sequence[Cell], metric: Metric) -> Drawn:
    frame = _numbers(spec, [cell for cell in in_order(cells, spec.x) if cell.scores is not None], metric)
    with canvas(6.8, 4.2) as figure:
        axes = figure.add_subplot(title=spec.title, xlabel=symbol(spec.x), ylabel=metric.label)
        _plot(axes, spec, frame, metric)
        if frame["line"].any():
            figure.legend(loc="outside right center", handlelength=3.2)
        files = {"png": rendered(figure, dpi=200), "pdf": rendered(figure, "pdf")}
    table = _table(spec, frame, metric)
    files["csv"] = csv_text(frame.drop(columns="line")).encode()
    files["tex"] = _plain_powers(table).latex().encode()
    caption = (
        f"Mean {metric.label} over the folds. Bars are one standard error, after taking out each fold's overall "
        "level. Lines are nudged sideways so that those that coincide can be told apart."
    )
    return Drawn(Picture(files["png"], caption), table, files)


def _table(spec: Figure, frame: pd.DataFrame, metric: Metric) -> Table:
    """A row for each x, and a column for each line."""
    lines = list(frame["line"].unique())
    rows = []
    for x, cells in frame.groupby(frame[spec.x].map(shown), sort=False):
        texts = {cell["line"]: f"{cell[metric.name]:.4f} ± {cell['error']:.4f}" for cell in cells.to_dict("records")}
        rows.append([x, *(texts.get(line, "") for line in lines)])
    return Table([symbol(spec.x), *(line or metric.label for line in lines)], rows)


def _numbers(spec: Figure, cells: Sequence[Cell], metric: Metric) -> pd.DataFrame:
    """A row for each cell. Every axis but x tells lines apart, so that no two cells share a point."""
    names = list(dict.fromkeys(name for name in (spec.lines, *cells[0].params) if name and name != spec.x))
    lines = grouped(cells, lambda cell: str([cell.settings[name] for name in names]))
    cells = [cell for line in lines.values() for cell in line]
    scores = np.array([cell.scores for cell in cells])
    folds = scores.shape[1]
    paired = scores - scores.mean(axis=0) if len(cells) > 1 else scores
    errors = paired.std(axis=1, ddof=1) / np.sqrt(folds) if folds > 1 else np.zeros(len(cells))
    frame = pd.DataFrame(
        {name: pd.Series([cell.settings[name] for cell in cells], dtype=object) for name in (*names, spec.x)}
    )
    frame["line"] = [", ".join(_legend(name, cell) for name in names) for cell in cells]
    columns = {metric.name: scores.mean(axis=1), "error": errors} | {f"fold{n}": scores[:, n] for n in range(folds)}
    return frame.assign(**columns)


def _legend(name: str, cell: Cell) -> str:
    value = cell.settings[name]
    if name == "variant":
        return value
    return f"{symbol(name)} = {tick_label(value) if isinstance(value, float) else shown(value)}"


def _plot(axes: Axes, spec: Figure, frame: pd.DataFrame, metric: Metric) -> None:
    numeric = all(type(value) in (int, float) for value in frame[spec.x])
    places = frame[spec.x].astype(float) if numeric else frame[spec.x].map(shown)
    axes.plot(places, frame[metric.name], alpha=0)  # nudged lines take no part in choosing the limits
    axes.update_datalim([(axes.dataLim.x0, y) for sign in (-1, 1) for y in frame[metric.name] + sign * frame["error"]])
    if numeric and spec.log and places.min() > 0:
        axes.set_xscale("log")
        label_log_axis(axes.xaxis)
    if numeric and places.nunique() <= 12:
        axes.set_xticks(places.unique(), [tick_label(float(value)) for value in places.unique()])
        axes.minorticks_off()
    axes.autoscale_view()
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    lines = frame.groupby("line", sort=False)
    for number, (label, line) in enumerate(lines):
        nudge = min(_DODGE_POINTS, 20 / len(lines)) * (number - (len(lines) - 1) / 2)
        moved = offset_copy(axes.transData, axes.get_figure(root=True), x=nudge, units="points")
        style = line_style(number)
        x = places[line.index]
        axes.errorbar(x, line[metric.name], line["error"], transform=moved, elinewidth=0.8, label=label, **style)


def _plain_powers(table: Table) -> Table:
    """LaTeX's default fonts have no superscript digits."""
    digits = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
    return Table([cell.replace("10⁻", "1e-").translate(digits) for cell in table.header], table.rows)
