"""An output folder. It belongs to one job, and one process at a time writes to it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from recsweep.errors import UserError
from recsweep.util.files import lock_file, locked, slug
from recsweep.util.ownership import OwnedFiles
from recsweep.search.identity import describe_differences
from recsweep.search.storage import open_storage
from recsweep.search.study import find_study
from recsweep.outputs.manifest import RunManifest
from recsweep.migrations.folders import upgrade_folder

_ELSEWHERE = "choose another out=, or delete that folder"


def default_folder(name: str) -> Path:
    return Path("outputs", slug(name)).absolute()


@contextmanager
def claim_folder(out: Path, owner: RunManifest, names: Iterable[str], storage: str | None) -> Iterator[OwnedFiles]:
    """Refuse, before any work, a folder in which writing the files `names` would lose something."""
    if out.exists() and not out.is_dir():
        raise UserError(f"out= is the file {out}, where a folder belongs. Choose another out=.")
    busy = f"A job is running already with its results in {out}. Wait for it to end, stop it, or choose another out=."
    with locked(lock_file(out, "folder"), busy):
        upgrade_folder(out)
        if (former := RunManifest.read(out)) and OwnedFiles(out, former.job).left():
            _require_same_job(out, former, owner)
            _require_stored(out, former, storage)
        files = OwnedFiles(out, owner.job)
        for name in names:
            files.check(name)
        yield files


def _require_same_job(out: Path, former: RunManifest, owner: RunManifest) -> None:
    if former.job != owner.job:
        raise UserError(f"{out} holds the results of another job, {former.job}. To keep them, {_ELSEWHERE}.")
    if owner.study and owner.study == former.study:
        return  # the study checks its own settings
    if changed := describe_differences(former.identity, owner.identity):
        raise UserError(f"{out} holds results with other settings: {changed}. Undo that, {_ELSEWHERE}.")
    if owner.study != former.study:
        raise UserError(f"{out} holds the results of study {former.study}. Give that name as study=, {_ELSEWHERE}.")


def _require_stored(out: Path, former: RunManifest, address: str | None) -> None:
    """Results may be replaced only while the trials behind them are stored, so that they can be had again."""
    if not former.sources:
        return
    with open_storage(address) as storage:
        for name, source in former.sources.items():
            stored = find_study(storage, name)
            if not stored or source.uid not in (stored.uid, None) or stored.trials < source.trials:
                raise UserError(
                    f"{out} holds the results of study {name}, and this storage does not have their trials "
                    f"({source.trials}). Give the storage= that has them, {_ELSEWHERE}."
                )
