"""Choosing each trial's settings, and when to give up on it.

Trial n sees the results of trials up to n - `search.parallel`, and only the settings of those between. Its
sampler is seeded from n. So what it gets depends on the seed, and not on timing, the workers or a crash.
"""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import cast

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState, create_trial

from recsweep.config.schema import Config
from recsweep.config.space import Params
from recsweep.search.trials import Trial

Pruner = Callable[[float], bool]
_TRIALS_BEFORE_PRUNING = 5


class Proposer:
    """Optuna's samplers and pruner over a study in memory, which is rebuilt from the stored trials on resume."""

    def __init__(self, config: Config, stored: Sequence[Trial]) -> None:
        self._config, self._space, self._metric = config, config.space, config.metric
        self._study = optuna.create_study(direction=self._metric.direction)
        self._cells = config.space.cells()
        self._tried: set[tuple[object, ...]] = set()
        self._numbers: list[int] = []  # each trial's number in `_study`, which also holds discarded draws
        self._told = 0
        self._complete: list[FrozenTrial] = []
        for trial in stored:
            self._begin(trial.params)

    def propose(self, finished: Sequence[Trial]) -> tuple[Params, Pruner | None]:
        """The next trial's settings, and what judges its first fold's score hopeless, if anything does."""
        number = len(self._numbers)
        if self._config.search.sampler == "grid":
            return self._begin(self._untried_cell()), None
        while self._told <= number - self._config.search.parallel:
            self._tell(finished[self._told])
        params = self._draw(number, self._config.search.sampler)
        if number == 0:
            defaults = self._config.defaults
            params |= {name: defaults[name] for name in params if self._space.contains(name, defaults.get(name, ""))}
        if self._key(params) in self._tried:
            params = self._draw(number, "random")
        if self._key(params) in self._tried:
            params = self._untried_cell() or params
        return self._begin(params), self._pruner()

    def _key(self, params: Params) -> tuple[object, ...]:
        return tuple(params[name] for name in self._space)

    def _untried_cell(self) -> Params:
        return next((cell for cell in self._cells if self._key(cell) not in self._tried), {})

    def _draw(self, number: int, sampler: str) -> Params:
        seed = int(np.random.SeedSequence([self._config.seed, number]).generate_state(1)[0])
        kind = optuna.samplers.TPESampler if sampler == "tpe" else optuna.samplers.RandomSampler
        self._study.sampler = kind(seed=seed)
        draw = self._study.ask(self._space.distributions)
        self._study.tell(draw, state=TrialState.FAIL)  # samplers ignore it; `_begin` adds what is really run
        return draw.params

    def _begin(self, params: Params) -> Params:
        self._tried.add(self._key(params))
        running = create_trial(state=TrialState.RUNNING, params=params, distributions=self._space.distributions)
        self._study.add_trial(running)
        self._numbers.append(len(self._study.get_trials(deepcopy=False)) - 1)
        return params

    def _tell(self, trial: Trial) -> None:
        """A failed trial is told as pruned, so that the sampler learns to avoid it."""
        score = trial.scores.get(self._metric.name)
        state = TrialState.PRUNED if score is None else TrialState.COMPLETE
        self._study.tell(self._numbers[trial.number], score, state=state)
        self._told += 1
        if score is not None:
            self._complete.append(trial.frozen(self._space, self._metric))

    def _pruner(self) -> Pruner | None:
        seen = list(self._complete)
        if self._config.search.pruner == "none" or len(seen) < _TRIALS_BEFORE_PRUNING:
            return None
        snapshot = SimpleNamespace(direction=self._study.direction, get_trials=lambda **_: seen)

        def hopeless(score: float) -> bool:
            trial = create_trial(state=TrialState.RUNNING, intermediate_values={0: score})
            return optuna.pruners.MedianPruner(_TRIALS_BEFORE_PRUNING).prune(cast(optuna.Study, snapshot), trial)

        return hopeless
