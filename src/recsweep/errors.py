"""Errors that users can act on, and the helpers that word them."""

import difflib
from collections.abc import Collection, Iterable

from recsweep.redaction import redact, scrub


class UserError(Exception):
    """An error that the user can correct, with a message that names the cause and the remedy.

    The command line shows it without a traceback. Passwords and tokens in URLs are redacted.

    Attributes:
        message: The cause and the remedy.
        evidence: What the user needs to see to choose a remedy, such as a file's columns. It may be empty.
    """

    def __init__(self, message: str, evidence: str = "") -> None:
        self.message = redact(message)
        self.evidence = redact(evidence)
        super().__init__(f"{self.message}\n{self.evidence}" if evidence else self.message)


def first_line(error: BaseException) -> str:
    """Return the first line of a library's error, shortened and without secrets, to quote in a message."""
    lines = scrub(str(error)).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__


def suggest(word: str, choices: Iterable[str], cutoff: float = 0.5) -> str:
    """Return a sentence that suggests the choice closest to a mistyped word, or lists all if none is close."""
    options = sorted(choices)
    nearest = difflib.get_close_matches(word.lower(), options, n=1, cutoff=cutoff)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(options)}."


def require_choice(setting: str, value: object, choices: Collection[str]) -> None:
    """Raise UserError unless a setting's value is one of the choices."""
    if value not in choices:
        raise UserError(f"{setting}={value} is not a choice. {suggest(str(value), choices)}")
