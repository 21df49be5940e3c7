"""How a finished run read its data, which `fit` and `evaluate` follow."""

import json
from contextlib import suppress
from pathlib import Path

from recsweep.ingest.reader import ExpectedSchema
from recsweep.outputs.files import SUMMARY
from recsweep.serving.saved_model import SavedModel, has_saved_model


def precedent_of(run: Path) -> ExpectedSchema:
    """From the run's `summary.json`. Up to 0.2.0 that did not tell, and the saved model knows only the kind."""
    with suppress(OSError, ValueError, KeyError):
        data = json.loads((run / SUMMARY).read_bytes())["data"]
        return ExpectedSchema(data["kind"], data["columns"])
    return ExpectedSchema(SavedModel.load(run).data.kind if has_saved_model(run) else None, {})
