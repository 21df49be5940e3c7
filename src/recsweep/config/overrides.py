"""Parsing `key=value` arguments, and the error messages for unknown or invalid settings."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from recsweep.config.hydra_equivalents import refuse_hydra_key
from recsweep.errors import UserError, suggest
from recsweep.redaction import public_address
from recsweep.util.settings import ADDRESSES
from recsweep.util.text import event_name, format_value, short_name

# Values that are taken as plain text. Hydra's grammar would split or refuse a comma, a parenthesis or an accent.
_TEXT_KEYS = re.compile(
    r"data\.(\w*path|\w*separator|encoding)|data\.archive\.\w+|out|from|study|storage|scheduler"
    r"|tracking\.(uri|experiment|tags\..+)|split\.test_from"
)
_NEVER_EMPTY = ("must_beat", "must_match", "data.since", "data.until")  # an unset $VAR must not disable one
_LIST_KEYS = re.compile(r"data\.(missing|missing_ids|events|target|fields|sources|columns|context|scale)|models")
_TYPE_NAME = re.compile(r"[\[-]|^(int|str|bool|float)$")  # pydantic adds a union member's type to an error's path


@dataclass(frozen=True)
class Swept:
    """A value in Hydra's sweep syntax, such as `16,32,64` or `range(8,65)`."""

    text: str


def split_arguments(arguments: Iterable[str]) -> dict[str, str]:
    """Map each argument's key to its text. If a key is repeated, the last one wins, as in Hydra."""
    return dict(parse_arguments(arguments))


def parse_arguments(arguments: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each argument's key and text. Hydra's `-m` flag and `+` prefix are accepted and ignored."""
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if argument in ("-m", "--multirun"):
            continue
        refuse_hydra_key(key)
        if re.fullmatch(r"~\w[\w.]*", key):
            raise UserError(f"recsweep cannot remove a setting with {key}. To turn it off, write {key[1:]}=null.")
        if not equals or not re.fullmatch(r"\+{0,2}(\w[\w.]*|(tracking\.tags|model\.event_weights)\..+)", key):
            raise UserError(
                f"{public_address(argument)!r} is not an override. Write key=value, as in model.k=32, "
                "and quote a value with spaces."
            )
        section, weights, event = key.lstrip("+").partition(".event_weights.")
        yield f"{section}{weights}{event_name(event)}" if weights else section, text


def public_argument(argument: str) -> str:
    """Return an argument without any password, so that it can be shown and stored."""
    key, equals, text = argument.partition("=")
    if key.lstrip("+") in ADDRESSES or "://" in text:
        return f"{key}{equals}{public_address(unquote(text))}"
    return argument


def unquote(text: str) -> str:
    """Remove one pair of matching quotes from around the text."""
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def parse_value(key: str, text: str) -> Any:
    """Parse the text of an override into a plain value, or into `Swept` if it uses sweep syntax."""
    if text == "null":
        return None
    if key in _NEVER_EMPTY and not unquote(text):
        raise UserError(f"{key}= is empty. Give it a value, or turn it off with {key}=null.")
    is_graph_file = key == "model.graph" and os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113
    if _TEXT_KEYS.fullmatch(key) or key in _NEVER_EMPTY or is_graph_file:
        return unquote(text) or None
    is_column = key.startswith("data.columns.")
    if is_column and not re.fullmatch(r"\[.*,.*\]", text):
        return _column(text)
    if is_column or (_LIST_KEYS.fullmatch(key) and not text.startswith("{")):
        words = [] if text == "[]" else text.removeprefix("[").removesuffix("]").split(",")
        read = _column if key.startswith(("data.columns", "data.context")) else unquote
        return [read(word.strip()) for word in words]
    from recsweep.config.space import parse  # imports Hydra and Optuna, which the inference commands avoid

    override = parse(key, text)
    return Swept(text) if override.is_sweep_override() else override.value()


def unknown_setting(key: str, known: Collection[str], where: str = "") -> UserError:
    """Build the error for an unknown key, with the closest known key. `where` is a phrase such as " of list"."""
    same_end = [name for name in known if short_name(name) == short_name(key)]
    section = [name for name in known if name.startswith(key.rpartition(".")[0] + ".")]
    if same_end:
        hint = f"Did you mean {same_end[0]}?"
    elif section:
        hint = suggest(key, section, cutoff=0.75)
    else:
        hint = suggest(key, known)
    return UserError(f"{key} is not a setting{where}. {hint}")


@contextmanager
def explain_validation_errors(known: Collection[str] = ()) -> Iterator[None]:
    """Turn a validation error into a one-line UserError about its first problem. `known` has the full setting names."""
    try:
        yield
    except ValueError as error:
        message = _error_text(error.errors()[0], known) if isinstance(error, ValidationError) else str(error)
        raise UserError(message if message.endswith((".", "?")) else f"{message}.") from error


def _error_text(error: ErrorDetails, known: Collection[str]) -> str:
    """Describe one of pydantic's errors in terms of the override that caused it."""
    key = ".".join(str(part) for part in error["loc"] if not _TYPE_NAME.search(str(part)))
    if key not in known:  # a section that was validated alone reports only the end of the key
        key = next((name for name in known if name.endswith(f".{key}")), key)
    override = f"{key}={format_value(error['input'])}"
    match error["type"]:
        case "extra_forbidden":
            return str(unknown_setting(key, [name for name in known if name != key]))
        case "value_error":
            return str(error["ctx"]["error"])
        case "missing":
            return f"{key} is missing. Give {key}=VALUE"
        case "literal_error":
            choices = re.findall(r"'(.*?)'", error["ctx"]["expected"])
            return f"{override} is not a choice. {suggest(str(error['input']), choices)}"
    return f"{override} is not valid: {error['msg'].replace('Input should', 'it must')}"


def _column(text: str) -> int | str | bool:
    """Parse a reference to a column: a position, a name, or `false` for no column."""
    if text == "false":
        return False
    return int(text) if text.isdecimal() else unquote(text)
