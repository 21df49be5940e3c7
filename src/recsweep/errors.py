"""Errors that users can act on, and the helpers that word them."""

import difflib
from collections.abc import Collection, Iterable

from recsweep.redaction import redact, scrub


class UserError(Exception):
    """A problem whose message names the cause and the remedy. It is shown without a traceback.

    `evidence` is what the user needs to see to choose a remedy, such as a file's columns.
    """

    def __init__(self, message: str, evidence: str = "") -> None:
        self.message = redact(message)
        self.evidence = redact(evidence)
        super().__init__(f"{self.message}\n{self.evidence}" if evidence else self.message)


def first_line(error: BaseException) -> str:
    """A library's error, cut to fit inside one of our messages."""
    lines = scrub(str(error)).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__


def suggest(word: str, choices: Iterable[str], cutoff: float = 0.5) -> str:
    """A sentence with the choice nearest to a mistyped word, or with all of them if none is near."""
    options = sorted(choices)
    nearest = difflib.get_close_matches(word.lower(), options, n=1, cutoff=cutoff)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(options)}."


def require_choice(setting: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise UserError(f"{setting}={value} is not a choice. {suggest(str(value), choices)}")
