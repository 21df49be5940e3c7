"""MLflow stores artifact folders as absolute paths, which break when the working directory is moved."""

import sqlite3
from pathlib import Path

from recsweep.tracking.database import transaction
from recsweep.tracking.runs import STUDY

_OUR_RUNS = f"SELECT run_uuid FROM tags WHERE key = '{STUDY}'"
_PLACES = (  # table, column, and the column that names the run
    ("runs", "artifact_uri", "run_uuid"),
    ("logged_models", "artifact_location", "source_run_id"),
    ("model_versions", "source", "run_id"),
    ("model_versions", "storage_location", "run_id"),
)


def follow_move(path: Path) -> None:
    """Repair recsweep's own runs in this database, where their folder is gone and their files lie beside it."""
    with transaction(path) as database:
        for experiment, old in database.execute("SELECT experiment_id, artifact_location FROM experiments").fetchall():
            new = path.parent / "mlruns" / str(experiment)
            if _is_gone(old) and _holds_our_files(database, experiment, new):
                _repoint(database, experiment, old, str(new))


def _is_gone(location: str | None) -> bool:
    return location is not None and Path(location).is_absolute() and not Path(location).exists()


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
