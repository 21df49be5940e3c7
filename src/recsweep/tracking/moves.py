"""Repairing the absolute artifact paths that MLflow stores, which break when a working directory is moved or copied."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from recsweep.ingest.download import cache_folder
from recsweep.tracking.database import has_columns, transaction
from recsweep.tracking.records import STUDY
from recsweep.util.hashing import fingerprint

_OUR_RUNS = f"SELECT run_uuid FROM tags WHERE key = '{STUDY}'"
_PATH_COLUMNS = (  # table, column, and the column that names the run
    ("runs", "artifact_uri", "run_uuid"),
    ("logged_models", "artifact_location", "source_run_id"),
    ("model_versions", "source", "run_id"),
    ("model_versions", "storage_location", "run_id"),
)


def follow_move(path: Path) -> None:
    """Point recsweep's runs to the `mlruns` folder beside this database, if their files have moved there."""
    with transaction(path) as database:
        if not _has_known_columns(database):
            return
        for experiment, old in database.execute("SELECT experiment_id, artifact_location FROM experiments").fetchall():
            new = path.parent / "mlruns" / str(experiment)
            if old and _is_left_behind(Path(unquote(old)), path) and _holds_our_files(database, experiment, new):
                _repoint(database, experiment, old, str(_safe_for_mlflow(new)))


def keep_artifacts_here(path: Path, experiment: str) -> None:
    """Keep a new experiment's artifacts in the working directory, even if its path has percent escapes.

    MLflow decodes the path, so in a directory called `a%20b` it would write to `a b`.
    """
    folder = Path.cwd() / "mlruns" / experiment
    if (location := _safe_for_mlflow(folder)) != folder:
        with transaction(path) as database:
            if _has_known_columns(database):
                database.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ? AND artifact_location = ?",
                    (str(location), experiment, str(folder)),
                )


def _has_known_columns(database: sqlite3.Connection) -> bool:
    """Tell whether the schema has every column that this module uses. A database without them is left alone."""
    others = (
        ("experiments", "artifact_location", "experiment_id"),
        ("runs", "experiment_id"),
        ("tags", "run_uuid", "key"),
    )
    return all(has_columns(database, *columns) for columns in (*_PATH_COLUMNS, *others))


def _safe_for_mlflow(folder: Path) -> Path:
    """Return a path to an experiment's folder that URL decoding leaves unchanged, using a symlink if necessary.

    A `file:` URI would be enough for writing, but loading a model decodes the path a second time.
    """
    if unquote(str(folder)) == str(folder):
        return folder
    link = cache_folder() / f"mlruns-{fingerprint(str(folder.parent))}"
    folder.parent.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(folder.parent, target_is_directory=True)
    return link / folder.name


def _is_left_behind(folder: Path, database: Path) -> bool:
    """Tell whether the folder is gone, or belongs to the working directory that this one was copied from."""
    original = folder.resolve().parent.parent / database.name
    return folder.is_absolute() and (not folder.exists() or (original.exists() and not original.samefile(database)))


def _holds_our_files(database: sqlite3.Connection, experiment: int, folder: Path) -> bool:
    """Tell whether the folder has artifacts of one of recsweep's runs in this experiment."""
    runs = database.execute(
        f"SELECT run_uuid FROM runs WHERE experiment_id = ? AND run_uuid IN ({_OUR_RUNS})", (experiment,)
    ).fetchall()
    return any(any(Path(folder, run, "artifacts").glob("*")) for (run,) in runs)


def _repoint(database: sqlite3.Connection, experiment: int, old: str, new: str) -> None:
    """Replace the path prefix `old` by `new` for the experiment, and for recsweep's runs and models.

    Updating the experiment alone would affect only later runs.
    """
    database.execute("UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", (new, experiment))
    for table, column, run in _PATH_COLUMNS:
        database.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
            f"WHERE instr({column}, :old || '/') = 1 AND {run} IN ({_OUR_RUNS})",
            {"old": old, "new": new},
        )
