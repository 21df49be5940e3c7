"""The one loop that asks for trials, runs their folds and stores them, in order."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

from recsweep.config.overrides import explain_validation_errors
from recsweep.config.plan import Plan
from recsweep.errors import UserError
from recsweep.evaluation.results import Diverged, FoldResult, TrainingFailed, average
from recsweep.evaluation.training import validate
from recsweep.search.pools import Submit
from recsweep.search.proposer import Proposal, Proposer
from recsweep.search.study import Study
from recsweep.search.trials import State, Trial

_TICK = 0.25


def search(plan: Plan, study: Study, submit: Submit, on_progress: Callable[[float], None] = lambda _: None) -> None:
    """Bring the study to its budget of trials or seconds. `on_progress` is called often, with the seconds spent.

    Only finished trials are stored, so a crash leaves nothing to clean up: the others run again, the same.
    """
    origin = time.monotonic() - study.seconds
    budget = budget_of(plan, study.trials)
    proposer = Proposer(plan, study.trials)
    finished = list(study.trials)
    running: deque[_Running] = deque()
    try:
        while len(study.trials) < budget:
            seconds = time.monotonic() - origin
            if out_of_time(plan.search.timeout, study.trials, seconds):
                study.note("seconds", seconds)
                return
            if running and not running[0].advance():
                finished.append(running.popleft().as_trial(len(finished), seconds))
            while len(running) < min(plan.search.parallel, budget - len(finished)):
                running.append(_Running(plan, submit, proposer.propose(finished)))
            busy = [future for trial in running for future in trial.advance()]
            if len(finished) > len(study.trials):  # stored only now, so that the workers have work meanwhile
                study.add(finished[-1])
            elif running[0].advance():
                wait(busy, _TICK, FIRST_COMPLETED)
            on_progress(seconds)
    finally:
        for unfinished in running:
            unfinished.cancel()


def budget_of(plan: Plan, trials: Sequence[Trial]) -> int:
    """How many trials the study is to have. Those that it took over from another cost it nothing."""
    return int(min(plan.budget + sum(bool(trial.source) for trial in trials), plan.space.size))


def out_of_time(timeout: float | None, trials: Sequence[Trial], seconds: float) -> bool:
    """A search goes on past its timeout until it has a winner."""
    return timeout is not None and seconds >= timeout and any(trial.scores for trial in trials)


def within_budget(plan: Plan, trials: Sequence[Trial]) -> list[Trial]:
    """The trials that a search with this budget runs. A study that had a larger one begins with the same trials."""
    counted: list[Trial] = []
    for trial in trials[: budget_of(plan, trials)]:
        if out_of_time(plan.search.timeout, counted, trial.elapsed):
            break
        counted.append(trial)
    return counted


class _Running:
    """A trial under way. If it can be pruned, its first fold runs before the others start."""

    def __init__(self, plan: Plan, submit: Submit, proposal: Proposal) -> None:
        self._plan = plan
        self._submit = submit
        self._params = proposal.params
        self._to_match = proposal.to_match if plan.folds > 1 else None
        self._started = time.time()
        self._futures: list[Future[FoldResult]] = []
        self._refusal = ""
        try:
            with explain_validation_errors():
                self._recipe = plan.recipe(proposal.params)
        except UserError as error:  # each value is valid, but a model may refuse a combination
            self._refusal = f"its settings were refused: {str(error).rstrip('.')}"
            self._to_match = None
        else:
            self._start(plan.folds if self._to_match is None else 1)

    def advance(self) -> list[Future[FoldResult]]:
        """Start the other folds if the first has earned it, and return what there is to wait for."""
        if self._to_match is not None:
            first = self._futures[0]
            if not first.done():
                return [first]
            metric = self._plan.metric
            if not first.exception() and metric.sign * (first.result().scores[metric.name] - self._to_match) <= 0:
                self._start(self._plan.folds)
            self._to_match = None
        return [future for future in self._futures if not future.done()]

    def as_trial(self, number: int, elapsed: float) -> Trial:
        """Call once there is nothing left to wait for."""
        state, reason, results = self._ending()
        diverged = any(isinstance(future.exception(), Diverged) for future in self._futures)
        return Trial(
            number=number,
            state=state,
            params=self._params,
            folds=[replace(result, losses={}, curve={}, spreads={}) for result in results],
            mean=average(results) if results else None,
            reason=reason,
            diverged=diverged,
            started=self._started,
            finished=time.time(),
            elapsed=elapsed,
            code=self._plan.code_version,
        )

    def cancel(self) -> None:
        for future in self._futures:
            future.cancel()

    def _ending(self) -> tuple[State, str, list[FoldResult]]:
        if self._refusal:
            return "failed", self._refusal, []
        results: list[FoldResult] = []
        for fold, future in enumerate(self._futures):
            try:
                results.append(future.result())
            except TrainingFailed as error:
                return "failed", f"fold {fold} {error}", results
        if len(results) < self._plan.folds:
            return "pruned", "its first fold was worse than the median of complete trials", results
        return "complete", "", results

    def _start(self, count: int) -> None:
        self._futures += [self._submit(validate, self._recipe, fold) for fold in range(len(self._futures), count)]
