"""One study while it is open: its record, its workers and its MLflow runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial

from recsweep.config.schema import Config
from recsweep.labels import model_label
from recsweep.progress import bar, note
from recsweep.report import tables
from recsweep.search.driver import out_of_time, search, within_budget
from recsweep.search.identity import identity_of
from recsweep.search.pools import Submit, open_pool
from recsweep.search.storage import open_storage
from recsweep.search.study import Study
from recsweep.search.trials import Trial, ranked
from recsweep.tracking.runs import Entry, parent_params, trial_entry
from recsweep.tracking.tracker import Tracker, tracked
from recsweep.workflows.inputs import Inputs
from recsweep.workflows.upgrade import stored_name


@contextmanager
def open_session(config: Config, inputs: Inputs, command: str, name: str | None = None) -> Iterator["Session"]:
    identity = identity_of(config, inputs.data)
    tags = {"data": inputs.data.name, "command": command, "code_version": config.code_version}
    describe = partial(trial_entry, config=config, data_hash=inputs.data.digest)
    name = name or stored_name(config, inputs, identity)
    parent = Entry(name, parent_params(config, identity), tags)
    with open_storage(config.storage, name) as storage:
        study = Study(storage, name, identity, config)
        with tracked(config.tracking, study.uid, parent, study.trials, describe) as tracker, ExitStack() as workers:
            try:
                yield Session(config, inputs, study, tracker, workers)
            except KeyboardInterrupt:
                if best := tables.best_trials(config, study.trials):
                    note(f"\nThe best of the {len(study.trials)} trials so far:\n{best.text()}")
                raise


class Session:
    def __init__(self, config: Config, inputs: Inputs, study: Study, tracker: Tracker, workers: ExitStack) -> None:
        self.config = config
        self.inputs = inputs
        self.study = study
        self.tracker = tracker
        self._workers = workers

    @cached_property
    def submit(self) -> Submit:
        """Workers start only once there is work, so a finished sweep needs no cluster."""
        return self._workers.enter_context(open_pool(self.config, self.inputs.folds, self.study.uid))

    def search(self, only_budget: bool = False) -> list[Trial]:
        """Run what is left of the search, and return the trials that count.

        Those are all that are stored, or with `only_budget` none that an earlier, larger budget added.
        """
        config, study = self.config, self.study
        self.tracker.sync()
        if len(study.trials) >= config.budget or out_of_time(config, study.trials, study.seconds):
            note(f"The search of study {study.name} is finished already.")
        else:
            if study.trials:
                note(f"Resuming study {study.name} after {len(study.trials)} trials.")
            self._search()
        counted = within_budget(config, study.trials)
        if len(counted) < len(study.trials):
            verdict = f"The first {len(counted)} count" if only_budget else "All of them count"
            note(f"It has {len(study.trials)} trials, from a larger budget. {verdict}.")
        return counted if only_budget else list(study.trials)

    def _search(self) -> None:
        config, trials = self.config, self.study.trials
        label = (
            config.name if config.variants else " ".join(filter(None, (config.name, model_label(config.model.name))))
        )
        by_time = config.search.timeout is not None and config.budget > 10_000
        layout = "{desc}: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}{postfix}]"
        with bar(label, total=1.0, initial=len(trials) / config.budget, bar_format=layout, smoothing=0) as progress:
            shown, best = -1, ""

            def on_progress(seconds: float) -> None:
                nonlocal shown, best
                self.tracker.sync()
                if shown != len(trials):
                    shown, leaders = len(trials), ranked(trials, config.metric)
                    best = (
                        f", best {config.metric.label} {leaders[0].scores[config.metric.name]:.4f}" if leaders else ""
                    )
                progress.set_postfix_str(f"{shown}{'' if by_time else f'/{config.budget}'} trials{best}", refresh=False)
                done = max(shown / config.budget, seconds / (config.search.timeout or float("inf")))
                progress.update(max(min(done, 1.0) - progress.n, 0))

            search(config, self.study, self.submit, on_progress)
