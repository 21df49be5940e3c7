"""Choosing each trial's hyperparameters and its pruning threshold, reproducibly.

The sampler for trial n knows the results of the trials up to n - `search.parallel`, and only the hyperparameters of the
later ones. It is seeded from the sweep's seed and n. A proposal therefore does not depend on timing, on the number of
workers, or on whether the search was interrupted.

TPE is not asked for event weights: it rarely settles on 0 for a useless event, and each new weighting must rebuild a
fold's matrices. Some trials change one weight of the best trial, and are hidden from TPE. The others keep its weights.
"""

from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
import optuna
from optuna.trial import TrialState, create_trial

from recsweep.config.plan import Plan
from recsweep.config.space import Params
from recsweep.search.coordinate import neighbours
from recsweep.search.trials import Trial, ranked

_TRIALS_BEFORE_PRUNING = 5
_WEIGHT_STEPS = (-1, 0.2, -0.2, 0.4, -1, 0.2, -0.4, 0.6)  # as shares of the range: the first move ignores the event


class Proposal(NamedTuple):
    """The hyperparameters of the next trial, which is pruned if its first fold is worse than `pruning_threshold`."""

    params: Params
    pruning_threshold: float | None = None


class Proposer:
    """Optuna's samplers, on an in-memory study that is rebuilt from the stored trials on resume."""

    def __init__(self, plan: Plan, stored: Sequence[Trial]) -> None:
        self._plan = plan
        self._space = plan.space
        self._study = optuna.create_study(direction=plan.metric.direction)
        self._event_weights = plan.event_weights if plan.search.sampler == "tpe" else []
        self._cells = plan.space.cells()
        self._tried: set[tuple[object, ...]] = set()
        self._numbers: list[int] = []  # each trial's number in `_study`, which also holds the discarded samples
        self._first: Params = {}  # the hyperparameters of trial 0
        self._told = 0  # the number of trials whose results the sampler knows
        self._first_folds: list[float] = []  # the first-fold scores of the complete trials that were told
        for trial in stored:
            self._register(trial.params)

    def propose(self, finished: Sequence[Trial]) -> Proposal:
        """Propose the next trial, given the trials that have finished.

        A grid is walked in order. With any other sampler, the first trial uses the defaults that lie inside the space,
        and a repeated configuration is replaced with a random one, or failing that with the next untried cell.
        """
        search = self._plan.search
        number = len(self._numbers)
        if search.sampler == "grid":
            return Proposal(self._register(self._untried_cell()))
        while self._told <= number - search.parallel:
            self._tell(finished[self._told])
        best = next((trial.params for trial in ranked(finished[: self._told], self._plan.metric)), self._first)
        best_weights = {name: best[name] for name in self._event_weights if best}
        params = self._draw(number, search.sampler) | best_weights
        params = next((cell for cell in self._moves(number, best) if not self._was_tried(cell)), params)
        if number == 0:
            defaults = self._plan.defaults
            params |= {name: defaults[name] for name in params if self._space.contains(name, defaults.get(name, ""))}
        if self._was_tried(params):
            params = self._draw(number, "random") | best_weights
        if self._was_tried(params):
            params = self._untried_cell() or params
        prunes = search.pruner == "median" and len(self._first_folds) >= _TRIALS_BEFORE_PRUNING
        return Proposal(self._register(params), median(self._first_folds) if prunes else None)

    def _moves(self, number: int, best: Params) -> Iterable[Params]:
        """Return the changes of the best trial that trial `number` should choose from, if it is to be one."""
        if self._plan.search.sampler == "coordinate" and number:
            return neighbours(self._space, best, number - 1, self._space)
        if self._moves_a_weight(number):
            turn = sum(map(self._moves_a_weight, range(number)))
            return neighbours(self._space, best, turn, self._event_weights, _WEIGHT_STEPS)
        return ()

    def _moves_a_weight(self, number: int) -> bool:
        """Tell whether a trial changes an event weight: every other trial does at first, and later every sixth."""
        types = len(self._event_weights)
        return types > 0 and number % (2 if number < 8 * types else 6) == 1

    def _was_tried(self, params: Params) -> bool:
        return self._space.key(params) in self._tried

    def _untried_cell(self) -> Params:
        return next((cell for cell in self._cells if not self._was_tried(cell)), {})

    def _draw(self, number: int, sampler: str) -> Params:
        """Sample hyperparameters for trial `number`, without committing to run them."""
        seed = int(np.random.SeedSequence([self._plan.seed, number]).generate_state(1)[0])
        kind = optuna.samplers.TPESampler if sampler == "tpe" else optuna.samplers.RandomSampler
        self._study.sampler = kind(seed=seed)
        draw = self._study.ask(self._space.distributions)
        self._study.tell(draw, state=TrialState.FAIL)  # samplers ignore a failed trial; `_register` adds the real one
        return draw.params

    def _register(self, params: Params) -> Params:
        """Record these hyperparameters as a running trial, and return them."""
        self._first = self._first or params
        self._tried.add(self._space.key(params))
        running = create_trial(state=TrialState.RUNNING, params=params, distributions=self._space.distributions)
        self._study.add_trial(running)
        self._numbers.append(len(self._study.get_trials(deepcopy=False)) - 1)
        return params

    def _tell(self, trial: Trial) -> None:
        """Give the sampler a trial's result. A failed trial is reported as pruned, so that the sampler avoids it."""
        metric = self._plan.metric.name
        score = trial.scores.get(metric)
        state = TrialState.PRUNED if score is None else TrialState.COMPLETE
        if self._moves_a_weight(trial.number):
            self._study.tell(self._numbers[trial.number], state=TrialState.FAIL)
        else:
            self._study.tell(self._numbers[trial.number], score, state=state)
        self._told += 1
        if score is not None:
            self._first_folds.append(trial.folds[0].scores[metric])
