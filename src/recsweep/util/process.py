"""What recsweep changes for the whole process while it works, and puts back afterwards."""

import logging
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from recsweep.redaction import scrub

DEBUG = "RECSWEEP_DEBUG"

_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # the address may hold a password
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # a server that is away is caught up later, not waited for
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
}
_PATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "4", "MLFLOW_HTTP_REQUEST_TIMEOUT": "120"}
_TURN = threading.RLock()

_borrowed: set[str] = set()  # the variables that the user has not set


@contextmanager
def process_settings() -> Iterator[None]:
    """Set the process up for one job. The user's own environment variables win.

    Jobs from several threads take turns: each uses every core, and Hydra, Matplotlib and BLAS keep global settings.
    """
    with _TURN, ExitStack() as undo:
        for name in _ENVIRONMENT.keys() - os.environ.keys():
            os.environ[name] = _ENVIRONMENT[name]
            undo.callback(os.environ.pop, name, None)
            _borrowed.add(name)
            undo.callback(_borrowed.discard, name)
        undo.enter_context(local_imports())
        undo.enter_context(_scrubbed_logs())
        yield


@contextmanager
def request_retries() -> Iterator[None]:
    """Give MLflow's requests retries and time, for the end of a job, where no trial waits for them."""
    with ExitStack() as undo:
        for name in _PATIENT.keys() & _borrowed:
            os.environ[name] = _PATIENT[name]
            undo.callback(os.environ.update, {name: _ENVIRONMENT[name]})
        yield


@contextmanager
def local_imports() -> Iterator[None]:
    """Let a user's model, and what it imports, be found in the working directory."""
    folder = str(Path.cwd())
    with ExitStack() as undo:
        if folder not in sys.path:
            sys.path.append(folder)
            undo.callback(sys.path.remove, folder)
        yield


@contextmanager
def silence_loggers(*loggers: logging.Logger) -> Iterator[None]:
    """Silence libraries, whose failures recsweep reports in its own words."""
    with ExitStack() as undo:
        if not debugging():
            for logger in loggers:
                undo.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)
        yield


def debugging() -> bool:
    return os.environ.get(DEBUG, "").lower() not in ("", "0", "false")


def show_traceback(error: BaseException) -> None:
    if debugging():
        print(scrub("".join(traceback.format_exception(error))), file=sys.stderr, end="")


@contextmanager
def _scrubbed_logs() -> Iterator[None]:
    """The libraries' logs, which only debugging shows, may quote an address."""
    make_record = logging.getLogRecordFactory()

    def make_scrubbed(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = make_record(*arguments, **options)
        record.msg = scrub(record.getMessage())
        record.args = ()
        if record.exc_info:
            record.exc_text = scrub(logging.Formatter().formatException(record.exc_info))
            record.exc_info = None
        return record

    if debugging():
        logging.setLogRecordFactory(make_scrubbed)
    try:
        yield
    finally:
        logging.setLogRecordFactory(make_record)
