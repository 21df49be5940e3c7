"""Bringing MLflow up to date from the study. It can be repeated at any time, and its failure costs nothing."""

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

_FIRST_TRIAL_SECONDS = 10  # MLflow's import waits for it, as workers need the GIL to load or compile their kernels
_RETRY_SECONDS = 60
_STALL_SECONDS = 5  # a call that took this long to fail is not tried again at once


@contextmanager
def tracked(
    settings: Tracking,
    uid: str,
    parent: RunRecord,
    trials: Sequence[Trial] = (),
    describe: Callable[[Trial], RunRecord] = lambda _: RunRecord(),
) -> Iterator["Tracker"]:
    """However the block ends, MLflow is left with no run that claims to be going on. `trials` may grow meanwhile."""
    require_usable(settings)
    with ExitStack() as ending, ThreadPoolExecutor(1) as thread:

        def connect() -> "StudyRuns":
            """MLflow is imported only here, beside the first trials. That sets the levels of its logs."""
            from recsweep.tracking.study_runs import StudyRuns

            ending.enter_context(silence_loggers(*map(logging.getLogger, ("mlflow", "alembic"))))
            return StudyRuns(settings, uid, parent)

        tracker = Tracker(connect, uid, trials, describe, thread)
        try:
            yield tracker
            tracker.finish()
        except BaseException as error:
            tracker.abandon("KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
            raise


class Tracker:
    """During a search the trials are copied in a thread of their own, so that no trial waits for MLflow."""

    def __init__(
        self,
        connect: Callable[[], "StudyRuns"],
        uid: str,
        trials: Sequence[Trial],
        describe: Callable[[Trial], RunRecord],
        thread: ThreadPoolExecutor,
    ) -> None:
        self._connect = connect
        self._uid = uid
        self._trials = trials
        self._describe = describe
        self._thread = thread
        self._copying: Future[None] | None = None
        self._abandoned = threading.Event()
        self._runs: StudyRuns | None = None
        self._fault = ""
        self._stalled = False
        self._answers = True
        self._retry_at = time.monotonic() + _FIRST_TRIAL_SECONDS
        self._trials_before = len(trials)
        self._results = RunRecord()
        self._files: Sequence[Path] = ()
        self._winner: int | None = None
        self._not_uploaded: dict[str, str] = {}

    @property
    def page(self) -> str | None:
        """Where the UI shows these runs. None while MLflow is behind."""
        return view_page(self._runs.experiment, self._uid) if self._runs else None

    def sync(self) -> None:
        """Start copying what is new, and return at once. After a failure MLflow is left alone for a while."""
        if self._copying and not self._copying.done():
            return
        now = time.monotonic()
        if runs := self._runs:
            is_due = runs.synced < len(self._trials)
        else:
            is_due = now >= self._retry_at or (not self._fault and len(self._trials) > self._trials_before)
        if is_due:
            self._copying = self._thread.submit(self._copy, self._abandoned.is_set)

    def log_model(self, out: Path, entry: RunRecord, latest: bool) -> str | None:
        """The logged model's address, if MLflow took it."""
        runs = self._insist()
        if not runs:
            self._not_uploaded["the model"] = self._fault
            return None
        with step("Logging the model"), self._upload("the model"):
            from recsweep.tracking.models import log_model

            return log_model(runs, out, entry, latest)
        return None  # `_upload` noted the failure

    def set_results(self, entry: RunRecord, files: Sequence[Path], winner: int | None = None) -> None:
        self._results, self._files, self._winner = entry, files, winner

    def finish(self) -> None:
        """The scores go first, so that no upload can cost them."""
        if self._insist(self._write_results):
            self._upload_files()
            self._insist(lambda runs: runs.end_parent("FINISHED"))
        if not self._runs:
            note(
                f"MLflow is behind: {self._fault}. The results are safe. Once that is put right, or with another "
                "tracking.uri, the same command brings MLflow up to date and trains nothing twice."
            )
        elif self._not_uploaded:
            note(_upload_note(self._not_uploaded))

    def abandon(self, status: str) -> None:
        """The status goes first, as little time may be left."""
        if not (self._copying or self._runs or self._fault) and len(self._trials) == self._trials_before:
            return  # nothing was written, and nothing is new
        self._abandoned.set()
        self._wait()
        if not self._runs and not self._is_stalled():
            self._copy(until=lambda: True)
        if runs := self._runs:
            with self._call():
                runs.end_parent(status)
            self._copy()

    def _write_results(self, runs: "StudyRuns") -> None:
        runs.write_parent(self._results)
        if self._winner is not None:
            runs.mark_winner(self._winner)

    def _upload_files(self) -> None:
        assert self._runs
        for path in self._files:
            if self._not_uploaded and self._is_stalled():
                self._not_uploaded[path.name] = "its server stalled"
            else:
                with self._upload(path.name):
                    self._runs.client.log_artifact(self._runs.parent.info.run_id, str(path))

    def _insist(self, write: Callable[["StudyRuns"], None] = lambda _: None) -> "StudyRuns | None":
        """Copy every trial and then `write`, with a second try after a quick failure. None if MLflow is behind.

        A server that answers, if only that it is busy, gets retries in that second try.
        """
        with step("Copying to MLflow"):
            self._wait()
            for is_second in (False, True):
                with request_retries() if is_second and self._answers else nullcontext():
                    if self._runs or not self._is_stalled():
                        self._copy()
                    if runs := self._runs:
                        with self._call():
                            write(runs)
                            return runs
        return None

    def _wait(self) -> None:
        if self._copying:
            self._copying.result()

    def _is_stalled(self) -> bool:
        return self._stalled and time.monotonic() < self._retry_at

    def _copy(self, until: Callable[[], bool] = lambda: False) -> None:
        if not self._runs:
            with self._call():
                self._runs = self._connect()
        while (runs := self._runs) and runs.synced < len(self._trials) and not until():
            with self._call():
                runs.put_next(self._trials, self._describe)

    @contextmanager
    def _call(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            with uninterrupted():
                yield
        except Exception as error:
            self._runs = None  # what was written is unknown, so look again
            if not self._fault:
                note(f"MLflow is not taking runs: {_reason(error)}. The work goes on, and no trial is lost.")
            self._fault = self._failed(error, started)

    @contextmanager
    def _upload(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            with uninterrupted(), request_retries():
                yield
        except Exception as error:
            self._not_uploaded[name] = self._failed(error, started)

    def _failed(self, error: Exception, started: float) -> str:
        show_traceback(error)
        self._stalled = time.monotonic() - started > _STALL_SECONDS
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        self._answers = not _network_fault(error)
        return _reason(error)


def _reason(error: BaseException) -> str:
    if fault := _network_fault(error):
        return f"its server does not answer ({first_line(fault)})"
    return first_line(error).rstrip(".")


def _network_fault(error: BaseException) -> BaseException | None:
    """It comes wrapped in three libraries' messages, and is cut off at the end of them."""
    root = error
    while cause := root.__cause__ or root.__context__:
        root = cause
    return root if isinstance(root, TimeoutError | ConnectionError | socket.gaierror) else None


def _upload_note(faults: dict[str, str]) -> str:
    fault = next(iter(faults.values()))
    remedy = "Once that is put right, the same command uploads them"
    if "mlflow-artifacts" in fault and "must be a valid http" in fault:
        fault = "the experiment was made through a server, and takes files only through one"
        remedy = "Give that server as tracking.uri, or choose another tracking.experiment"
    return f"MLflow has the scores, but not {', '.join(faults)}: {fault}. The output folder has everything. {remedy}."
