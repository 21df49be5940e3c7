"""`recsweep list`: the sweeps in an Optuna storage."""

from datetime import datetime
from pathlib import Path

from optuna.storages import BaseStorage

from recsweep.migrations.folders import study_details_of_0_1
from recsweep.rendering.blocks import Table
from recsweep.search.storage import is_absent, open_storage
from recsweep.search.study import ABOUT, StoredStudy, find_study
from recsweep.util.files import relative_path

_HEADER = ["date", "model", "data", "trials", "best validation score", "folder", "study"]


def past_sweeps(address: str | None) -> Table | None:
    """Tabulate the stored sweeps, oldest first, or return None if there are none."""
    if is_absent(address):
        return None
    with open_storage(address) as storage:
        by_name = {study.study_name: find_study(storage, study.study_name) for study in storage.get_all_studies()}
        studies = {name: stored for name, stored in by_name.items() if stored and stored.trials}
        about_0_1 = study_details_of_0_1() if any(ABOUT not in stored.notes for stored in studies.values()) else {}
        rows = [
            _row(storage, name, stored, stored.notes.get(ABOUT) or about_0_1.get(name, {}))
            for name, stored in studies.items()
        ]
    rows.sort(key=lambda row: row[0])
    return Table(_HEADER, [[f"{date:%Y-%m-%d %H:%M}", *cells] for date, cells in rows]) if rows else None


def _row(storage: BaseStorage, name: str, stored: StoredStudy, about: dict[str, str]) -> tuple[datetime, list[str]]:
    """Return the time of a study's last trial, and its other cells. A folder is shown only if it still exists."""
    study_id = storage.get_study_id_from_name(name)
    last = storage.get_trial(storage.get_trial_id_from_study_id_trial_number(study_id, stored.trials - 1))
    identity = stored.identity
    try:
        best = f"{identity['search.metric']} {storage.get_best_trial(study_id).value:.4f}"
    except ValueError:  # no trial is complete
        best = ""
    folder = relative_path(Path(about["out"]).absolute()) if about.get("out") and Path(about["out"]).is_dir() else ""
    cells = [identity["model.name"], about.get("data") or identity["data.hash"], str(stored.trials), best, folder, name]
    assert last.datetime_complete
    return last.datetime_complete, cells
