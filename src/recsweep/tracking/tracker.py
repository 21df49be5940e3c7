"""Copying a study to MLflow. The copy can be repeated at any time, and a failure in MLflow loses no work."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from recsweep.config.schema import Tracking
from recsweep.errors import first_line
from recsweep.search.trials import Trial
from recsweep.tracking.records import RunRecord
from recsweep.tracking.schema import require_usable
from recsweep.tracking.views import view_page
from recsweep.util.interrupts import uninterrupted
from recsweep.util.process import request_retries, show_traceback, silence_loggers
from recsweep.util.progress import note, step

if TYPE_CHECKING:
    from recsweep.tracking.study_runs import StudyRuns

_FIRST_TRIAL_SECONDS = 10  # MLflow's import waits this long for a trial, as workers need the GIL to load their kernels
_RETRY_SECONDS = 60
_STALL_SECONDS = 5  # a call that took this long to fail is not tried again at once


@contextmanager
def tracked(
    settings: Tracking,
    uid: str,
    parent: RunRecord,
    trials: Sequence[Trial] = (),
    record_of: Callable[[Trial], RunRecord] = lambda _: RunRecord(),
) -> Iterator["Tracker"]:
    """Yield a tracker for the study `uid`, and end its parent run however the block exits.

    `trials` is the study's list of trials, which may grow during the block. `record_of` describes a trial as a run.
    """
    require_usable(settings)
    with ExitStack() as exit_stack, ThreadPoolExecutor(1) as thread:

        def connect() -> "StudyRuns":
            """Import MLflow while the first trials run, and connect. The import resets MLflow's log levels."""
            from recsweep.tracking.study_runs import StudyRuns

            exit_stack.enter_context(silence_loggers(*map(logging.getLogger, ("mlflow", "alembic"))))
            return StudyRuns(settings, uid, parent)

        tracker = Tracker(connect, uid, trials, record_of, thread)
        try:
            yield tracker
            tracker.finish()
        except BaseException as error:
            tracker.abandon("KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
            raise


class Tracker:
    """Keeps MLflow up to date with a study, and reports MLflow's failures instead of raising them.

    During a search the trials are copied in a background thread, so that no trial waits for MLflow.
    """

    def __init__(
        self,
        connect: Callable[[], "StudyRuns"],
        uid: str,
        trials: Sequence[Trial],
        record_of: Callable[[Trial], RunRecord],
        thread: ThreadPoolExecutor,
    ) -> None:
        self._connect = connect
        self._uid = uid
        self._trials = trials
        self._record_of = record_of
        self._thread = thread
        self._copying: Future[None] | None = None
        self._abandoned = threading.Event()
        self._runs: StudyRuns | None = None
        self._failure = ""
        self._stalled = False
        self._is_reachable = True
        self._retry_at = time.monotonic() + _FIRST_TRIAL_SECONDS
        self._trials_before = len(trials)
        self._results = RunRecord()
        self._files: Sequence[Path] = ()
        self._best_trial: int | None = None
        self._not_uploaded: dict[str, str] = {}

    @property
    def page(self) -> str | None:
        """The page of MLflow's UI that shows these runs, or None while there is no working connection."""
        return view_page(self._runs.experiment, self._uid) if self._runs else None

    def sync(self) -> None:
        """Start copying the new trials, and return at once. After a failure, wait a while before trying again."""
        if self._copying and not self._copying.done():
            return
        now = time.monotonic()
        if runs := self._runs:
            is_due = runs.synced < len(self._trials)
        else:
            is_due = now >= self._retry_at or (not self._failure and len(self._trials) > self._trials_before)
        if is_due:
            self._copying = self._thread.submit(self._copy, self._abandoned.is_set)

    def log_model(self, out: Path, record: RunRecord, latest: bool) -> str | None:
        """Log the model in the output folder `out`, and return its URI, or None if logging failed."""
        runs = self._flush()
        if not runs:
            self._not_uploaded["the model"] = self._failure
            return None
        with step("Logging the model"), self._catch_upload_failure("the model"):
            from recsweep.tracking.models import log_model

            return log_model(runs, out, record, latest)
        return None  # the upload failed, and `finish` will say so

    def set_results(self, record: RunRecord, files: Sequence[Path], best_trial: int | None = None) -> None:
        """Set the results and the files that `finish` will log to the parent run."""
        self._results, self._files, self._best_trial = record, files, best_trial

    def finish(self) -> None:
        """Log the remaining trials, the results and the files, and end the parent run.

        The scores are logged before the files, so that a failed upload cannot lose them.
        """
        if self._flush(self._write_results):
            self._upload_files()
            self._flush(lambda runs: runs.end_parent("FINISHED"))
        if not self._runs:
            note(
                f"MLflow is behind: {self._failure}. The results are safe. Once that is fixed, or with another "
                "tracking.uri, the same command brings MLflow up to date and trains nothing twice."
            )
        elif self._not_uploaded:
            note(_upload_note(self._not_uploaded))

    def abandon(self, status: str) -> None:
        """End the parent run after an error or an interrupt, and then copy the remaining trials.

        The status is written first, because the process may be killed soon.
        """
        if not (self._copying or self._runs or self._failure) and len(self._trials) == self._trials_before:
            return  # nothing was written, and nothing is new
        self._abandoned.set()
        self._wait()
        if not self._runs and not self._is_stalled():
            self._copy(until=lambda: True)
        if runs := self._runs:
            with self._catch_failure():
                runs.end_parent(status)
            self._copy()

    def _write_results(self, runs: "StudyRuns") -> None:
        runs.write_parent(self._results)
        if self._best_trial is not None:
            runs.mark_best_trial(self._best_trial)

    def _upload_files(self) -> None:
        assert self._runs
        for path in self._files:
            if self._not_uploaded and self._is_stalled():
                self._not_uploaded[path.name] = "its server stalled"
            else:
                with self._catch_upload_failure(path.name):
                    self._runs.client.log_artifact(self._runs.parent.info.run_id, str(path))

    def _flush(self, write: Callable[["StudyRuns"], None] = lambda _: None) -> "StudyRuns | None":
        """Copy every trial and then call `write`. Return the connection, or None if that failed.

        After a quick failure there is a second attempt. If the server answered at all, even to say that it is busy, the
        requests of the second attempt are retried.
        """
        with step("Copying to MLflow"):
            self._wait()
            for is_second in (False, True):
                with request_retries() if is_second and self._is_reachable else nullcontext():
                    if self._runs or not self._is_stalled():
                        self._copy()
                    if runs := self._runs:
                        with self._catch_failure():
                            write(runs)
                            return runs
        return None

    def _wait(self) -> None:
        if self._copying:
            self._copying.result()

    def _is_stalled(self) -> bool:
        """Tell whether the last failure was slow, and it is too early to try again."""
        return self._stalled and time.monotonic() < self._retry_at

    def _copy(self, until: Callable[[], bool] = lambda: False) -> None:
        """Connect if necessary, and copy trials until all are in MLflow, a call fails, or `until` returns True."""
        if not self._runs:
            with self._catch_failure():
                self._runs = self._connect()
        while (runs := self._runs) and runs.synced < len(self._trials) and not until():
            with self._catch_failure():
                runs.log_next_trial(self._trials, self._record_of)

    @contextmanager
    def _catch_failure(self) -> Iterator[None]:
        """Run a call to MLflow. If it fails, drop the connection, and tell the user the first time."""
        started = time.monotonic()
        try:
            with uninterrupted():
                yield
        except Exception as error:
            self._runs = None  # it is unknown what was written, so reconnect and look
            if not self._failure:
                note(f"MLflow is not taking runs: {_reason(error)}. The work goes on, and no trial is lost.")
            self._failure = self._record_failure(error, started)

    @contextmanager
    def _catch_upload_failure(self, name: str) -> Iterator[None]:
        """Run an upload, with retries. If it fails, keep the reason for `finish` to report."""
        started = time.monotonic()
        try:
            with uninterrupted(), request_retries():
                yield
        except Exception as error:
            self._not_uploaded[name] = self._record_failure(error, started)

    def _record_failure(self, error: Exception, started: float) -> str:
        """Decide from a failure when and how to try again, and return its reason."""
        show_traceback(error)
        self._stalled = time.monotonic() - started > _STALL_SECONDS
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        self._is_reachable = not _network_error(error)
        return _reason(error)


def _reason(error: BaseException) -> str:
    """Describe a failure in a few words."""
    if cause := _network_error(error):
        return f"its server does not answer ({first_line(cause)})"
    return first_line(error).rstrip(".")


def _network_error(error: BaseException) -> BaseException | None:
    """Return the network error at the root of an exception chain, if there is one.

    Three libraries wrap that error in their own messages, so it would be cut off at the end of the outermost one.
    """
    root = error
    while cause := root.__cause__ or root.__context__:
        root = cause
    return root if isinstance(root, TimeoutError | ConnectionError | socket.gaierror) else None


def _upload_note(reasons: dict[str, str]) -> str:
    """Tell the user which uploads failed, and what to do about it."""
    reason = next(iter(reasons.values()))
    remedy = "Once that is fixed, the same command uploads them"
    if "mlflow-artifacts" in reason and "must be a valid http" in reason:
        reason = "the experiment was made through a server, and takes files only through one"
        remedy = "Give that server as tracking.uri, or choose another tracking.experiment"
    return f"MLflow has the scores, but not {', '.join(reasons)}: {reason}. The output folder has everything. {remedy}."
