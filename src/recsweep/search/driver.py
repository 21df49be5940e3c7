"""The search loop, which proposes trials, runs their folds on the workers, and stores the results in order.

One trial goes through these steps:

1. `Proposer.propose` chooses its hyperparameters.
2. `Plan.recipe` turns them into a model, an optimizer and a stopping rule.
3. Workers run `evaluation.training.validate` on each fold. A trial with a poor first fold is pruned.
4. `Study.add` stores the finished trial.

Up to `search.parallel` trials run at once, but they are always stored in the order in which they were proposed.
"""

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

_POLL_SECONDS = 0.25


def search(plan: Plan, study: Study, submit: Submit, on_progress: Callable[[float], None] = lambda _: None) -> None:
    """Run trials until the study has used up its budget of trials or of time.

    Only finished trials are stored, so a crash leaves nothing to clean up. Unfinished trials run again on resume, with
    the same hyperparameters.

    Args:
        plan: What to search, and the budget.
        study: The trials so far. New trials are added to it.
        submit: Sends a job to the workers, and returns its future.
        on_progress: Called often, with the seconds that the study has spent searching.
    """
    origin = time.monotonic() - study.seconds
    budget = budget_of(plan, study.trials)
    proposer = Proposer(plan, study.trials)
    finished = list(study.trials)  # the stored trials, and at most one that is about to be stored
    running: deque[_RunningTrial] = deque()
    try:
        while len(study.trials) < budget:
            seconds = time.monotonic() - origin
            if out_of_time(plan.search.timeout, study.trials, seconds):
                study.set_note("seconds", seconds)
                return
            if running and running[0].is_finished():
                finished.append(running.popleft().as_trial(len(finished), seconds))
            while len(running) < min(plan.search.parallel, budget - len(finished)):
                running.append(_RunningTrial(plan, submit, proposer.propose(finished)))
            busy = [future for trial in running for future in trial.advance()]
            if len(finished) > len(study.trials):  # store it only now, so that the workers are busy during the write
                study.add(finished[-1])
            elif not running[0].is_finished():
                wait(busy, _POLL_SECONDS, FIRST_COMPLETED)
            on_progress(seconds)
    finally:
        for unfinished in running:
            unfinished.cancel()


def budget_of(plan: Plan, trials: Sequence[Trial]) -> int:
    """Return the number of trials that the study should reach. Trials copied by a warm start are extra."""
    return int(min(plan.budget + sum(bool(trial.source) for trial in trials), plan.space.size))


def out_of_time(timeout: float | None, trials: Sequence[Trial], seconds: float) -> bool:
    """Check whether the timeout ends the search. It does so only once at least one trial is complete."""
    return timeout is not None and seconds >= timeout and any(trial.scores for trial in trials)


def within_budget(plan: Plan, trials: Sequence[Trial]) -> list[Trial]:
    """Return the first trials, as many as a search with this plan's budget runs.

    A study that once had a larger budget holds more trials, but it begins with the same ones.
    """
    counted: list[Trial] = []
    for trial in trials[: budget_of(plan, trials)]:
        if out_of_time(plan.search.timeout, counted, trial.elapsed):
            break
        counted.append(trial)
    return counted


class _RunningTrial:
    """A trial in progress. Creating it submits all its folds, or only the first if the trial can be pruned."""

    def __init__(self, plan: Plan, submit: Submit, proposal: Proposal) -> None:
        self._plan = plan
        self._submit = submit
        self._params = proposal.params
        self._threshold = proposal.pruning_threshold if plan.folds > 1 else None
        self._started = time.time()
        self._futures: list[Future[FoldResult]] = []
        self._refusal = ""
        try:
            with explain_validation_errors():
                self._recipe = plan.recipe(proposal.params)
        except UserError as error:  # each value is valid, but a model may refuse a combination
            self._refusal = f"its settings were refused: {str(error).rstrip('.')}"
            self._threshold = None
        else:
            self._submit_folds(plan.folds if self._threshold is None else 1)

    def advance(self) -> list[Future[FoldResult]]:
        """Submit the other folds once the first has passed the pruning threshold. Return the unfinished futures."""
        if self._threshold is not None:
            first = self._futures[0]
            if not first.done():
                return [first]
            metric = self._plan.metric
            # `sign` turns a score into a loss, so this passes if the first fold is no worse than the threshold.
            if not first.exception() and metric.sign * (first.result().scores[metric.name] - self._threshold) <= 0:
                self._submit_folds(self._plan.folds)
            self._threshold = None
        return [future for future in self._futures if not future.done()]

    def is_finished(self) -> bool:
        """Advance the trial, and tell whether it has no fold left to wait for."""
        return not self.advance()

    def as_trial(self, number: int, elapsed: float) -> Trial:
        """Build the record of the finished trial. Call this only once `is_finished` is true."""
        state, reason, results = self._outcome()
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
        """Cancel the folds that have not started."""
        for future in self._futures:
            future.cancel()

    def _outcome(self) -> tuple[State, str, list[FoldResult]]:
        """Return the trial's state, the reason if it is not complete, and the results of its folds."""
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

    def _submit_folds(self, count: int) -> None:
        """Submit those of the first `count` folds that have not been submitted yet."""
        self._futures += [self._submit(validate, self._recipe, fold) for fold in range(len(self._futures), count)]
