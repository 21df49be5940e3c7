"""MLflow stores artifact folders as absolute paths, which break when the working directory is moved or copied."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from recsweep.ingest.download import cache_folder
from recsweep.tracking.database import has_columns, transaction
from recsweep.tracking.records import STUDY
from recsweep.util.hashing import fingerprint

_OUR_RUNS = f"SELECT run_uuid FROM tags WHERE key = '{STUDY}'"
_PLACES = (  # table, column, and the column that names the run
    ("runs", "artifact_uri", "run_uuid"),
    ("logged_models", "artifact_location", "source_run_id"),
    ("model_versions", "source", "run_id"),
    ("model_versions", "storage_location", "run_id"),
)


def follow_move(path: Path) -> None:
    """Repair recsweep's own runs in this database, where their folder is left behind and their files lie beside it."""
    with transaction(path) as database:
        if not _has_known_columns(database):
            return
        for experiment, old in database.execute("SELECT experiment_id, artifact_location FROM experiments").fetchall():
            new = path.parent / "mlruns" / str(experiment)
            if old and _is_left_behind(Path(unquote(old)), path) and _holds_our_files(database, experiment, new):
                _repoint(database, experiment, old, str(_as_mlflow_finds(new)))


def keep_artifacts_here(path: Path, experiment: str) -> None:
    """MLflow's default folder is in the working directory, but under `a%20b` it would write to `a b`."""
    folder = Path.cwd() / "mlruns" / experiment
    if (place := _as_mlflow_finds(folder)) != folder:
        with transaction(path) as database:
            if _has_known_columns(database):
                database.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ? AND artifact_location = ?",
                    (str(place), experiment, str(folder)),
                )


def _has_known_columns(database: sqlite3.Connection) -> bool:
    """Tell whether the schema has every column that this module reads or writes. Any other is left alone."""
    others = (
        ("experiments", "artifact_location", "experiment_id"),
        ("runs", "experiment_id"),
        ("tags", "run_uuid", "key"),
    )
    return all(has_columns(database, *columns) for columns in (*_PLACES, *others))


def _as_mlflow_finds(folder: Path) -> Path:
    """An experiment's folder, by way of a link in the cache if MLflow would decode its path.

    A `file:` address would do for writing. But loading a model decodes the path once more.
    """
    if unquote(str(folder)) == str(folder):
        return folder
    link = cache_folder() / f"mlruns-{fingerprint(str(folder.parent))}"
    folder.parent.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(folder.parent, target_is_directory=True)
    return link / folder.name


def _is_left_behind(folder: Path, database: Path) -> bool:
    """Whether it is gone, or is in the working directory that this one is a copy of."""
    original = folder.resolve().parent.parent / database.name
    return folder.is_absolute() and (not folder.exists() or (original.exists() and not original.samefile(database)))


def _holds_our_files(database: sqlite3.Connection, experiment: int, folder: Path) -> bool:
    runs = database.execute(
        f"SELECT run_uuid FROM runs WHERE experiment_id = ? AND run_uuid IN ({_OUR_RUNS})", (experiment,)
    ).fetchall()
    return any(any(Path(folder, run, "artifacts").glob("*")) for (run,) in runs)


def _repoint(database: sqlite3.Connection, experiment: int, old: str, new: str) -> None:
    """The experiment's own place only says where later runs go."""
    database.execute("UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", (new, experiment))
    for table, column, run in _PLACES:
        database.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
            f"WHERE instr({column}, :old || '/') = 1 AND {run} IN ({_OUR_RUNS})",
            {"old": old, "new": new},
        )
