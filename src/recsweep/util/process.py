"""Process-wide state that recsweep changes during a job and restores afterwards."""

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
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # do not wait for an unreachable server: it is updated later
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
}
_WITH_RETRIES = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "4", "MLFLOW_HTTP_REQUEST_TIMEOUT": "120"}
_JOB_LOCK = threading.RLock()

_defaulted: set[str] = set()  # the variables that recsweep set, because the user had not


@contextmanager
def process_settings() -> Iterator[None]:
    """Set the process up for one job. Environment variables that the user has set take precedence.

    Jobs from several threads run one at a time, because each uses every core, and because Hydra, Matplotlib and BLAS
    keep global settings.
    """
    with _JOB_LOCK, ExitStack() as undo:
        for name in _ENVIRONMENT.keys() - os.environ.keys():
            os.environ[name] = _ENVIRONMENT[name]
            undo.callback(os.environ.pop, name, None)
            _defaulted.add(name)
            undo.callback(_defaulted.discard, name)
        undo.enter_context(local_imports())
        undo.enter_context(_scrubbed_logs())
        yield


@contextmanager
def request_retries() -> Iterator[None]:
    """Allow MLflow's requests retries and a longer timeout. Use it at the end of a job, when no trial is waiting."""
    with ExitStack() as undo:
        for name in _WITH_RETRIES.keys() & _defaulted:
            os.environ[name] = _WITH_RETRIES[name]
            undo.callback(os.environ.update, {name: _ENVIRONMENT[name]})
        yield


@contextmanager
def local_imports() -> Iterator[None]:
    """Make modules in the working directory importable, for plug-ins and the modules that they import."""
    folder = str(Path.cwd())
    with ExitStack() as undo:
        if folder not in sys.path:
            sys.path.append(folder)
            undo.callback(sys.path.remove, folder)
        yield


@contextmanager
def silence_loggers(*loggers: logging.Logger) -> Iterator[None]:
    """Silence libraries' loggers unless debugging is on. recsweep reports those libraries' failures itself."""
    with ExitStack() as undo:
        if not debugging():
            for logger in loggers:
                undo.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)
        yield


def debugging() -> bool:
    """Tell whether RECSWEEP_DEBUG is on."""
    return os.environ.get(DEBUG, "").lower() not in ("", "0", "false")


def show_traceback(error: BaseException) -> None:
    """Print the error's traceback, without secrets, if debugging is on."""
    if debugging():
        print(scrub("".join(traceback.format_exception(error))), file=sys.stderr, end="")


@contextmanager
def _scrubbed_logs() -> Iterator[None]:
    """Hide secrets in the libraries' log records, which may quote a URL. They are shown only when debugging."""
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
