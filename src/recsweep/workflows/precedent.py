"""How a finished run read its data, which `fit` and `evaluate` follow."""

import json
from contextlib import suppress
from pathlib import Path

from recsweep.data.reader import Precedent
from recsweep.serving.saved import SavedModel, holds_a_model
from recsweep.workflows.outputs import SUMMARY


def precedent_of(run: Path) -> Precedent:
    """From the run's `summary.json`. Up to 0.2.0 that did not tell, and the saved model knows only the kind."""
    with suppress(OSError, ValueError, KeyError):
        data = json.loads((run / SUMMARY).read_bytes())["data"]
        return Precedent(data["kind"], data["columns"])
    return Precedent(SavedModel.load(run).data.kind if holds_a_model(run) else None, {})
