"""What the jobs made of several sweeps share: a folder with one for each sweep, and a run over them all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from recsweep.config.optimizer import optimizer_in
from recsweep.config.schema import Config, Tracking
from recsweep.data import Dataset
from recsweep.outputs.folder import claim_folder, default_folder
from recsweep.outputs.manifest import RunManifest, StudyReference
from recsweep.paper.findings import Findings
from recsweep.paper.verdicts import Verdict
from recsweep.rendering.blocks import Block, Sections
from recsweep.report.result import SweepResult
from recsweep.search.identity import Identity, identity_of
from recsweep.tracking.records import RunRecord
from recsweep.tracking.tracker import tracked
from recsweep.tracking.views import View
from recsweep.util.files import slug
from recsweep.util.hashing import fingerprint
from recsweep.util.ownership import OwnedFiles
from recsweep.util.settings import flatten

JOB_TAG = "recsweep.job."  # with a job's fingerprint, it marks the runs of its sweeps


@dataclass(frozen=True)
class JobResult:
    """`blocks` is what the terminal shows. The last three fields are for a larger job that this is a part of."""

    out: Path
    results: list[SweepResult]
    blocks: Sequence[Block | None]
    runs_page: str | None
    model_uri: str | None = None
    verdicts: list[Verdict] = field(default_factory=list)
    findings: Findings | None = None
    published: Sections = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """A job in its folder. Its members have a folder, and a study's name if it has one, of their own."""

    owner: RunManifest
    files: OwnedFiles
    tracking: Tracking
    given: Mapping[str, Config]
    tag: dict[str, str]

    @property
    def members(self) -> dict[str, Config]:
        return {name: self.member_config(config, name) for name, config in self.given.items()}

    def member_config(self, config: Config, name: str) -> Config:
        study = config.study and f"{config.study}-{name}"
        tracking = config.tracking.model_copy(update={"tags": config.tracking.tags | self.tag})
        return config.model_copy(update={"out": self.files.folder / slug(name), "study": study, "tracking": tracking})

    def record_studies(self, results: Sequence[SweepResult]) -> None:
        """Note where the results come from, before any is written."""
        sources = {result.study: StudyReference(result.uid, len(result.trials)) for result in results}
        replace(self.owner, sources=sources).write(self.files.folder)

    def log(
        self, results: Sequence[SweepResult], scores: Mapping[str, float], files: Sequence[Path], **tags: str
    ) -> str | None:
        """Return the page of the UI that shows the job's trials.

        A larger budget logs at a later step of the same run. A smaller one would hide there, so it gets its own.
        """
        name = self.owner.job
        counts = [len(result.trials) for result in results]
        key: list[object] = [name, *(result.uid for result in results)]
        if any(result.partial for result in results):
            key.append(counts)
        first = results[0]
        settings = dict.fromkeys(setting for result in results for setting in result.plan.space)
        view = View(self.tag, first.plan.metric, ["model.name", "seed", *settings])
        parent = RunRecord(f"{name} {first.data['name']}", data=first.data, view=view)
        tags["studies"] = ", ".join(result.study for result in results)
        metrics = {metric: {sum(counts): score} for metric, score in scores.items()}
        with tracked(self.tracking, fingerprint(key), parent) as tracker:
            tracker.set_results(RunRecord(tags=tags, metrics=metrics), files)
        return tracker.page


@contextmanager
def open_job(job: str, members: Mapping[str, Config], data: Dataset, names: Iterable[str]) -> Iterator[Job]:
    """`names` are the job's own files. Each member guards its own folder, so that more can join later."""
    first = next(iter(members.values()))
    identities = {name: identity_of(config, data) for name, config in members.items()}
    default_name = f"{job}-{slug(data.name)[:40]}-{_fingerprint(members, identities)}"
    out = first.out or default_folder(first.study or default_name)
    for name, config in members.items():
        if config.seeds:  # it shares no seed with the others
            del identities[name]["seed"]
    owner = RunManifest.of_members(job, list(identities.values()))
    tag = {f"{JOB_TAG}{fingerprint([identities, first.seeds, first.study])}": slug(job)}
    with claim_folder(out, owner, names, first.storage) as files:
        yield Job(owner, files, first.tracking, members, tag)


def _fingerprint(members: Mapping[str, Config], identities: Mapping[str, Identity]) -> str:
    """Stored jobs are found by this, so it must go on taking each weight decay as it was typed."""
    settings = flatten(dict(identities))
    for name, config in members.items():
        if optimizer := optimizer_in(config.optimizer):
            settings[f"{name}.optimizer.weight_decay"] = optimizer.weight_decay
    return fingerprint(settings)
