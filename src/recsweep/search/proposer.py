"""Choosing each trial's settings, and when to give up on it.

Trial n sees the results of trials up to n - `search.parallel`, and only the settings of those between. Its
sampler is seeded from n. So what it gets depends on the seed, and not on timing, the workers or a crash.
"""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
import optuna
from optuna.trial import TrialState, create_trial

from recsweep.config.plan import Plan
from recsweep.config.space import Params
from recsweep.search.trials import Trial

_TRIALS_BEFORE_PRUNING = 5


class Proposal(NamedTuple):
    """A trial is pruned if its first fold scores worse than `to_match`."""

    params: Params
    to_match: float | None = None


class Proposer:
    """Optuna's samplers over a study in memory, which is rebuilt from the stored trials on resume."""

    def __init__(self, plan: Plan, stored: Sequence[Trial]) -> None:
        self._plan = plan
        self._space = plan.space
        self._study = optuna.create_study(direction=plan.metric.direction)
        self._cells = plan.space.cells()
        self._tried: set[tuple[object, ...]] = set()
        self._numbers: list[int] = []  # each trial's number in `_study`, which also holds discarded draws
        self._told = 0
        self._first_folds: list[float] = []  # of the complete trials that were told
        for trial in stored:
            self._begin(trial.params)

    def propose(self, finished: Sequence[Trial]) -> Proposal:
        search = self._plan.search
        number = len(self._numbers)
        if search.sampler == "grid":
            return Proposal(self._begin(self._untried_cell()))
        while self._told <= number - search.parallel:
            self._tell(finished[self._told])
        params = self._draw(number, search.sampler)
        if number == 0:
            defaults = self._plan.defaults
            params |= {name: defaults[name] for name in params if self._space.contains(name, defaults.get(name, ""))}
        if self._was_tried(params):
            params = self._draw(number, "random")
        if self._was_tried(params):
            params = self._untried_cell() or params
        prunes = search.pruner == "median" and len(self._first_folds) >= _TRIALS_BEFORE_PRUNING
        return Proposal(self._begin(params), median(self._first_folds) if prunes else None)

    def _was_tried(self, params: Params) -> bool:
        return self._space.key(params) in self._tried

    def _untried_cell(self) -> Params:
        return next((cell for cell in self._cells if not self._was_tried(cell)), {})

    def _draw(self, number: int, sampler: str) -> Params:
        seed = int(np.random.SeedSequence([self._plan.seed, number]).generate_state(1)[0])
        kind = optuna.samplers.TPESampler if sampler == "tpe" else optuna.samplers.RandomSampler
        self._study.sampler = kind(seed=seed)
        draw = self._study.ask(self._space.distributions)
        self._study.tell(draw, state=TrialState.FAIL)  # samplers ignore it; `_begin` adds what is really run
        return draw.params

    def _begin(self, params: Params) -> Params:
        self._tried.add(self._space.key(params))
        running = create_trial(state=TrialState.RUNNING, params=params, distributions=self._space.distributions)
        self._study.add_trial(running)
        self._numbers.append(len(self._study.get_trials(deepcopy=False)) - 1)
        return params

    def _tell(self, trial: Trial) -> None:
        """A failed trial is told as pruned, so that the sampler learns to avoid it."""
        metric = self._plan.metric.name
        score = trial.scores.get(metric)
        state = TrialState.PRUNED if score is None else TrialState.COMPLETE
        self._study.tell(self._numbers[trial.number], score, state=state)
        self._told += 1
        if score is not None:
            self._first_folds.append(trial.folds[0].scores[metric])
