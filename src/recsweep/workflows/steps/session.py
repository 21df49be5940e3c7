"""A session: an open Optuna study, the workers that run its trials, and the tracker that copies them to MLflow."""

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
    """One configuration, refitted after the search for testing and for saving.

    The two scorers are one object if their training data is the same.

    Attributes:
        tested: The scorer that is evaluated. It was trained without the test set.
        final: The scorer that is saved. It was trained on every row of `data.path`.
    """

    tested: Scorer
    final: Scorer


@contextmanager
def open_session(
    inputs: Inputs, name: str, command: str, out: Path | None = None, what_if: str = ""
) -> Iterator["Session"]:
    """Create or resume the study called `name`, and yield a session on it.

    Under a warm start (`from=`), the trials of the earlier study are copied in first. Leaving the block stops the
    workers, ends the MLflow run and closes the storage. On Ctrl-C, the best trials so far are printed.

    Args:
        inputs: The sweep's plan and folds, from `prepare`.
        name: The study's name in the Optuna storage.
        command: The command line, which becomes a tag in MLflow.
        out: The output folder, which `recsweep list` shows. The study of a what-if has none.
        what_if: The name of the what-if, if the study repeats a grid with changed settings.
    """
    config = inputs.config
    plan = inputs.plan
    tags = {"data": inputs.data.name, "command": command, "code_version": plan.code_version}
    record_of = partial(trial_record, plan=plan, identity=inputs.identity, what_if=what_if)
    with open_storage(config.storage, name) as storage:
        study = Study(storage, name, inputs.identity, plan)
        study.set_note(ABOUT, {"data": inputs.data.name, "out": relative_path(out) if out else ""})
        copy_earlier_trials(study, storage, inputs.identity, plan)
        view = View({STUDY: study.uid}, plan.metric, plan.space)
        parent = RunRecord(name, parent_params(plan, inputs.identity), tags, data=inputs.data.description, view=view)
        with tracked(config.tracking, study.uid, parent, study.trials, record_of) as tracker, ExitStack() as exit_stack:
            try:
                yield Session(inputs, study, tracker, exit_stack)
            except KeyboardInterrupt:
                if best := tables.best_trials(plan, study.trials):
                    note(f"\nThe best of the {len(study.trials)} trials so far:\n{best.text()}")
                raise


class Session:
    """An open study, which can be searched and whose trials can be refitted. Get one from `open_session`.

    Attributes:
        inputs: The sweep's plan, data and folds.
        study: The stored trials. The study is the record from which a sweep resumes.
        tracker: Keeps a copy of the study in MLflow.
    """

    def __init__(self, inputs: Inputs, study: Study, tracker: Tracker, exit_stack: ExitStack) -> None:
        self.inputs = inputs
        self.study = study
        self.tracker = tracker
        self._exit_stack = exit_stack

    @cached_property
    def submit(self) -> Submit:
        """The function that runs a training job on a worker, and returns a future.

        The workers start on first use, so rerunning a finished sweep needs no cluster.
        """
        return self._exit_stack.enter_context(self.inputs.workers.start(self.inputs.folds, self.study.uid))

    @cached_property
    def unsplit_folds(self) -> Folds:
        """Folds whose `training(None)` is every row of `data.path`, for training the final model."""
        config = self.inputs.config
        return unsplit(config, self.inputs.data) if config.splitter.cuts_test else self.inputs.folds

    def refit(self, recipe: Recipe, epochs: int) -> Refits:
        """Train a configuration for `epochs` epochs without the test set, and again on all the data if that differs."""
        tested = final = self.submit(refit, recipe, self.inputs.config.split.tested_fold, epochs)
        if self.inputs.plan.refit_count > 1:
            final = self.submit(refit_on, recipe, self.unsplit_folds, epochs)
        return Refits(tested.result(), final.result())

    def search(self, only_budget: bool = False) -> list[Trial]:
        """Run the trials that remain in the budget, and return the study's trials.

        An earlier run with a larger budget may have stored more trials than the present budget allows. With
        `only_budget`, those extra trials are not returned.
        """
        plan = self.inputs.plan
        study = self.study
        is_out_of_trials = len(study.trials) >= budget_of(plan, study.trials)
        if is_out_of_trials or out_of_time(plan.search.timeout, study.trials, study.seconds):
            note(f"The search of study {study.name} is finished already.")
        else:
            if any(not trial.source for trial in study.trials):  # it has trials that no warm start copied
                note(f"Resuming study {study.name} after {len(study.trials)} trials.")
            self._run_trials()
        in_budget = within_budget(plan, study.trials)
        if len(in_budget) < len(study.trials):
            used = f"This run uses only the first {len(in_budget)}" if only_budget else "All of them are used"
            note(f"The study has {len(study.trials)} trials, from an earlier run with a larger budget. {used}.")
        return in_budget if only_budget else list(study.trials)

    def _run_trials(self) -> None:
        """Run the search, and keep the progress bar and MLflow up to date meanwhile."""
        with search_bar(self.inputs.config.name, self.inputs.plan, self.study.trials) as show:

            def on_progress(seconds: float) -> None:
                self.tracker.sync()
                show(seconds)

            search(self.inputs.plan, self.study, self.submit, on_progress)
