"""Telling that MLflow has all of a finished study already, without importing it.

The parent run's last tags are digests of what it was given.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from recsweep.config.schema import Tracking
from recsweep.search.trials import Trial
from recsweep.tracking.database import FinishedRun, find_finished
from recsweep.tracking.records import RunRecord, as_texts, model_content
from recsweep.util.hashing import file_digest, fingerprint

_RESULTS = "recsweep.results"
_MODEL = "recsweep.model"


class FinalResults(NamedTuple):
    """What the parent run gets when it is finished, and the number of the trial to mark."""

    entry: RunRecord
    files: Sequence[Path] = ()
    winner: int | None = None


class SyncState:
    """What MLflow had before this command wrote to it. It is looked up when first asked for."""

    def __init__(self, settings: Tracking, uid: str, trials: Sequence[Trial]) -> None:
        self.uid = uid
        self._settings = settings
        self._trials = trials
        self._model: dict[str, str] = {}

    @property
    def experiment(self) -> str | None:
        """Where the finished runs are, unless the receipt is void."""
        return self._found.experiment if self._found else None

    def void(self) -> None:
        """Call before anything is written."""
        self._found = None

    def model_in(self, out: Path) -> str | None:
        """The address of this output folder's model."""
        if found := self._found:
            content, _, address = found.tags.get(_MODEL, "").partition(" ")
            if address in found.models and content == model_content(out):
                return address
        return None

    def covers(self, results: FinalResults) -> bool:
        if not (found := self._found) or found.tags.get(_RESULTS) != self._digest(results):
            return False
        return all((found.artifacts / path.name).is_file() for path in results.files)

    def add_model(self, out: Path, address: str) -> None:
        self._model = {_MODEL: f"{model_content(out)} {address}"}

    def entry(self, results: FinalResults | None) -> RunRecord:
        """The tags for a parent that has these results, or lacks a part of them."""
        return RunRecord(tags=self._model | {_RESULTS: self._digest(results) if results else ""})

    @cached_property
    def _found(self) -> FinishedRun | None:
        found = find_finished(self._settings, self.uid)
        return found if found and found.trials == len(self._trials) else None

    def _digest(self, results: FinalResults) -> str:
        files = {path.name: file_digest(path) for path in results.files}
        tags = [self._settings.tags, as_texts(results.entry.tags)]
        return fingerprint([tags, results.entry.metrics, files, results.winner])
