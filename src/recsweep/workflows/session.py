"""One study while it is open: its record, its workers and its MLflow runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial

import optuna

from recsweep.config.schema import Config
from recsweep.errors import UserError
from recsweep.labels import model_label
from recsweep.progress import bar, note
from recsweep.report import tables
from recsweep.search.driver import out_of_time, search
from recsweep.search.identity import identity_of, study_name
from recsweep.search.pools import Submit, open_pool
from recsweep.search.storage import open_storage
from recsweep.search.study import Study
from recsweep.search.trials import ranked
from recsweep.tracking.runs import Entry, trial_entry
from recsweep.tracking.tracker import Tracker
from recsweep.version import code_version
from recsweep.workflows.inputs import Inputs


@contextmanager
def open_session(config: Config, inputs: Inputs, command: str) -> Iterator["Session"]:
    """However the block ends, MLflow is left with no run that claims to be going on."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    identity = identity_of(config, inputs.data)
    name = study_name(config, inputs.data, identity)
    tags = {"data": inputs.data.name, "command": command, "code_version": code_version()}
    with open_storage(config.storage, name) as storage:
        study = Study(storage, name, identity, config)
        tracker = Tracker(config.tracking, study.uid, Entry(name, identity, tags))
        try:
            with ExitStack() as workers:
                session = Session(config, inputs, study, tracker, workers)
                yield session
        except BaseException as error:
            interrupted = isinstance(error, KeyboardInterrupt)
            if interrupted and (best := tables.best_trials(config, study.trials)):
                note(f"\nThe best of the {len(study.trials)} trials so far:\n{best.text()}")
            session.sync(insist=True)
            tracker.end(Entry(status="KILLED" if interrupted else "FAILED"))
            raise


class Session:
    def __init__(self, config: Config, inputs: Inputs, study: Study, tracker: Tracker, workers: ExitStack) -> None:
        self.config, self.inputs, self.study, self.tracker, self._workers = (config, inputs, study, tracker, workers)

    @cached_property
    def submit(self) -> Submit:
        """Workers start only once there is work, so a finished sweep needs no cluster."""
        return self._workers.enter_context(open_pool(self.config, self.inputs.folds, self.study.uid))

    def sync(self, insist: bool = False) -> None:
        describe = partial(trial_entry, config=self.config, data_hash=self.inputs.data.digest)
        self.tracker.sync(self.study.trials, describe, insist)

    def search(self) -> str:
        """Run what is left of the search, and say why it stopped."""
        config, study = self.config, self.study
        self.sync()
        if len(study.trials) >= config.budget or out_of_time(config, study, study.seconds):
            note(f"The search of study {study.name} is finished already.")
        else:
            if study.trials:
                note(f"Resuming study {study.name} after {len(study.trials)} trials.")
            self._search()
        self.sync(insist=True)
        if len(study.trials) < config.budget:
            return f"its {config.search.timeout:g} seconds were up"
        return "every configuration was tried" if len(study.trials) >= config.space.size else "its trials were used up"

    def require_winner(self) -> None:
        if not ranked(self.study.trials, self.config.metric):
            raise UserError(
                f"All {len(self.study.trials)} trials failed. In the first, {self.study.trials[0].reason}. "
                "Lower optimizer.lr, or model.lambda2 and model.theta where the model has them."
            )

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
                if shown != len(trials):
                    self.sync()
                    shown, leaders = len(trials), ranked(trials, config.metric)
                    best = (
                        f", best {config.metric.label} {leaders[0].scores[config.metric.name]:.4f}" if leaders else ""
                    )
                progress.set_postfix_str(f"{shown}{'' if by_time else f'/{config.budget}'} trials{best}", refresh=False)
                done = max(shown / config.budget, seconds / (config.search.timeout or float("inf")))
                progress.update(max(min(done, 1.0) - progress.n, 0))

            search(config, self.study, self.submit, on_progress)
