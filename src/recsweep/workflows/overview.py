"""What the jobs made of several sweeps share: a folder with one for each sweep, and a run over them all."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from recsweep.config.schema import Config
from recsweep.data.ratings import Dataset
from recsweep.files import slug
from recsweep.report.blocks import Block
from recsweep.report.claims import Verdict
from recsweep.report.outcome import Outcome
from recsweep.search.identity import fingerprint, identity_of
from recsweep.settings import flatten
from recsweep.tracking.runs import Entry
from recsweep.tracking.tracker import Tracker
from recsweep.workflows.folder import default_folder, owned


@dataclass(frozen=True)
class Overview:
    """`blocks` is what the terminal shows."""

    out: Path
    outcomes: list[Outcome]
    blocks: Sequence[Block | None]
    verdicts: list[Verdict] = field(default_factory=list)


@contextmanager
def placed(job: str, members: Mapping[str, Config], data: Dataset) -> Iterator[tuple[Path, dict[str, Config]]]:
    """The job's folder, and its members with a folder, and a study's name if it has one, of their own."""
    first = next(iter(members.values()))
    identity = flatten({name: identity_of(config, data) for name, config in members.items()})
    out = first.out or default_folder(first.study or f"{job}-{slug(data.name)[:40]}-{fingerprint(identity)}")
    with owned(out, {"the job": job}):  # each member guards its own folder, so that more can join later
        yield (
            out,
            {
                name: config.changed({"out": out / slug(name), "study": config.study and f"{config.study}-{name}"})
                for name, config in members.items()
            },
        )


def log_overview(
    job: str, outcomes: Sequence[Outcome], scores: Mapping[str, float], files: Sequence[Path], command: str
) -> None:
    uid, step = (
        fingerprint([job, *(outcome.uid for outcome in outcomes)]),
        sum(len(outcome.trials) for outcome in outcomes),
    )
    tags = {"command": command, "studies": ", ".join(outcome.study for outcome in outcomes)}
    tracker = Tracker(outcomes[0].config.tracking, uid, Entry(f"{job} {outcomes[0].data['name']}", tags=tags))
    tracker.open()
    metrics = {slug(name): {step: score} for name, score in scores.items()}
    tracker.end(Entry(metrics=metrics), {path.name: path for path in files})
