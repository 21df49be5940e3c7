"""The plots of a search. Each panel is a separate SVG file, so that a page can stack the panels."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from recsweep.config.space import Space
from recsweep.rendering.blocks import Picture
from recsweep.rendering.drawing import COLOURS, canvas, label_log_axis, legend_below, line_style, rendered
from recsweep.report.importance import importances
from recsweep.report.result import SweepResult
from recsweep.search.trials import Trial, ranked, with_first_fold
from recsweep.tasks import Metric
from recsweep.util.arrays import Floats
from recsweep.util.files import slug
from recsweep.util.text import excerpt, format_value, symbol

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HISTORY = "plots/history.svg"
IMPORTANCE = "plots/importance.svg"
LOSS = "plots/loss.svg"
CURVE = "plots/curve.svg"
TIME = "plots/time.svg"
_MAX_VECTOR_POINTS = 2000


def names(space: Space) -> list[str]:
    """Return the names of all the plot files that a sweep may write."""
    return [HISTORY, IMPORTANCE, LOSS, CURVE, *map(_slice_name, space)]


def history(result: SweepResult) -> Picture | None:
    """Plot each trial's validation score and the best score so far. Return None for a single trial."""
    metric = result.plan.metric
    if len(result.trials) < 2:
        return None
    complete = [trial for trial in result.trials if trial.scores]
    numbers = [trial.number for trial in complete]
    values = [trial.scores[metric.name] for trial in complete]
    with canvas(3.5) as figure:
        axes = figure.add_subplot(xlabel="trial", ylabel=f"validation {metric.label}")
        axes.scatter(numbers, values, s=14, color=COLOURS[0], label="complete")
        steps = [*numbers, len(result.trials) - 1]
        axes.step(steps, _best_so_far(values, metric), where="post", color=COLOURS[3], label="best")
        top = axes.get_xaxis_transform()
        for state, marker, colour in (("pruned", "|", "grey"), ("failed", "x", "black")):
            if ended := [trial.number for trial in result.trials if trial.state == state]:
                axes.scatter(ended, [0.98] * len(ended), s=18, marker=marker, color=colour, label=state, transform=top)
        axes.margins(y=0.1)
        axes.locator_params("x", integer=True, nbins=6)
        _rasterise_large_scatters(axes)
        legend_below(figure)
        caption = "Each complete trial's score, and the best so far. Pruned and failed trials are marked along the top."
        return Picture({HISTORY: rendered(figure)}, caption)


def importance(result: SweepResult) -> Picture | None:
    """Plot the hyperparameter importances. Return None if they cannot be estimated."""
    share = importances(result.plan.space, result.trials, result.plan.metric)
    if not share:
        return None
    with canvas(0.8 + 0.35 * len(share)) as figure:
        axes = figure.add_subplot(xlabel="share of importance", xlim=(0, 1.1))
        bars = axes.barh(range(len(share)), list(share.values()), color=COLOURS[0], tick_label=[*map(symbol, share)])
        axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.invert_yaxis()
        caption = (
            "The share of the variance in the first fold's score that each hyperparameter explains alone, over the "
            "searched ranges (fANOVA, including pruned trials)."
        )
        return Picture({IMPORTANCE: rendered(figure)}, caption)


def slices(result: SweepResult) -> Picture | None:
    """Plot the first fold's score against each searched hyperparameter, one panel for each."""
    scored = with_first_fold(result.trials)
    panels = {}
    for name in result.plan.space:
        with canvas(2.9, width=3.2) as figure:
            axes = figure.add_subplot(ylabel=f"{result.plan.metric.label} on the first fold")
            _draw_slice(axes, result, scored, name)
            _rasterise_large_scatters(axes)
            panels[_slice_name(name)] = rendered(figure)
    caption = "The first fold's score by hyperparameter. The star is the best trial, and grey trials were pruned."
    return Picture(panels, caption) if panels else None


