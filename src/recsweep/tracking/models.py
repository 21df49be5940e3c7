"""A winner as an MLflow logged model. A registered version points at its folder, so that is never written again."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, Run
from mlflow.exceptions import MlflowException

from recsweep.serving.saved_model import MODEL_FILES
from recsweep.tracking.packaging import save_pyfunc
from recsweep.tracking.records import RunRecord, as_texts
from recsweep.tracking.study_runs import StudyRuns
from recsweep.util.hashing import file_digest, fingerprint

_CONTENT = "recsweep.content"


def log_model(runs: StudyRuns, out: Path, entry: RunRecord, latest: bool) -> str:
    """The address of the model in the output folder `out`, which is logged unless the run has it already.

    `runs:/ID/model` is the run's newest model called `model`. Only the `latest` winner takes that name.
    """
    client = runs.client
    run = runs.parent
    content = model_content(out)
    name = "model" if latest else entry.name
    logged = list(_models_of(client, run))
    for model in logged:
        if model.status == "PENDING":  # a crash cut it short
            client.delete_logged_model(model.model_id)
    ready = [model for model in logged if model.status == "READY"]
    candidates = [model for model in ready if model.name == name][:1] if latest else ready
    for model in candidates:
        if model.tags[_CONTENT] == content:
            return str(model.model_uri)

    with tempfile.TemporaryDirectory() as folder:
        tags = as_texts({**entry.tags, _CONTENT: content})
        model = client.create_logged_model(run.info.experiment_id, name, run.info.run_id, tags, as_texts(entry.params))
        try:
            client.log_outputs(run.info.run_id, [LoggedModelOutput(model.model_id, step=len(logged))])
            client.log_model_artifacts(model.model_id, str(save_pyfunc(out, Path(folder), model)))
            runs.score_model(model.model_id, entry)
            client.finalize_logged_model(model.model_id, "READY")
        except Exception:
            with suppress(MlflowException):  # the next run deletes it then
                client.delete_logged_model(model.model_id)
            raise
    return str(model.model_uri)


def _models_of(client: MlflowClient, run: Run) -> Iterator[LoggedModel]:
    """Those that recsweep logged, newest first."""
    query = f"source_run_id = '{run.info.run_id}'"
    token = None
    while True:
        page = client.search_logged_models([run.info.experiment_id], query, page_token=token)
        yield from (model for model in page if _CONTENT in model.tags)
        if not (token := page.token):
            return


def model_content(out: Path) -> str:
    """What tells the model in an output folder from any other."""
    return fingerprint([file_digest(out / name) for name in MODEL_FILES])
