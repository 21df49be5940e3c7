"""The result of a finished sweep, and a model's scores beside its baselines'."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from recsweep.config.plan import Plan
from recsweep.config.schema import Config
from recsweep.evaluation.intervals import PairedComparison
from recsweep.evaluation.test_scores import TestScores
from recsweep.models.composite import Baseline
from recsweep.paper.findings import Findings
from recsweep.paper.verdicts import Verdict
from recsweep.search.trials import Trial, count_states
from recsweep.serving.recipe import TunedRanker
from recsweep.splitting.summary import SplitSummary
from recsweep.tasks import Metric, Task
from recsweep.tasks.list_metrics import list_scores_in

OPTIMISTIC = "There is no test set. The best trial was chosen and scored on the same folds, so its score is optimistic."


@dataclass(frozen=True)
class ModelScores:
    """A model's scores together with those of its task's baselines.

    Attributes:
        label: The model's name in sentences and tables.
        task: The task that the model was scored on.
        metric: The metric on which the model is compared with the baselines.
        scores: The model's test scores, or its validation scores if there is no test set.
        tested: The baselines' scores, the bootstrap samples and the scores by segment.
        lists: The test scores of the top-N lists that `recommend` returns.
        ranker: The label of the ranker that orders those lists, if there is one.
        noun: What the interactions are called in messages, such as "ratings".
        baseline: The name of the baseline that this model is, if it is one.
    """

    label: str
    task: Task
    metric: Metric
    scores: dict[str, float]
    tested: TestScores
    lists: dict[str, float] | None
    ranker: str | None
    noun: str
    baseline: str | None = None

    def baseline_labels(self, task: Task | None = None) -> dict[str, str]:
        """Return the labels of the baselines to show beside the model: those of its task, or of `task`, but itself."""
        return {name: label for name, label in (task or self.task).baseline_labels.items() if name != self.baseline}

    @property
    def summary(self) -> dict[str, Any]:
        """The entries of `summary.json` that hold these scores."""
        tested = asdict(self.tested)
        leads = {name: lead_over([self], name) for name in self.task.baseline_labels}
        return {
            "test": tested["test"],
            "test_interval": tested["interval"],
            "lists": self.lists,
            "baselines": tested["baselines"],
            "leads": {name: asdict(lead.interval) for name, lead in leads.items() if lead},
            "segments": tested["segments"],
        }


def lead_over(runs: Sequence[ModelScores], baseline: str) -> PairedComparison | None:
    """Return a model's lead over one of its task's baselines, or None if either has no score.

    `runs` holds the model's scores under each seed. The lead has no confidence bounds if there is no test set, or if
    the study did not store the baselines' bootstrap samples.
    """
    metric = runs[0].metric
    scores = [[run.scores.get(metric.name), run.tested.baselines.get(baseline, {}).get(metric.name)] for run in runs]
    if any(None in pair for pair in scores):
        return None
    baseline_samples = [run.tested.baselines_resampled.get(baseline, []) for run in runs]
    samples = [run.tested.resampled if other else [] for run, other in zip(runs, baseline_samples, strict=True)]
    return PairedComparison.over_seeds(np.array(scores).T, [samples, baseline_samples], metric)


@dataclass(frozen=True, repr=False)
class SweepResult:
    """The result of a finished sweep, as returned by `recsweep.sweep`.

    Most callers need only `summary` (the best hyperparameters and their scores), `table` (every trial) and `out`.

    Attributes:
        out: The output folder, with `report.html`, `summary.json`, `trials.csv`, `best.yaml` and the saved model. Pass
            it to `recsweep.load` to load that model.
        model_uri: The URI of the model that was logged to MLflow, if one was logged.
        runs_page: The link to the sweep's runs in the MLflow UI, if there is one.
        plan: The search space, the task and the metric.
        config: The sweep's configuration.
        title: The title of the report.
        study: The name of the Optuna study.
        uid: The study's unique id.
        data: The data set's name and counts, as in `summary.json`.
        noun: What the interactions are called in messages, such as "ratings".
        split: The split's name and dates.
        trials: The trials, including pruned and failed ones.
        partial: Whether the study holds more trials than `trials`.
        winner: The best trial.
        tested: The test scores of the refitted best trial and of the baselines.
        ranker: The ranker that orders a rating or click model's recommendations, if there is one.
        stopped: Why the search stopped.
        seconds: How long the search took.
        findings: The figures and verdicts of a grid that has a figure or claims.
    """

    plan: Plan
    config: Config
    title: str
    study: str
    uid: str
    out: Path
    data: dict[str, Any]
    noun: str
    split: SplitSummary
    trials: list[Trial]
    partial: bool
    winner: Trial
    tested: TestScores
    ranker: TunedRanker | None
    stopped: str
    seconds: float
    findings: Findings | None
    runs_page: str | None = None
    model_uri: str | None = None

    def __repr__(self) -> str:
        return f"SweepResult(study={self.study!r}, model_uri={self.model_uri!r}, out={self.out!r})"

    @property
    def epochs(self) -> int:
        """The best trial's number of epochs, which is the median of its folds' best epochs."""
        return self.winner.epoch or 0

    @property
    def verdicts(self) -> list[Verdict]:
        """The verdicts on the sweep's claims, if it has any."""
        return self.findings.verdicts if self.findings else []

    @property
    def final_scores(self) -> dict[str, float]:
        """The best trial's test scores, or its validation scores if there is no test set.

        The baselines are scored on the same data.
        """
        return self.tested.test or self.winner.scores

    @property
    def lists(self) -> dict[str, float] | None:
        """The test scores of the top-N lists that `recommend` returns, or None if there is no test set."""
        if self.ranker:
            return self.ranker.test
        return list_scores_in(self.tested.test, self.plan.search.cutoff) if self.tested.test else None

    @property
    def baseline(self) -> str | None:
        """The name of the baseline that the best trial's model is, if it is one."""
        model = self.plan.learner(self.winner.params).model
        return model.name if isinstance(model, Baseline) else None

    def with_baselines(self, results: Iterable["SweepResult"]) -> Self:
        """Let each of these sweeps that tuned a baseline stand for it, so that one name never has two scores."""
        tested = self.tested
        for result in results:
            if result.baseline:
                tested = tested.with_baseline(result.baseline, result.final_scores, result.tested)
        return replace(self, tested=tested)

    @property
    def scored(self) -> ModelScores:
        """The best model's scores together with the baselines'."""
        plan = self.plan
        label = self.winner.params.get("variant", plan.model.display_name)
        ranker = self.ranker.label if self.ranker else None
        return ModelScores(
            label, plan.task, plan.metric, self.final_scores, self.tested, self.lists, ranker, self.noun, self.baseline
        )

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`, as a dictionary.

        `best` holds the best trial's searched hyperparameters. `validation` and `test` hold its scores by metric name,
        and `test` is None if there is no test set. `test_interval` is the 95% bootstrap interval of the search metric.
        `baselines` holds each baseline's scores, and `leads` the model's lead over each baseline.
        """
        return {
            "study": self.study,
            "model": self.plan.learner(self.winner.params).model.name,
            "metric": self.plan.metric.name,
            "data": self.data,
            "split": asdict(self.split),
            "trials": count_states(self.trials),
            "stopped": self.stopped,
            "seconds": round(self.seconds, 2),
            "best": self.winner.params,
            "best_trial": self.winner.number,
            "epochs": self.epochs,
            "validation": self.winner.scores,
            **self.scored.summary,
            "ranker": asdict(self.ranker) if self.ranker else None,
            "note": None if self.tested.test else OPTIMISTIC,
            "model_uri": self.model_uri,
            "code_version": self.plan.code_version,
        }

    @property
    def table(self) -> pd.DataFrame:
        """The content of `trials.csv`, as a DataFrame with one row per trial.

        The columns are `number`, `state` (complete, pruned or failed), each searched hyperparameter, the mean
        validation scores, `epoch`, each fold's scores (such as `fold0_mae`) and `reason`, which says why a trial failed
        or was pruned. Only complete trials have mean scores.
        """
        rows = [
            {"number": trial.number, "state": trial.state, **trial.params, **trial.scores, **trial.fold_scores}
            | {"epoch": trial.epoch, "reason": trial.reason}
            for trial in self.trials
        ]
        columns = ["number", "state", *self.plan.space, *self.winner.scores, "epoch", *self.winner.fold_scores]
        table = pd.DataFrame(rows)[[*columns, "reason"]]
        integers = [name for name in columns if {type(row.get(name)) for row in rows} == {int, type(None)}]
        return table.astype(dict.fromkeys(integers, "Int64"))  # a missing value would turn 1024 into 1024.0
