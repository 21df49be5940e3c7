"""Logging a saved model to MLflow. A logged model is never overwritten, because registered versions point to it."""

import tempfile
from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, Run
from mlflow.exceptions import MlflowException

from recsweep.serving.saved_model import MODEL_FILES
from recsweep.tracking.packaging import save_pyfunc
from recsweep.tracking.records import RunRecord, as_entries
from recsweep.tracking.store import all_pages
from recsweep.tracking.study_runs import StudyRuns
from recsweep.util.hashing import file_digest, fingerprint

_CONTENT = "recsweep.content"


def log_model(runs: StudyRuns, out: Path, record: RunRecord, latest: bool) -> str:
    """Log the model in the output folder `out`, unless the run has it already, and return its URI.

    `runs:/ID/model` resolves to the run's newest model called `model`, so only the `latest` best model gets that name.
    """
    client = runs.client
    run = runs.parent
    content = fingerprint([file_digest(out / file) for file in MODEL_FILES])
    name = "model" if latest else record.name
    logged = _models_of(client, run)
    for model in logged:
        if model.status == "PENDING":  # a crash interrupted its upload
            client.delete_logged_model(model.model_id)
    ready = [model for model in logged if model.status == "READY"]
    candidates = [model for model in ready if model.name == name][:1] if latest else ready
    for model in candidates:
        if model.tags[_CONTENT] == content:
            return str(model.model_uri)

    with tempfile.TemporaryDirectory() as folder:
        tags = as_entries({**record.tags, _CONTENT: content})
        model = client.create_logged_model(
            run.info.experiment_id, name, run.info.run_id, tags, as_entries(record.params)
        )
        try:
            client.log_outputs(run.info.run_id, [LoggedModelOutput(model.model_id, step=len(logged))])
            client.log_model_artifacts(model.model_id, str(save_pyfunc(out, Path(folder), model)))
            runs.score_model(model.model_id, record)
            client.finalize_logged_model(model.model_id, "READY")
        except Exception:
            with suppress(MlflowException):  # if this fails, the next run deletes the model
                client.delete_logged_model(model.model_id)
            raise
    return str(model.model_uri)


def _models_of(client: MlflowClient, run: Run) -> list[LoggedModel]:
    """Return the models that recsweep logged to this run, newest first."""
    models = all_pages(client.search_logged_models, [run.info.experiment_id], f"source_run_id = '{run.info.run_id}'")
    return [model for model in models if _CONTENT in model.tags]
