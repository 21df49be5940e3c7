"""The `recsweep` command: choosing a subcommand, and turning errors and signals into exit statuses."""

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
from types import FrameType
from typing import NoReturn

from recsweep.cli.help import COMMANDS, command_help, overview
from recsweep.errors import UserError, first_line, redact, suggest
from recsweep.version import __version__

_GRACE_SECONDS = 6


def run(arguments: Sequence[str] | None = None) -> NoReturn:
    arguments = sys.argv[1:] if arguments is None else arguments
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)  # libraries' chatter, which may quote an address with its password
    stopper = _Stopper(resumable=bool(arguments) and arguments[0] in COMMANDS and COMMANDS[arguments[0]].resumable)
    try:
        status = main(arguments)
    except BaseException:
        if stopper.signal:
            stopper.leave()
        sys.exit(redact(traceback.format_exc()))
    sys.exit(status)


def main(arguments: Sequence[str]) -> int:
    try:
        _dispatch(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("error: Memory ran out. Run the command again with fewer workers= or less data.", file=sys.stderr)
        return 1
    except OSError as error:
        remedy = "Check the path, its permissions and the disk space, and run the command again; nothing is lost"
        print(f"error: {first_line(error)}. {remedy}.", file=sys.stderr)
        return 1
    return 0


def _dispatch(arguments: Sequence[str]) -> None:
    name, *rest = arguments or ["--help"]
    if name in ("-h", "--help", "help"):
        print(overview())
    elif name == "--version":
        print(__version__)
    elif name not in COMMANDS:
        raise UserError(f"{name} is not a command. {suggest(name, COMMANDS)}")
    elif "-h" in rest or "--help" in rest:
        print(command_help(name))
    else:
        command = redact(shlex.join(["recsweep", *arguments]))
        getattr(import_module(f"recsweep.cli.{COMMANDS[name].module}"), name)(rest, command)


class _Stopper:
    """Ctrl-C and SIGTERM unwind the program. If that drags on or a second signal comes, it ends at once."""

    def __init__(self, resumable: bool) -> None:
        self.signal, self._resumable = 0, resumable
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if self.signal:
            self.leave()
        self.signal = number
        deadline = threading.Timer(_GRACE_SECONDS, self.leave)
        deadline.daemon = True
        deadline.start()
        raise KeyboardInterrupt

    def leave(self) -> NoReturn:
        """Exit without waiting for threads that are inside a kernel."""
        advice = " Finished trials are saved: run the same command again to resume." if self._resumable else ""
        os.write(2, f"\nStopped.{advice}\n".encode())
        os._exit(128 + self.signal)
