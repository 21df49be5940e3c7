"""Everything that is known of a finished sweep."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recsweep.config.plan import Plan
from recsweep.config.schema import Config
from recsweep.evaluation.intervals import Lead
from recsweep.evaluation.test_scores import TestScores
from recsweep.paper.findings import Findings
from recsweep.paper.verdicts import Verdict
from recsweep.search.trials import Trial, count_states
from recsweep.serving.recipe import TunedRanker
from recsweep.tasks import Metric, Task
from recsweep.tasks.list_metrics import list_scores_in

OPTIMISTIC = "There is no test set: the best score was picked on the folds that gave it, so it is optimistic."


@dataclass(frozen=True)
class ModelScores:
    """A model's `own` scores beside its baselines'. `lists` has those of the lists that `recommend` gives."""

    label: str
    task: Task
    metric: Metric
    own: dict[str, float]
    tested: TestScores
    lists: dict[str, float] | None
    ranker: str | None  # its label
    noun: str

    @property
    def summary(self) -> dict[str, Any]:
        """Its part of `summary.json`."""
        found = asdict(self.tested)
        leads = {name: lead_over([self], name) for name in self.task.baseline_labels}
        return {
            "test": found["test"],
            "test_interval": found["interval"],
            "lists": self.lists,
            "baselines": found["baselines"],
            "leads": {name: asdict(lead.interval) for name, lead in leads.items() if lead},
            "segments": found["segments"],
        }


def lead_over(runs: Sequence[ModelScores], baseline: str) -> Lead | None:
    """A model's lead over one of its task's baselines, if both have a score. `runs` are its seeds.

    It has no bounds without a test set, nor in a study whose test kept no resamples of the baselines.
    """
    metric = runs[0].metric
    scores = [[run.own.get(metric.name), run.tested.baselines.get(baseline, {}).get(metric.name)] for run in runs]
    if any(None in pair for pair in scores):
        return None
    others = [run.tested.baselines_resampled.get(baseline, []) for run in runs]
    own = [run.tested.resampled if other else [] for run, other in zip(runs, others, strict=True)]
    return Lead.over_seeds(np.array(scores).T, [own, others], metric)


@dataclass(frozen=True, repr=False)
class SweepResult:
    plan: Plan
    config: Config
    title: str
    study: str
    uid: str
    runs_page: str | None  # in MLflow's UI
    model_uri: str | None
    out: Path
    data: dict[str, Any]
    noun: str  # what the data's rows are called
    trials: list[Trial]
    partial: bool  # the study holds more trials than these
    winner: Trial
    tested: TestScores
    ranker: TunedRanker | None
    stopped: str
    seconds: float
    findings: Findings | None  # of a grid with a figure or claims

    def __repr__(self) -> str:
        return f"SweepResult(study={self.study!r}, model_uri={self.model_uri!r}, out={self.out!r})"

    @property
    def epochs(self) -> int:
        return self.winner.epoch or 0

    @property
    def verdicts(self) -> list[Verdict]:
        return self.findings.verdicts if self.findings else []

    @property
    def final_scores(self) -> dict[str, float]:
        """The winner's on the test ratings, or on the folds where there are none. The baselines' match them."""
        return self.tested.test or self.winner.scores

    @property
    def lists(self) -> dict[str, float] | None:
        """The test scores of the lists that `recommend` gives."""
        if self.ranker:
            return self.ranker.test
        return list_scores_in(self.tested.test, self.plan.search.cutoff) if self.tested.test else None

    @property
    def scored(self) -> ModelScores:
        plan = self.plan
        label = self.winner.params.get("variant", plan.model.display_name)
        ranker = self.ranker.label if self.ranker else None
        return ModelScores(label, plan.task, plan.metric, self.final_scores, self.tested, self.lists, ranker, self.noun)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return {
            "study": self.study,
            "model": self.plan.learner(self.winner.params).model.name,
            "metric": self.plan.metric.name,
            "data": self.data,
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
        """The content of `trials.csv`."""
        rows = [
            {"number": trial.number, "state": trial.state, **trial.params, **trial.scores, **trial.fold_scores}
            | {"epoch": trial.epoch, "reason": trial.reason}
            for trial in self.trials
        ]
        first = ["number", "state", *self.plan.space, *self.winner.scores, "epoch", *self.winner.fold_scores]
        table = pd.DataFrame(rows)[[*first, "reason"]]
        whole = [name for name in first if {type(row.get(name)) for row in rows} == {int, type(None)}]
        return table.astype(dict.fromkeys(whole, "Int64"))  # a gap would turn 1024 into 1024.0
