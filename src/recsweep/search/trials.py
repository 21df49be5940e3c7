"""A finished trial, as it is stored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from optuna.trial import FrozenTrial, TrialState, create_trial

from recsweep.config.space import Params, Space
from recsweep.evaluation.results import FoldResult
from recsweep.tasks import Metric

State = Literal["complete", "pruned", "failed"]
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


@dataclass(frozen=True)
class Trial:
    """`mean` averages the folds that ran, and alone has curves and spreads.

    `elapsed` is the search's seconds up to here. `source` names the trial of an earlier study that it is a copy of.
    """

    number: int
    state: State
    params: Params
    folds: list[FoldResult] = field(default_factory=list)
    mean: FoldResult | None = None
    reason: str = ""
    started: float = 0.0
    finished: float = 0.0
    elapsed: float = 0.0
    code: str = ""
    source: str = ""
    diverged: bool = False

    @property
    def scores(self) -> dict[str, float]:
        """The mean validation scores. Only a complete trial's can be compared, so any other has none."""
        return self.mean.scores if self.mean and self.state == "complete" else {}

    @property
    def epoch(self) -> int | None:
        """The median of its folds' best epochs."""
        return self.mean.epoch if self.mean else None

    @property
    def fold_scores(self) -> dict[str, float]:
        return {f"fold{n}_{name}": score for n, fold in enumerate(self.folds) for name, score in fold.scores.items()}

    def frozen(self, space: Space, metric: Metric) -> FrozenTrial:
        """Optuna's form. Only a trial without a value has its folds' scores as steps, which are slow to store."""
        steps = {} if self.scores else {n: fold.scores[metric.name] for n, fold in enumerate(self.folds)}
        frozen = create_trial(
            state=_STATES[self.state],
            value=self.scores.get(metric.name),
            params=self.params,
            distributions=space.distributions,
            intermediate_values=steps,
        )
        frozen.datetime_start = datetime.fromtimestamp(self.started)
        frozen.datetime_complete = datetime.fromtimestamp(self.finished)
        return frozen


def ranked(trials: Sequence[Trial], metric: Metric) -> list[Trial]:
    """The complete trials, best first. Of equal ones, the earlier comes first."""
    complete = [trial for trial in trials if trial.scores]
    return sorted(complete, key=lambda trial: metric.sign * trial.scores[metric.name])


def with_first_fold(trials: Sequence[Trial]) -> list[Trial]:
    """The complete and the pruned ones, which can be compared on that fold."""
    return [trial for trial in trials if trial.folds and trial.state != "failed"]


def count_states(trials: Sequence[Trial]) -> dict[str, int]:
    counts = Counter(trial.state for trial in trials)
    return {state: counts[state] for state in _STATES}  # type: ignore[index]
