"""The parts of a tiny sweep that take most of its time, for the tests that are about something else."""

import copy
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock

from recsweep.config import groups
from recsweep.config.groups import compose_groups
from recsweep.report import plots
from recsweep.workflows import fit
from recsweep.workflows.steps import job, session

SETTINGS = ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "RECSWEEP_STORAGE", "RECSWEEP_SCHEDULER")
_composed = {}


def skip_plots(patch):
    """Those of a sweep's own report."""
    for name in ("history", "importance", "slices", "curves"):
        patch(plots, name, lambda *_: None)


def skip_mlflow(patch):
    @contextmanager
    def untracked(*_):
        yield Mock(page=None, **{"log_model.return_value": None})

    for module in (session, job, fit):
        patch(module, "tracked", untracked)


def compose_once(patch):
    """Hydra takes a tenth of a second. Its answer depends on the choices and the user's YAML files."""

    def remembered(chosen, without=()):
        theirs = sorted([*Path("conf").rglob("*.yaml"), *Path("sweeps").rglob("*.yaml")])
        key = (*sorted(chosen.items()), without, *((path, path.read_bytes()) for path in theirs))
        if key not in _composed:
            _composed[key] = compose_groups(chosen, without)
        return copy.deepcopy(_composed[key])

    patch(groups, "compose_groups", remembered)
