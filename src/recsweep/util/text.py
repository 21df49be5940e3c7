"""Formatting of settings and values for people, and matching of column names."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from recsweep.redaction import redact

_LONGEST_EVENT = 150  # MLflow limits the length of a parameter's name
_GREEK = {"lambda1": "λ₁", "lambda2": "λ₂", "lambda3": "λ₃", "theta": "θ"}


def short_name(setting: str) -> str:
    """Return the last part of a setting's name: `k` for `model.k`."""
    return setting.rpartition(".")[2]


def symbol(setting: str) -> str:
    """Return a setting's Greek symbol if it has one, or else its short name."""
    return _GREEK.get(short_name(setting), short_name(setting))


def format_value(value: Any) -> str:
    """Format a value as it would be typed, with floats to three significant digits and passwords hidden."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"{value:.3g}" if isinstance(value, float) else redact(str(value))


def printable(text: str) -> str:
    """Replace control characters with spaces. In a user's text they could control a terminal or break an SVG."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def excerpt(text: str, length: int) -> str:
    """Return the start of a user's text, on one line."""
    start = printable(text[:length])
    return start if len(text) <= length else f"{start}..."


def plural(count: int, noun: str) -> str:
    """Format a count with its noun, such as `1 row` or `2,000 rows`."""
    return f"{count} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_params(params: Mapping[str, Any], model: str = "") -> str:
    """Format a trial's variant or model with its hyperparameters, such as `IMMF4 k=25`."""
    settings = (f"{short_name(name)}={format_value(value)}" for name, value in params.items() if name != "variant")
    return " ".join([params.get("variant", model), *settings]).strip()


def normalise_name(name: str) -> str:
    """Strip a header of case, accents, punctuation and RecBole type: `User-ID` and `user_id:token` give `userid`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", without_recbole_type(name))).casefold()


def without_recbole_type(name: str) -> str:
    """Remove a RecBole type suffix, such as `:token`, from a header."""
    return re.sub(r":(token|float)(_seq)?$", "", name)


def matching_names(name: str, header: Sequence[str]) -> list[int]:
    """Find the columns with exactly this name, or else those that differ from it only in case and punctuation."""
    exact = [column for column, other in enumerate(header) if other == name]
    normalised = normalise_name(name)
    return exact or [column for column, other in enumerate(header) if normalise_name(other) == normalised != ""]


def event_name(text: str) -> str:
    """Spell an event type so that it can be part of a setting's name: `Add to Cart` becomes `add_to_cart`.

    Any other symbol is written out, so that types such as `+1` and `-1` stay apart.
    """
    name = re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFKC", text).strip().casefold())
    name = re.sub(r"\s+|(?<=\w)[-./:](?=\w)", "_", name)
    name = re.sub(r"\W", lambda symbol: f"_{unicodedata.name(symbol[0], '')}_", name)
    return re.sub(r"[\W_]+", "_", name).strip("_").lower()[:_LONGEST_EVENT]
