"""Jobs that consist of several sweeps: a comparison, a sweep under several seeds, and `reproduce`.

A job has an output folder with a subfolder for each member sweep, and one MLflow run that summarises the members.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from recsweep.config.optimizer import optimizer_in
from recsweep.config.schema import Config, Tracking
from recsweep.data import Dataset
from recsweep.outputs.files import write_if_changed
from recsweep.outputs.folder import claim_folder, default_folder
from recsweep.outputs.manifest import RunManifest, StudyReference
from recsweep.paper.reproduction import ExperimentOutcome
from recsweep.rendering.blocks import Block
from recsweep.report.result import SweepResult
from recsweep.search.identity import Identity, identity_of
from recsweep.tracking.records import RunRecord, as_metrics
from recsweep.tracking.tracker import Tracker, tracked
from recsweep.tracking.views import View
from recsweep.util.files import slug
from recsweep.util.hashing import fingerprint
from recsweep.util.ownership import OwnedFiles
from recsweep.util.settings import flatten

JOB_TAG = "recsweep.job."  # the prefix of the MLflow tag that marks the runs of one job's sweeps


@dataclass(frozen=True)
class JobResult:
    """The result of a job.

    Attributes:
        results: The sweeps that the gates are checked on.
        blocks: What to print in the terminal.
        runs_page: The page of MLflow's UI that shows the trials.
        outcome: The verdicts on the job's claims, for the report of `reproduce`.
    """

    out: Path
    results: list[SweepResult]
    blocks: Sequence[Block | None]
    runs_page: str | None
    model_uri: str | None = None
    outcome: ExperimentOutcome = field(default_factory=ExperimentOutcome)


@dataclass(frozen=True)
class Job:
    """A running job, with its output folder locked. Get one from `open_job`.

    Attributes:
        configs: The members' configurations as they were given, by name.
        tag: The MLflow tag that marks the runs of all members.
    """

    manifest: RunManifest
    files: OwnedFiles
    command: str
    tracking: Tracking
    configs: Mapping[str, Config]
    tag: dict[str, str]

    @property
    def members(self) -> dict[str, Config]:
        """The configurations to run, by name."""
        return {name: self.member_config(config, name) for name, config in self.configs.items()}

    def member_config(self, config: Config, name: str) -> Config:
        """Give a member its own subfolder, the job's tag and, if `study=` is set, its own study name."""
        study = config.study and f"{config.study}-{name}"
        tracking = config.tracking.model_copy(update={"tags": config.tracking.tags | self.tag})
        return config.model_copy(update={"out": self.files.folder / slug(name), "study": study, "tracking": tracking})

    def record_studies(self, results: Sequence[SweepResult]) -> None:
        """Record in the manifest which studies the results come from. Call this before writing any result."""
        sources = {result.study: StudyReference(result.uid, len(result.trials)) for result in results}
        replace(self.manifest, sources=sources).write(self.files.folder)

    def log_model(self, results: Sequence[SweepResult], record: RunRecord) -> str | None:
        """Log the model in the job's folder, where no member has logged the same one, and return its URI."""
        with self._tracked(results) as tracker:
            return tracker.log_model(self.files.folder, record, latest=True)

    def publish(
        self, results: Sequence[SweepResult], scores: Mapping[str, Any], write: Callable[[], list[Path]], **tags: str
    ) -> str | None:
        """Call `write` if the job's files are out of date, and log the files and the scores to MLflow.

        Return the page of MLflow's UI that shows the job's trials.
        """
        files = write_if_changed(self.files, results, self.command, write)
        tags |= {"command": self.command, "studies": ", ".join(result.study for result in results)}
        metrics = as_metrics(scores, step=sum(len(result.trials) for result in results))
        with self._tracked(results) as tracker:
            tracker.set_results(RunRecord(tags=tags | results[0].split.tags, metrics=metrics), files)
        return tracker.page

    def _tracked(self, results: Sequence[SweepResult]) -> AbstractContextManager[Tracker]:
        """Open the job's run in MLflow.

        A job with a larger budget logs at a later step of the same run. MLflow shows only the last step, so a job with
        a smaller budget gets a separate run.
        """
        name = self.manifest.job
        key: list[object] = [name, *(result.uid for result in results)]
        if any(result.partial for result in results):
            key.append([len(result.trials) for result in results])
        first = results[0]
        settings = dict.fromkeys(setting for result in results for setting in result.plan.space)
        view = View(self.tag, first.plan.metric, ["model.name", "seed", *settings])
        parent = RunRecord(f"{name} {first.data['name']}", data=first.data, view=view)
        return tracked(self.tracking, fingerprint(key), parent)


@contextmanager
def open_job(
    job: str, members: Mapping[str, Config], data: Dataset, names: Iterable[str], command: str
) -> Iterator[Job]:
    """Lock a job's output folder, and yield the job.

    `names` are the files that the job itself writes. Each member checks its own subfolder, so members can be added
    later.
    """
    first = next(iter(members.values()))
    identities = {name: identity_of(config, data) for name, config in members.items()}
    default_name = f"{job}-{slug(data.name)[:40]}-{_fingerprint(members, identities)}"
    out = first.out or default_folder(first.study or default_name)
    for name, config in members.items():
        if config.seeds:  # its seeds are not shared with the other members
            del identities[name]["seed"]
    manifest = RunManifest.of_members(job, list(identities.values()))
    tag = {f"{JOB_TAG}{fingerprint([identities, first.seeds, first.study])}": slug(job)}
    with claim_folder(out, manifest, names, first.storage) as files:
        yield Job(manifest, files, command, first.tracking, members, tag)


def _fingerprint(members: Mapping[str, Config], identities: Mapping[str, Identity]) -> str:
    """Hash the members' settings for the name of the default folder.

    Existing jobs are found by this hash, so it must keep using each weight decay as the user typed it.
    """
    settings = flatten(dict(identities))
    for name, config in members.items():
        if optimizer := optimizer_in(config.optimizer):
            settings[f"{name}.optimizer.weight_decay"] = optimizer.weight_decay
    return fingerprint(settings)
