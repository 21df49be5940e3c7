"""The one loop that asks for trials, runs their folds and stores them, in order."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

from recsweep.config.overrides import explained
from recsweep.config.schema import Config
from recsweep.config.space import Params
from recsweep.errors import UserError
from recsweep.evaluation.results import Diverged, Result, average
from recsweep.evaluation.training import validate
from recsweep.search.pools import Submit
from recsweep.search.proposer import Proposer, Pruner
from recsweep.search.study import Study
from recsweep.search.trials import State, Trial

_TICK = 0.25


def search(config: Config, study: Study, submit: Submit, on_progress: Callable[[float], None]) -> None:
    """Bring the study to its budget of trials or seconds. `on_progress` is called often, with the seconds spent.

    Only finished trials are stored, so a crash leaves nothing to clean up: the others run again, the same.
    """
    origin = time.monotonic() - study.seconds
    proposer, finished, budget = Proposer(config, study.trials), list(study.trials), config.budget
    running: deque[_Running] = deque()
    try:
        while len(study.trials) < budget:
            seconds = time.monotonic() - origin
            if out_of_time(config, study.trials, seconds):
                study.note("seconds", seconds)
                return
            if running and (trial := running[0].outcome(len(finished), seconds)):
                running.popleft()
                finished.append(trial)
            while len(running) < min(config.search.parallel, budget - len(finished)):
                running.append(_Running(config, submit, *proposer.propose(finished)))
            busy = [future for trial in running for future in trial.advance()]
            if len(finished) > len(study.trials):  # stored only now, so that the workers have work meanwhile
                study.add(finished[-1])
            elif running[0].advance():
                wait(busy, _TICK, FIRST_COMPLETED)
            on_progress(seconds)
    finally:
        for unfinished in running:
            unfinished.cancel()


def out_of_time(config: Config, trials: Sequence[Trial], seconds: float) -> bool:
    """A search goes on past its timeout until it has a winner."""
    return seconds >= (config.search.timeout or float("inf")) and any(trial.scores for trial in trials)


def within_budget(config: Config, trials: Sequence[Trial]) -> list[Trial]:
    """The trials that a search with this budget runs. A study that had a larger one begins with the same trials."""
    counted: list[Trial] = []
    for trial in trials[: config.budget]:
        if out_of_time(config, counted, trial.elapsed):
            break
        counted.append(trial)
    return counted


class _Running:
    """A trial under way. If it can be pruned, its first fold runs before the others start."""

    def __init__(self, config: Config, submit: Submit, params: Params, hopeless: Pruner | None) -> None:
        self._params, self._submit, self._count = params, submit, config.split.folds
        self._code = config.code_version
        self._started = time.time()
        self._hopeless = hopeless if self._count > 1 else None
        self._futures: list[Future[Result]] = []
        self._refusal = ""
        try:
            with explained():
                self._recipe = config.recipe(params)
        except (UserError, ValueError) as error:  # each value is valid, but a model may refuse a combination
            self._refusal = f"its settings were refused: {str(error).rstrip('.')}"
            self._hopeless = None
        else:
            self._start(1 if self._hopeless else self._count)

    def advance(self) -> list[Future[Result]]:
        """Start the other folds if the first has earned it, and return what there is to wait for."""
        if self._hopeless:
            if not (first := self._futures[0]).done():
                return [first]
            if not first.exception() and not self._hopeless(first.result().scores[self._recipe.metric.name]):
                self._start(self._count)
            self._hopeless = None
        return [future for future in self._futures if not future.done()]

    def outcome(self, number: int, elapsed: float) -> Trial | None:
        if self.advance():
            return None
        times = (self._started, time.time(), elapsed)
        if self._refusal:
            return Trial(number, "failed", self._params, [], None, self._refusal, *times, self._code)
        results: list[Result] = []
        state: State = "complete" if len(self._futures) == self._count else "pruned"
        reason = "" if state == "complete" else "its first fold was worse than the median of complete trials"
        try:
            results.extend(future.result() for future in self._futures)
        except Diverged as error:
            state, reason = "failed", f"fold {len(results)} {error}"
        folds = [replace(result, losses={}, curve={}) for result in results]
        mean = average(results) if results else None
        return Trial(number, state, self._params, folds, mean, reason, *times, self._code)

    def cancel(self) -> None:
        for future in self._futures:
            future.cancel()

    def _start(self, count: int) -> None:
        self._futures += [self._submit(validate, self._recipe, fold) for fold in range(len(self._futures), count)]
