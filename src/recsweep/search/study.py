"""The stored record of a sweep: an Optuna study that holds only finished trials, in order.

A note is a JSON value that is stored with the study, as one of Optuna's user attributes.
"""

import uuid
from typing import Any, NamedTuple

import optuna
from optuna.storages import BaseStorage
from pydantic import TypeAdapter

from recsweep.config.plan import Plan
from recsweep.errors import UserError
from recsweep.search.identity import Identity, describe_differences
from recsweep.search.trials import Trial
from recsweep.util.interrupts import uninterrupted

FORMAT = 1
ABOUT = "about"  # the key of the note that holds the data's name and the output folder
_KEY = "recsweep"
_TRIAL = TypeAdapter(Trial)


class StoredStudy(NamedTuple):
    """A summary of a study in the storage.

    Attributes:
        uid: A random id, which tells it from other studies that have had the same name.
        identity: The settings that decide its trials' results.
        trials: The number of stored trials.
        notes: Its notes, by key.
    """

    uid: str
    identity: Identity
    trials: int
    notes: dict[str, Any]


def find_study(storage: BaseStorage, name: str) -> StoredStudy | None:
    """Look up a study by name. Return None if it does not exist, or if recsweep did not create it."""
    try:
        number = storage.get_study_id_from_name(name)
    except KeyError:
        return None
    notes = storage.get_study_user_attrs(number)
    header = notes.get(_KEY)
    return StoredStudy(header["uid"], header["identity"], storage.get_n_trials(number), notes) if header else None


def stored_trials(storage: BaseStorage, name: str) -> list[Trial]:
    """Read the trials of the named study."""
    frozen = storage.get_all_trials(storage.get_study_id_from_name(name), deepcopy=False)
    return [_TRIAL.validate_python(trial.user_attrs[_KEY]) for trial in frozen if _KEY in trial.user_attrs]


def stored_identities(storage: BaseStorage) -> list[Identity]:
    """Return the identity of every recsweep study in the storage."""
    return [study.user_attrs[_KEY]["identity"] for study in storage.get_all_studies() if _KEY in study.user_attrs]


class Study:
    """An open study, which is created or resumed by name. A stored study with a different identity is refused.

    Attributes:
        uid: A random id, which tells it from other studies that have had the same name.
        trials: The finished trials, in order.
    """

    def __init__(self, storage: BaseStorage, name: str, identity: Identity, plan: Plan) -> None:
        self.name = name
        self._plan = plan
        direction = plan.metric.direction
        self._study = optuna.create_study(storage=storage, study_name=name, direction=direction, load_if_exists=True)
        stored = self._study.get_trials(deepcopy=False)
        self._notes = self._study.user_attrs
        if _KEY not in self._notes and not stored:
            self.set_note(_KEY, {"format": FORMAT, "uid": uuid.uuid4().hex, "identity": identity})
        header = self._notes.get(_KEY)
        if header is None or not all(_KEY in trial.user_attrs for trial in stored):
            raise UserError(f"Study {name} has trials that recsweep did not run. Choose another name with study=.")
        if header["format"] > FORMAT:
            raise UserError(f"Study {name} was made by a newer recsweep. Upgrade, or choose another name with study=.")
        if changed := describe_differences(header["identity"], identity):
            raise UserError(
                f"Study {name} has different settings: {changed}. Undo that, or choose another name with study=."
            )
        self.uid: str = header["uid"]
        self.trials = [_TRIAL.validate_python(trial.user_attrs[_KEY]) for trial in stored]

    @property
    def seconds(self) -> float:
        """The time spent searching, over all runs."""
        return max(self.get_note("seconds") or 0.0, self.trials[-1].elapsed if self.trials else 0.0)

    def add(self, trial: Trial) -> None:
        """Store a trial, in one transaction."""
        frozen = trial.frozen(self._plan.space, self._plan.metric)
        frozen.user_attrs = {_KEY: _TRIAL.dump_python(trial, mode="json")}
        with uninterrupted():
            self._study.add_trial(frozen)
            self.trials.append(trial)

    def redefine(self, identity: Identity) -> None:
        """Replace the stored identity. Only for a migration that has verified that the trials match the new one."""
        self.set_note(_KEY, self._notes[_KEY] | {"identity": identity})

    def set_note(self, key: str, value: Any) -> None:
        """Store a note, unless it already has this value."""
        if self._notes.get(key) != value:
            self._study.set_user_attr(key, value)
        self._notes[key] = value

    def get_note(self, key: str) -> Any:
        """Return a note, or None if there is none with this key."""
        return self._notes.get(key)
