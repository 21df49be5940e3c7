"""Replacing a file only if recsweep wrote it, for the same purpose, and nobody has changed it since.

Each file that recsweep writes for a user has a record in `.recsweep/written/`: its purpose and its content's digest.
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
        """Raise unless the file may be written."""
        path = self.folder / name
        if not path.exists() and not path.is_symlink():
            return
        record = self._record(name)
        if not record or path.is_symlink() or not path.is_file():
            fault = f"which `recsweep {self.purpose}` did not write"
        elif record["purpose"] != self.purpose:
            fault = f"which `recsweep {record['purpose']}` wrote"
        elif file_digest(path) not in record["digests"]:
            fault = "which has changed since recsweep wrote it"
        else:
            return
        raise UserError(f"{self.folder} already holds {name}, {fault}. Choose another out=, or move that file away.")

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """Give a draft to write. The record takes both versions first, so a kill leaves a file that it knows."""
        path = self.folder / name
        with atomic_write(path) as draft:
            yield draft
            self.check(name)
            self._note(name, [version for version in (path, draft) if version.exists()])

    def write(self, name: str, content: str | bytes) -> Path:
        with self.replacing(name) as draft:
            draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        return self.folder / name

    def adopt(self, name: str) -> None:
        """Take over a file without a record, which the caller knows to be recsweep's."""
        if (self.folder / name).is_file() and not self._record(name):
            self._note(name, [self.folder / name])

    def left(self) -> list[str]:
        """The files that were written for this purpose, and are still there."""
        names = (str(record.relative_to(self._records).with_suffix("")) for record in self._records.rglob("*.record"))
        there = (name for name in names if (self.folder / name).exists())
        return sorted(name for name in there if self._record(name).get("purpose") == self.purpose)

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
