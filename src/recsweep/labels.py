"""How settings and values are written for people."""

from collections.abc import Mapping
from typing import Any

from recsweep.addresses import redact

_GREEK = {"lambda1": "λ₁", "lambda2": "λ₂", "lambda3": "λ₃", "theta": "θ"}


def short(setting: str) -> str:
    return setting.rpartition(".")[2]


def symbol(setting: str) -> str:
    return _GREEK.get(short(setting), short(setting))


def shown(value: Any) -> str:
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


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count:,} {noun}s"


def cell_name(params: Mapping[str, Any], model: str = "") -> str:
    """Such as `IMMF4 k=25`."""
    settings = (f"{short(name)}={shown(value)}" for name, value in params.items() if name != "variant")
    return " ".join([params.get("variant", model), *settings]).strip()
