"""Output folders. A folder belongs to one job, and only one process at a time writes to it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from recsweep.errors import UserError
from recsweep.migrations.folders import upgrade_folder
from recsweep.outputs.manifest import RunManifest
from recsweep.search.identity import describe_differences
from recsweep.search.storage import open_storage
from recsweep.search.study import find_study
from recsweep.util.files import lock_file, locked, slug
from recsweep.util.ownership import OwnedFiles

_ELSEWHERE = "choose another out=, or delete that folder"


def default_folder(name: str) -> Path:
    """Return the output folder to use when `out=` is not given."""
    return Path("outputs", slug(name)).absolute()


@contextmanager
def claim_folder(out: Path, manifest: RunManifest, names: Iterable[str], storage: str | None) -> Iterator[OwnedFiles]:
    """Lock the folder for the job that `manifest` describes, and yield the object that writes its files.

    Raise UserError before any work is done if writing the files `names` would lose something: another job's results, a
    file of the user's, or results that cannot be rebuilt from `storage`.
    """
    if out.exists() and not out.is_dir():
        raise UserError(f"out= is the file {out}, where a folder belongs. Choose another out=.")
    busy = f"A job is running already with its results in {out}. Wait for it to end, stop it, or choose another out=."
    with locked(lock_file(out, "folder"), busy):
        upgrade_folder(out)
        if (existing := RunManifest.read(out)) and OwnedFiles(out, existing.job).left():
            _require_same_job(out, existing, manifest)
            _require_stored(out, existing, storage)
        files = OwnedFiles(out, manifest.job)
        for name in names:
            files.check(name)
        yield files


def _require_same_job(out: Path, existing: RunManifest, manifest: RunManifest) -> None:
    """Raise UserError unless the folder's results come from the same job, settings and study."""
    if existing.job != manifest.job:
        raise UserError(f"{out} holds the results of another job, {existing.job}. To keep them, {_ELSEWHERE}.")
    if manifest.study and manifest.study == existing.study:
        return  # the study checks its own settings
    if changed := describe_differences(existing.identity, manifest.identity):
        raise UserError(f"{out} holds results with other settings: {changed}. Undo that, {_ELSEWHERE}.")
    if manifest.study != existing.study:
        raise UserError(f"{out} holds the results of study {existing.study}. Give that name as study=, {_ELSEWHERE}.")


def _require_stored(out: Path, existing: RunManifest, address: str | None) -> None:
    """Raise UserError unless the storage has the trials behind the folder's results.

    Results may be replaced only while they can be rebuilt from their trials.
    """
    if not existing.sources:
        return
    with open_storage(address) as storage:
        for name, source in existing.sources.items():
            stored = find_study(storage, name)
            if not stored or source.uid not in (stored.uid, None) or stored.trials < source.trials:
                raise UserError(
                    f"{out} holds the results of study {name}, and this storage does not have their trials "
                    f"({source.trials}). Give the storage= that has them, {_ELSEWHERE}."
                )
