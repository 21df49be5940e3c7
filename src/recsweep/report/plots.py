"""The pictures of a search."""

import math
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import optuna
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from recsweep.arrays import Floats
from recsweep.labels import shown, symbol
from recsweep.report.blocks import Picture
from recsweep.report.drawing import COLOURS, canvas, label_log_axis, line_style, rendered
from recsweep.report.result import SweepResult
from recsweep.search.trials import Trial, ranked
from recsweep.tasks.metrics import Metric

_FEWEST_FOR_IMPORTANCE = 8


def history(result: SweepResult) -> Picture | None:
    metric = result.plan.metric
    if len(result.trials) < 2:
        return None
    complete = [trial for trial in result.trials if trial.scores]
    numbers = [trial.number for trial in complete]
    values = [trial.scores[metric.name] for trial in complete]
    with canvas(8, 3.4) as figure:
        axes = figure.add_subplot(xlabel="trial", ylabel=f"validation {metric.label}")
        axes.scatter(numbers, values, s=16, color=COLOURS[0], label="complete")
        steps = [*numbers, len(result.trials) - 1]
        axes.step(steps, _best_so_far(values, metric), where="post", color=COLOURS[3], label="best so far")
        top = axes.get_xaxis_transform()
        for state, marker, colour in (("pruned", "|", "grey"), ("failed", "x", "black")):
            if ended := [trial.number for trial in result.trials if trial.state == state]:
                axes.scatter(ended, [0.98] * len(ended), s=18, marker=marker, color=colour, label=state, transform=top)
        axes.margins(y=0.1)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        figure.legend(loc="outside right center")
        caption = "Each complete trial's score. Pruned and failed trials are marked along the top."
        return Picture(rendered(figure), caption)


def importance(result: SweepResult) -> Picture | None:
    plan = result.plan
    complete = ranked(result.trials, plan.metric)
    if len(plan.space) < 2 or len(complete) < _FEWEST_FOR_IMPORTANCE:
        return None
    study = optuna.create_study(direction=plan.metric.direction)
    study.add_trials([trial.frozen(plan.space, plan.metric) for trial in complete])
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25, evaluate_on_local=False)
        shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
    with canvas(8, 0.9 + 0.35 * len(shares)) as figure:
        axes = figure.add_subplot(xlabel="share of importance")
        bars = axes.barh([symbol(name) for name in shares], list(shares.values()), color=COLOURS[0])
        axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.invert_yaxis()
        return Picture(
            rendered(figure),
            "Optuna's PED-ANOVA: how tightly the best quarter of the complete trials clusters in each setting's range.",
        )


def slices(result: SweepResult) -> Picture | None:
    space = result.plan.space
    metric = result.plan.metric
    if not len(space):
        return None
    scored = [trial for trial in result.trials if trial.folds and trial.state != "failed"]
    columns = min(len(space), 4)
    rows = math.ceil(len(space) / columns)
    with canvas(1.5 + 2.3 * max(columns, 2), 0.4 + 2.5 * rows) as figure:
        panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
        for name, axes in zip(space, panels.flat, strict=False):
            _slice(axes, result, scored, name)
        for axes in panels.flat[len(space) :]:
            axes.set_axis_off()
        figure.supylabel(f"{metric.label} on the first fold", fontsize="medium")
        figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
        return Picture(
            rendered(figure), "Each setting against the score on the first fold, which pruned trials have too."
        )


def curves(result: SweepResult) -> Picture | None:
    metric = result.plan.metric
    if not result.winner.mean or len(result.winner.mean.losses) < 2:
        return None
    with canvas(8, 3.2) as figure:
        left, right = figure.subplots(1, 2)
        for number, trial in enumerate(ranked(result.trials, metric)[:3]):
            assert trial.mean
            for axes, curve in ((left, trial.mean.losses), (right, trial.mean.curve)):
                style = line_style(number) | {"markevery": max(1, len(curve) // 8), "markersize": 4}
                axes.plot(list(curve), list(curve.values()), **style, label=f"trial {trial.number}")
        right.axvline(result.epochs, color="grey", linewidth=0.8)
        left.set(xlabel="epoch", ylabel="training loss")
        right.set(xlabel="epoch", ylabel=f"validation {metric.label}")
        for axes in (left, right):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, nbins=6))
        left.legend()
        return Picture(
            rendered(figure), "The best trials, as means over the folds. The upright line is the winner's epoch."
        )


def score_against_time(searches: Mapping[str, Sequence[Trial]], metric: Metric) -> Picture:
    with canvas(8, 4) as figure:
        axes = figure.add_subplot(xlabel="seconds of search", ylabel=f"best validation {metric.label}", xscale="log")
        for number, (label, trials) in enumerate(searches.items()):
            complete = [trial for trial in trials if trial.scores]
            values = [trial.scores[metric.name] for trial in complete]
            seconds = [trial.elapsed for trial in (*complete, trials[-1])]
            best = _best_so_far(values, metric)
            axes.step(seconds, best, where="post", label=label, markevery=[0, -1], **line_style(number))
        label_log_axis(axes.xaxis)
        figure.legend(loc="outside right center", handlelength=3.2)
        return Picture(
            rendered(figure), "Each model's best score so far, from its first complete trial to its last trial."
        )


def _best_so_far(values: Sequence[float], metric: Metric) -> Floats:
    """With the last once more, for a line that goes on to the end of the search."""
    losses = metric.sign * np.array([*values, values[-1]])
    return metric.sign * np.minimum.accumulate(losses)


def _slice(axes: Axes, result: SweepResult, trials: Sequence[Trial], name: str) -> None:
    """A list of values gets evenly spaced places, in its own order."""
    space = result.plan.space
    metric = result.plan.metric
    values = space.values(name)
    listed = values if isinstance(values, tuple) else None
    groups = {
        "pruned": ([trial for trial in trials if not trial.scores], {"color": "silver", "s": 12}),
        "complete": ([trial for trial in trials if trial.scores], {"color": COLOURS[0], "s": 14}),
        "winner": ([result.winner], {"color": COLOURS[3], "s": 90, "marker": "*"}),
    }
    for label, (members, style) in groups.items():
        if members:
            places = [listed.index(trial.params[name]) if listed else trial.params[name] for trial in members]
            scores = [trial.folds[0].scores[metric.name] for trial in members]
            axes.scatter(places, scores, label=label, **style)  # type: ignore[arg-type]
    axes.set_xlabel(symbol(name))
    if listed:
        ticks = range(0, len(listed), math.ceil(len(listed) / 8))
        axes.set_xticks(
            ticks, [shown(listed[place]) for place in ticks], rotation=40, ha="right", rotation_mode="anchor"
        )
    elif space.is_log(name):
        axes.set_xscale("log")
        label_log_axis(axes.xaxis)
