"""The entry point of the `recsweep` command. It runs a subcommand, and turns errors and signals into exit statuses.

`help.COMMANDS` maps each subcommand to its function. To follow a sweep, go on to `tuning.sweep`.
"""

import gc
import io
import logging
import os
import shlex
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import NoReturn

from recsweep.cli.help import COMMANDS, command_help, overview
from recsweep.errors import UserError, first_line, suggest
from recsweep.redaction import public_address
from recsweep.util.process import DEBUG, debugging, process_settings, show_traceback
from recsweep.util.version import __version__

_GRACE_SECONDS = 6
_OBJECTS_BEFORE_FIRST_COLLECTION = 1_000_000
_OBJECTS_PER_COLLECTION = 50_000
_BROKEN_PIPE = 141  # what a shell reports after SIGPIPE


def run(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run `recsweep` as a program: set up the process, call `main`, and exit with its status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    _set_up_output()
    _collect_rarely()
    command = COMMANDS.get(arguments[0]) if arguments else None
    signals = _SignalHandler(resumable=command is not None and command.resumable)
    try:
        status = main(arguments)
    except KeyboardInterrupt:
        signals.exit_now()
    if status and signals.signal:  # a library caught the interrupt and raised a different error
        signals.exit_now()
    gc.freeze()  # otherwise the garbage collection at exit visits every library's objects
    sys.exit(status)


def main(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status. An error is printed as a message, without a traceback."""
    try:
        with process_settings():
            _dispatch(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except Exception as error:
        show_traceback(error)
        if isinstance(error, UserError) and error.evidence:
            print(f"{error.evidence}\n", file=sys.stderr)
        print(f"error: {_error_message(error)}", file=sys.stderr)
        return 1
    return 0


def _collect_rarely() -> None:
    """Make garbage collection rare. By default it takes a fifth of the import and compile time, and frees little."""
    gc.set_threshold(_OBJECTS_BEFORE_FIRST_COLLECTION)
    gc.callbacks.append(lambda *_: gc.set_threshold(_OBJECTS_PER_COLLECTION))  # from the first collection on


def _set_up_output() -> None:
    """Make any character printable, and hide warnings and log messages unless debugging is on."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every encoding has θ
    if debugging():
        logging.basicConfig(level=logging.INFO)
        logging.captureWarnings(True)
    else:
        warnings.simplefilter("ignore")
        logging.disable(logging.CRITICAL)  # hide the libraries' log messages


def _error_message(error: Exception) -> str:
    """Describe an error for the user, with what to do next."""
    if isinstance(error, UserError):
        return error.message
    if isinstance(error, MemoryError):
        return "Memory ran out. Run the command again with fewer workers= or less data."
    if isinstance(error, OSError):
        remedy = "Check the path, its permissions and the disk space, and run the command again; nothing is lost"
        return f"{first_line(error)}. {remedy}."
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}: {first_line(error).rstrip('.')}. "
        f"Set {DEBUG}=1 to see the traceback."
    )


def _dispatch(arguments: Sequence[str]) -> None:
    """Print the help or the version, or import the subcommand's module and call its function.

    The function receives the remaining arguments, and the whole command line without passwords, to record with results.
    """
    name, *rest = arguments or ["--help"]
    if name in ("-h", "--help", "help"):
        print(overview())
    elif name == "--version":
        print(__version__)
    elif name not in COMMANDS:
        raise UserError(f"{public_address(name)} is not a command. {suggest(name, COMMANDS)}")
    elif "-h" in rest or "--help" in rest:
        print(command_help(name))
    else:
        from recsweep.config.overrides import public_argument

        command = shlex.join(["recsweep", *map(public_argument, arguments)])
        module = import_module(f"recsweep.cli.{COMMANDS[name].module}")
        getattr(module, COMMANDS[name].function or name)(rest, command)


class _SignalHandler:
    """A handler that turns Ctrl-C and SIGTERM into KeyboardInterrupt, so that the program can clean up.

    If cleaning up takes too long, or a second signal arrives, the process exits at once.

    Attributes:
        signal: The number of the signal that arrived, or 0.
    """

    def __init__(self, resumable: bool) -> None:
        self.signal = 0
        self._resumable = resumable
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if self.signal:
            self.exit_now()
        self.signal = number
        deadline = threading.Timer(_GRACE_SECONDS, self.exit_now)
        deadline.daemon = True
        deadline.start()
        raise KeyboardInterrupt

    def exit_now(self) -> NoReturn:
        """End the process without waiting for threads that are inside a compiled kernel."""
        advice = " Finished trials are saved: run the same command again to resume." if self._resumable else ""
        os.write(2, f"\nStopped.{advice}\n".encode())
        os._exit(128 + (self.signal or signal.SIGINT))
