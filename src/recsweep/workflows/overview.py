"""What the jobs made of several sweeps share: a folder with one for each sweep, and a run over them all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from recsweep.config.schema import Config
from recsweep.data.ratings import Dataset
from recsweep.files import slug
from recsweep.ownership import OwnFiles
from recsweep.report.blocks import Block
from recsweep.report.claims import Verdict
from recsweep.report.outcome import Outcome
from recsweep.search.identity import Identity, fingerprint, identity_of
from recsweep.settings import flatten
from recsweep.tracking.runs import Entry
from recsweep.tracking.tracker import tracked
from recsweep.workflows.folder import claim_folder, default_folder
from recsweep.workflows.owner import Owner, Source


@dataclass(frozen=True)
class Overview:
    """`blocks` is what the terminal shows."""

    out: Path
    outcomes: list[Outcome]
    blocks: Sequence[Block | None]
    verdicts: list[Verdict] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    """A job in its folder. Its members have a folder, and a study's name if it has one, of their own."""

    owner: Owner
    files: OwnFiles
    members: dict[str, Config]

    def rest_on(self, outcomes: Sequence[Outcome]) -> None:
        """Note where the results come from, before any is written."""
        sources = {outcome.study: Source(outcome.uid, len(outcome.trials)) for outcome in outcomes}
        replace(self.owner, sources=sources).write(self.files.folder)

    def log(
        self, outcomes: Sequence[Outcome], scores: Mapping[str, float], files: Sequence[Path], command: str
    ) -> None:
        """A larger budget logs at a later step of the same run. A smaller one would hide there, so it gets its own."""
        name = self.owner.job
        counts = [len(outcome.trials) for outcome in outcomes]
        key: list[object] = [name, *(outcome.uid for outcome in outcomes)]
        if any(outcome.partial for outcome in outcomes):
            key.append(counts)
        parent = Entry(f"{name} {outcomes[0].data['name']}")
        tags = {"command": command, "studies": ", ".join(outcome.study for outcome in outcomes)}
        metrics = {metric: {sum(counts): score} for metric, score in scores.items()}
        with tracked(outcomes[0].config.tracking, fingerprint(key), parent) as tracker:
            tracker.set_results(Entry(tags=tags, metrics=metrics), files)


@contextmanager
def open_job(job: str, members: Mapping[str, Config], data: Dataset, names: Iterable[str]) -> Iterator[Job]:
    """`names` are the job's own files. Each member guards its own folder, so that more can join later."""
    first = next(iter(members.values()))
    identity = flatten({name: identity_of(config, data) for name, config in members.items()})
    out = first.out or default_folder(first.study or f"{job}-{slug(data.name)[:40]}-{fingerprint(identity)}")
    owner = Owner.of_members(job, [_identity(config, data) for config in members.values()])
    placed = {
        name: config.changed({"out": out / slug(name), "study": config.study and f"{config.study}-{name}"})
        for name, config in members.items()
    }
    with claim_folder(out, owner, names, first.storage) as files:
        yield Job(owner, files, placed)


def _identity(config: Config, data: Dataset) -> Identity:
    """As the member's own folder notes it. One that has several seeds shares none with the others."""
    identity = identity_of(config.sized(len(data.ratings)), data)
    return {name: value for name, value in identity.items() if name != "seed" or not config.seeds}
