"""The manifest of an output folder, `.recsweep/owner.json`, which says what job the folder's results come from."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from recsweep.errors import UserError
from recsweep.search.identity import EARLIER, SOURCE, Identity
from recsweep.util.files import METADATA_FOLDER, write_json

_FILE = Path(METADATA_FOLDER, "owner.json")
_COMPARISONS = ("compare", "compare-seeds")
_COMPARED_ON = ("data.", "split.", "seed", "search.metric")


@dataclass(frozen=True)
class StudyReference:
    """The first `trials` trials of a study. `uid` is None if a folder from version 0.1.0 does not reveal it."""

    uid: str | None
    trials: int


@dataclass(frozen=True)
class RunManifest:
    """The job that an output folder belongs to.

    Attributes:
        job: The kind of job, such as "sweep", "compare" or "fit".
        identity: The settings that a later run must match to write to the folder.
        study: The name of the study, if the job is a single sweep.
        sources: The studies that the results came from, by name.
    """

    job: str
    identity: Identity
    study: str | None = None
    sources: dict[str, StudyReference] = field(default_factory=dict)

    @classmethod
    def of_members(cls, job: str, identities: Sequence[Identity]) -> Self:
        """Make the manifest of a job of several sweeps, from the settings that they all share.

        A comparison keeps only the data, the split, the seed and the metric, so that any model can be added later.
        """
        first = identities[0] if identities else {}
        shared = {
            name: value
            for name, value in first.items()
            if all(name in other and other[name] == value for other in identities)
            and name not in (SOURCE, EARLIER)
            and (job not in _COMPARISONS or name.startswith(_COMPARED_ON))
        }
        return cls(job, shared)

    @classmethod
    def read(cls, out: Path) -> Self | None:
        """Read the manifest of a folder, or return None if it has none."""
        try:
            return TypeAdapter(cls).validate_json((out / _FILE).read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise UserError(f"{out / _FILE} is damaged. Choose another out=, or delete {out}.") from error

    def write(self, out: Path) -> None:
        """Write the manifest to a folder."""
        write_json(out / _FILE, asdict(self))
