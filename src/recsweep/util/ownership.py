"""Protection against overwriting a user's files.

A file is replaced only if recsweep wrote it, for the same purpose, and nobody has changed it since. Each file that
recsweep writes for a user has a record in `.recsweep/written/`, which holds its purpose and its content's digest.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recsweep.errors import UserError
from recsweep.util.files import METADATA_FOLDER, atomic_write, write_json
from recsweep.util.hashing import file_digest


@dataclass(frozen=True)
class OwnedFiles:
    """The files in `folder` that the command `purpose` writes. Names are relative to the folder."""

    folder: Path
    purpose: str

    def check(self, name: str) -> None:
        """Raise UserError unless the file is absent or may be replaced."""
        path = self.folder / name
        if not path.exists() and not path.is_symlink():
            return
        record = self._record(name)
        if not record or path.is_symlink() or not path.is_file():
            problem = f"which `recsweep {self.purpose}` did not write"
        elif record["purpose"] != self.purpose:
            problem = f"which `recsweep {record['purpose']}` wrote"
        elif file_digest(path) not in record["digests"]:
            problem = "which has changed since recsweep wrote it"
        else:
            return
        raise UserError(f"{self.folder} already holds {name}, {problem}. Choose another out=, or move that file away.")

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """Yield a temporary path to write, then move that file over `name`.

        The digests of both versions are recorded before the move, so a kill always leaves a recorded version.
        """
        path = self.folder / name
        with atomic_write(path) as draft:
            yield draft
            self.check(name)
            self._note(name, [version for version in (path, draft) if version.exists()])

    def write(self, name: str, content: str | bytes) -> Path:
        """Write a file and return its path."""
        with self.replacing(name) as draft:
            draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        return self.folder / name

    def adopt(self, name: str) -> None:
        """Record a file that has no record yet, and that the caller knows recsweep wrote."""
        if (self.folder / name).is_file() and not self._record(name):
            self._note(name, [self.folder / name])

    def left(self) -> list[str]:
        """List the files that were written for this purpose and still exist."""
        names = (str(record.relative_to(self._records).with_suffix("")) for record in self._records.rglob("*.record"))
        existing = (name for name in names if (self.folder / name).exists())
        return sorted(name for name in existing if self._record(name).get("purpose") == self.purpose)

    @property
    def _records(self) -> Path:
        return self.folder / METADATA_FOLDER / "written"

    def _record(self, name: str) -> dict[str, Any]:
        try:
            return json.loads((self._records / f"{name}.record").read_bytes())
        except (FileNotFoundError, ValueError):
            return {}

    def _note(self, name: str, versions: list[Path]) -> None:
        record = {"purpose": self.purpose, "digests": [file_digest(version) for version in versions]}
        write_json(self._records / f"{name}.record", record)
