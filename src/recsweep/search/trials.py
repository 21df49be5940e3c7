"""The record of a finished trial, and helpers that rank and count trials."""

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
    """A finished trial, as it is stored.

    Attributes:
        number: Its position in the study, from 0.
        params: The value of each searched hyperparameter.
        folds: The result of each fold that ran, without curves or spreads.
        mean: The average of those folds, with curves and spreads.
        reason: Why it was pruned or failed.
        started: When it started, as a Unix time.
        finished: When it finished, as a Unix time.
        elapsed: The seconds that the search had spent when this trial finished.
        code: The version of the code that ran it.
        source: The trial of an earlier study that a warm start copied it from, if any.
        diverged: Whether training diverged on any fold.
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
        """The mean validation scores. They are empty for a pruned or failed trial, which cannot be compared."""
        return self.mean.scores if self.mean and self.state == "complete" else {}

    @property
    def epoch(self) -> int | None:
        """The median of its folds' best epochs."""
        return self.mean.epoch if self.mean else None

    @property
    def fold_scores(self) -> dict[str, float]:
        """Each fold's scores, under names such as `fold0_mae`."""
        return {f"fold{n}_{name}": score for n, fold in enumerate(self.folds) for name, score in fold.scores.items()}

    def frozen(self, space: Space, metric: Metric) -> FrozenTrial:
        """Convert the trial to Optuna's `FrozenTrial`.

        Intermediate values are slow to store, so the folds' scores are added as steps only if the trial has no value.
        """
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
    """Return the complete trials, best first. In a tie, the earlier trial comes first."""
    complete = [trial for trial in trials if trial.scores]
    return sorted(complete, key=lambda trial: metric.sign * trial.scores[metric.name])


def with_first_fold(trials: Sequence[Trial]) -> list[Trial]:
    """Return the complete and the pruned trials, which can all be compared on their first fold."""
    return [trial for trial in trials if trial.folds and trial.state != "failed"]


def count_states(trials: Sequence[Trial]) -> dict[str, int]:
    """Count the complete, pruned and failed trials."""
    counts = Counter(trial.state for trial in trials)
    return {state: counts[state] for state in _STATES}  # type: ignore[index]
