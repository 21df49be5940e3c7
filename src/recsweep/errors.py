"""Errors that users can act on, and the helpers that word them."""

import difflib
import re
from collections.abc import Iterable

_URL_PASSWORD = re.compile(r"(://[^:/@\s]*:)\S+@")
_QUERY_SECRET = re.compile(r"\b(\w*(?:password|pwd|token|secret)=)[^&\s'\"]+", re.IGNORECASE)


class UserError(Exception):
    """A problem whose message names the cause and the remedy. It is shown without a traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


def redact(text: str) -> str:
    """Hide the passwords of any addresses in the text."""
    return _QUERY_SECRET.sub(r"\1***", _URL_PASSWORD.sub(r"\1***@", text))


def first_line(error: BaseException) -> str:
    """A library's error, cut to fit inside one of our messages."""
    lines = redact(str(error)).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__


def suggest(word: str, choices: Iterable[str], cutoff: float = 0.5) -> str:
    """A sentence with the choice nearest to a mistyped word, or with all of them if none is near."""
    options = sorted(choices)
    nearest = difflib.get_close_matches(word.lower(), options, n=1, cutoff=cutoff)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(options)}."
