"""Whose results an output folder holds, as noted in its `.recsweep/owner.json`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from recsweep.errors import UserError
from recsweep.util.files import METADATA_FOLDER, write_json
from recsweep.search.identity import EARLIER, SOURCE, Identity

_FILE = Path(METADATA_FOLDER, "owner.json")
_COMPARISONS = ("compare", "compare-seeds")
_COMPARED_ON = ("data.", "split.", "seed", "search.metric")


@dataclass(frozen=True)
class StudyReference:
    """The first `trials` of a study. `uid` is None where a folder of 0.1.0 no longer tells."""

    uid: str | None
    trials: int


@dataclass(frozen=True)
class RunManifest:
    """A sweep has one `study`. `sources` holds, by name, the studies that the results came from."""

    job: str
    identity: Identity
    study: str | None = None
    sources: dict[str, StudyReference] = field(default_factory=dict)

    @classmethod
    def of_members(cls, job: str, identities: Sequence[Identity]) -> Self:
        """A job of several sweeps is what they share. Any model may join a comparison on the same folds."""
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
        try:
            return TypeAdapter(cls).validate_json((out / _FILE).read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise UserError(f"{out / _FILE} is damaged. Choose another out=, or delete {out}.") from error

    def write(self, out: Path) -> None:
        write_json(out / _FILE, asdict(self))
