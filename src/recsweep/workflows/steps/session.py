"""One study while it is open: its record, its workers and its MLflow runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from recsweep.evaluation.results import Recipe
from recsweep.evaluation.training import refit, refit_on
from recsweep.report import tables
from recsweep.report.search_bar import search_bar
from recsweep.scorers.base import Scorer
from recsweep.search.driver import budget_of, out_of_time, search, within_budget
from recsweep.search.pools import Submit
from recsweep.search.storage import open_storage
from recsweep.search.study import ABOUT, Study
from recsweep.search.trials import Trial
from recsweep.search.warm_start import copy_earlier_trials
from recsweep.splitting.folds import Folds
from recsweep.tracking.records import STUDY, RunRecord, parent_params, trial_record
from recsweep.tracking.tracker import Tracker, tracked
from recsweep.tracking.views import View
from recsweep.util.files import relative_path
from recsweep.util.progress import note
from recsweep.workflows.steps.inputs import Inputs, unsplit


class Refits(NamedTuple):
    """One recipe, trained without the test rows, and on every row of `data.path`."""

    tested: Scorer
    whole: Scorer


@contextmanager
def open_session(
    inputs: Inputs, name: str, command: str, out: Path | None = None, what_if: str = ""
) -> Iterator["Session"]:
    """`out` is where its results go. The study of a `what_if` has that name, and no folder."""
    config = inputs.config
    plan = inputs.plan
    tags = {"data": inputs.data.name, "command": command, "code_version": plan.code_version}
    describe = partial(trial_record, plan=plan, identity=inputs.identity, what_if=what_if)
    with open_storage(config.storage, name) as storage:
        study = Study(storage, name, inputs.identity, plan)
        study.note(ABOUT, {"data": inputs.data.name, "out": relative_path(out) if out else ""})
        copy_earlier_trials(study, storage, inputs.identity, plan)
        view = View({STUDY: study.uid}, plan.metric, plan.space)
        parent = RunRecord(name, parent_params(plan, inputs.identity), tags, data=inputs.data.description, view=view)
        with tracked(config.tracking, study.uid, parent, study.trials, describe) as tracker, ExitStack() as ending:
            try:
                yield Session(inputs, study, tracker, ending)
            except KeyboardInterrupt:
                if best := tables.best_trials(plan, study.trials):
                    note(f"\nThe best of the {len(study.trials)} trials so far:\n{best.text()}")
                raise


class Session:
    def __init__(self, inputs: Inputs, study: Study, tracker: Tracker, ending: ExitStack) -> None:
        self.inputs = inputs
        self.study = study
        self.tracker = tracker
        self._ending = ending

    @cached_property
    def submit(self) -> Submit:
        """Workers start only once there is work, so a finished sweep needs no cluster."""
        return self._ending.enter_context(self.inputs.workers.start(self.inputs.folds, self.study.uid))

    @cached_property
    def whole(self) -> Folds:
        """Folds with every row of `data.path`."""
        config = self.inputs.config
        return unsplit(config, self.inputs.data) if config.splitter.cuts_test else self.inputs.folds

    def refit(self, recipe: Recipe, epochs: int) -> Refits:
        tested = whole = self.submit(refit, recipe, self.inputs.config.split.tested_fold, epochs)
        if self.inputs.plan.refits > 1:
            whole = self.submit(refit_on, recipe, self.whole, epochs)
        return Refits(tested.result(), whole.result())

    def search(self, only_budget: bool = False) -> list[Trial]:
        """Run what is left of the search, and return the trials that count.

        Those are all that are stored, or with `only_budget` none that an earlier, larger budget added.
        """
        plan = self.inputs.plan
        study = self.study
        is_out_of_trials = len(study.trials) >= budget_of(plan, study.trials)
        if is_out_of_trials or out_of_time(plan.search.timeout, study.trials, study.seconds):
            note(f"The search of study {study.name} is finished already.")
        else:
            if not all(trial.source for trial in study.trials):
                note(f"Resuming study {study.name} after {len(study.trials)} trials.")
            self._search()
        counted = within_budget(plan, study.trials)
        if len(counted) < len(study.trials):
            verdict = f"The first {len(counted)} count" if only_budget else "All of them count"
            note(f"It has {len(study.trials)} trials, from a larger budget. {verdict}.")
        return counted if only_budget else list(study.trials)

    def _search(self) -> None:
        with search_bar(self.inputs.config.name, self.inputs.plan, self.study.trials) as show:

            def on_progress(seconds: float) -> None:
                self.tracker.sync()
                show(seconds)

            search(self.inputs.plan, self.study, self.submit, on_progress)