def curves(result: SweepResult) -> Picture | None:
    """Plot the learning curves of the three best trials. Return None if the best trial has no curve."""
    metric = result.plan.metric
    if not result.winner.mean or len(result.winner.mean.losses) < 2:
        return None
    best = {trial.number: trial.mean for trial in ranked(result.trials, metric)[:3] if trial.mean}
    panels = {}
    for name, label in ((LOSS, "training loss"), (CURVE, f"validation {metric.label}")):
        with canvas(3.2) as figure:
            axes = figure.add_subplot(xlabel="epoch", ylabel=label)
            for rank, (number, mean) in enumerate(best.items()):
                curve = mean.losses if name == LOSS else mean.curve
                style: dict[str, Any] = line_style(rank) | {"markevery": max(1, len(curve) // 8), "markersize": 4}
                axes.plot(list(curve), list(curve.values()), **style, label=f"trial {number}")
            axes.axvline(result.epochs, color="grey", linewidth=0.8)
            axes.locator_params("x", integer=True, nbins=6)
            legend_below(figure)
            panels[name] = rendered(figure)
    return Picture(panels, "The best trials, averaged over the folds. The vertical line marks the chosen epoch.")


def score_against_time(searches: Mapping[str, Sequence[Trial]], metric: Metric) -> Picture:
    """Plot each model's best validation score against its search time. `searches` is keyed by model label."""
    with canvas(4) as figure:
        axes = figure.add_subplot(xlabel="seconds of search", ylabel=f"best validation {metric.label}", xscale="log")
        for number, (label, trials) in enumerate(searches.items()):
            complete = [trial for trial in trials if trial.scores]
            values = [trial.scores[metric.name] for trial in complete]
            seconds = [trial.elapsed for trial in (*complete, trials[-1])]
            best = _best_so_far(values, metric)
            axes.step(seconds, best, where="post", label=excerpt(label, 30), markevery=[0, -1], **line_style(number))
        label_log_axis(axes.xaxis)
        legend_below(figure, handlelength=3)
        caption = "Each model's best score so far, from its first complete trial to its last trial."
        return Picture({TIME: rendered(figure)}, caption)


def _slice_name(hyperparameter: str) -> str:
    return f"plots/slice-{slug(hyperparameter)}.svg"


def _rasterise_large_scatters(axes: "Axes") -> None:
    """Rasterise scatter plots of thousands of points, which would take megabytes as vector graphics."""
    for points in axes.collections:
        points.set_rasterized(np.size(points.get_offsets(), 0) > _MAX_VECTOR_POINTS)


def _best_so_far(values: Sequence[float], metric: Metric) -> Floats:
    """Return the running best score. The last value is repeated, so that the line reaches the end of the search."""
    losses = metric.sign * np.array([*values, values[-1]])
    return metric.sign * np.minimum.accumulate(losses)


def _draw_slice(axes: "Axes", result: SweepResult, trials: Sequence[Trial], name: str) -> None:
    """Draw one hyperparameter's panel. Listed values are spaced evenly, in the order of the list."""
    space = result.plan.space
    metric = result.plan.metric
    values = space.values(name)
    listed = values if isinstance(values, tuple) else None
    groups: list[tuple[list[Trial], dict[str, Any]]] = [
        ([trial for trial in trials if not trial.scores], {"color": "silver", "s": 12}),
        ([trial for trial in trials if trial.scores], {"color": COLOURS[0], "s": 14}),
        ([result.winner], {"color": COLOURS[3], "s": 90, "marker": "*"}),
    ]
    for members, style in groups:
        positions = [listed.index(trial.params[name]) if listed else trial.params[name] for trial in members]
        axes.scatter(positions, [trial.folds[0].scores[metric.name] for trial in members], **style)
    axes.set_xlabel(symbol(name))
    if listed:
        ticks = range(0, len(listed), math.ceil(len(listed) / 8))
        labels = [excerpt(format_value(listed[tick]), 12) for tick in ticks]
        axes.set_xticks(ticks, labels, rotation=40, ha="right", rotation_mode="anchor")
    elif space.is_log(name):
        axes.set_xscale("log")
        label_log_axis(axes.xaxis)
