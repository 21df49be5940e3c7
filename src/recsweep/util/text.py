"""How settings and values are written for people."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from recsweep.redaction import redact

_GREEK = {"lambda1": "λ₁", "lambda2": "λ₂", "lambda3": "λ₃", "theta": "θ"}


def short_name(setting: str) -> str:
    return setting.rpartition(".")[2]


def symbol(setting: str) -> str:
    return _GREEK.get(short_name(setting), short_name(setting))


def format_value(value: Any) -> str:
    """A value as it would be typed, to three digits and without any password."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"{value:.3g}" if isinstance(value, float) else redact(str(value))


def printable(text: str) -> str:
    """Control characters in users' text would drive a terminal, or break a picture's XML."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def excerpt(text: str, length: int) -> str:
    """The start of a user's text, on one line."""
    start = printable(text[:length])
    return start if len(text) <= length else f"{start}..."


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_params(params: Mapping[str, Any], model: str = "") -> str:
    """Such as `IMMF4 k=25`."""
    settings = (f"{short_name(name)}={format_value(value)}" for name, value in params.items() if name != "variant")
    return " ".join([params.get("variant", model), *settings]).strip()


def normalise_name(name: str) -> str:
    """A header without its case, accents, punctuation or RecBole type: `User-ID` and `user_id:token` are `userid`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", without_recbole_type(name))).casefold()


def without_recbole_type(name: str) -> str:
    return re.sub(r":(token|float)(_seq)?$", "", name)


def matching_names(name: str, header: Sequence[str]) -> list[int]:
    """The columns of this name, or else those that differ from it only in case and punctuation."""
    exact = [column for column, other in enumerate(header) if other == name]
    return exact or [
        column for column, other in enumerate(header) if normalise_name(other) == normalise_name(name) != ""
    ]
