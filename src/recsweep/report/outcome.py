"""Everything that is known of a finished sweep."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from recsweep.config.schema import Config
from recsweep.evaluation.final import Assessment
from recsweep.report.claims import Verdict
from recsweep.report.figures import Drawn
from recsweep.search.trials import Trial, tally

OPTIMISTIC = "There is no test set: the best score was picked on the folds that gave it, so it is optimistic."


@dataclass(frozen=True)
class Outcome:
    config: Config = field(repr=False)
    study: str
    uid: str = field(repr=False)
    experiment_id: str | None = field(repr=False)
    model_uri: str | None
    out: Path
    data: dict[str, Any] = field(repr=False)
    trials: list[Trial] = field(repr=False)
    partial: bool = field(repr=False)  # the study holds more trials than these
    winner: Trial = field(repr=False)
    assessment: Assessment = field(repr=False)
    stopped: str = field(repr=False)
    seconds: float = field(repr=False)
    verdicts: list[Verdict] = field(default_factory=list, repr=False)
    figure: Drawn | None = field(default=None, repr=False)

    @property
    def epochs(self) -> int:
        return self.winner.mean.epoch if self.winner.mean else 0

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        found = asdict(self.assessment)
        return {
            "study": self.study,
            "model": self.config.model.name,
            "metric": self.config.metric.name,
            "data": self.data,
            "trials": tally(self.trials),
            "stopped": self.stopped,
            "seconds": round(self.seconds, 2),
            "best": self.winner.params,
            "best_trial": self.winner.number,
            "epochs": self.epochs,
            "validation": self.winner.scores,
            "test": found["test"],
            "test_interval": found["interval"],
            "baselines": found["baselines"],
            "segments": found["segments"],
            "note": None if self.assessment.test else OPTIMISTIC,
            "model_uri": self.model_uri,
            "code_version": self.config.code_version,
        }

    @property
    def table(self) -> pd.DataFrame:
        """The content of `trials.csv`."""
        rows = [
            {"number": trial.number, "state": trial.state, **trial.params, **trial.scores, **trial.fold_scores}
            | {"epoch": trial.mean.epoch if trial.mean else None, "reason": trial.reason}
            for trial in self.trials
        ]
        first = ["number", "state", *self.config.space, *self.winner.scores, "epoch", *self.winner.fold_scores]
        table = pd.DataFrame(rows)[[*first, "reason"]]
        whole = [name for name in first if {type(row.get(name)) for row in rows} == {int, type(None)}]
        return table.astype(dict.fromkeys(whole, "Int64"))  # a gap would turn 1024 into 1024.0
