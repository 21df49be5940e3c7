"""Reading `key=value` arguments, and wording what is wrong with settings."""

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
from recsweep.util.text import format_value, short_name

# Hydra's grammar would split or refuse a path with a comma, a parenthesis or an accent.
_TEXT = re.compile(
    r"data\.(\w*path|\w*separator|encoding)|data\.archive\.\w+|out|from|study|storage|scheduler"
    r"|tracking\.(uri|experiment|tags\..+)|split\.test_from"
)
_GUARDS = ("must_beat", "must_match", "data.since", "data.until")  # an unset shell variable must not turn one off
_WORDS = re.compile(r"data\.(missing|missing_ids|fields|sources|columns|context|scale)|models")
_TYPE_NAME = re.compile(r"[\[-]|^(int|str|bool|float)$")  # in the place of a fault, pydantic names a union's member too


@dataclass(frozen=True)
class Swept:
    """A value in Hydra's sweep syntax."""

    text: str


def split_arguments(arguments: Iterable[str]) -> dict[str, str]:
    """Keys and their text. A later key wins, as in Hydra."""
    return dict(parse_arguments(arguments))


def parse_arguments(arguments: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each argument's key and text. Hydra's `-m` and `+` change nothing."""
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if argument in ("-m", "--multirun"):
            continue
        refuse_hydra_key(key)
        if re.fullmatch(r"~\w[\w.]*", key):
            raise UserError(f"recsweep removes no setting, as {key} asks. To turn it off, write {key[1:]}=null.")
        if not equals or not re.fullmatch(r"\+{0,2}(\w[\w.]*|tracking\.tags\..+)", key):
            raise UserError(
                f"{public_address(argument)!r} is no override. Write key=value, as in model.k=32, "
                "and quote a value with spaces."
            )
        yield key.lstrip("+"), text


def public_argument(argument: str) -> str:
    """An argument as it may be shown and stored."""
    key, equals, text = argument.partition("=")
    if key.lstrip("+") in ADDRESSES or "://" in text:
        return f"{key}{equals}{public_address(unquote(text))}"
    return argument


def unquote(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def parse_value(key: str, text: str) -> Any:
    """A plain value, or `Swept`."""
    if text == "null":
        return None
    if key in _GUARDS and not unquote(text):
        raise UserError(f"{key}= is empty. Give it a value, or turn it off with {key}=null.")
    is_a_graphs_file = key == "model.graph" and os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113
    if _TEXT.fullmatch(key) or key in _GUARDS or is_a_graphs_file:
        return unquote(text) or None
    is_a_role = key.startswith("data.columns.")
    if is_a_role and not re.fullmatch(r"\[.*,.*\]", text):
        return _column(text)
    if is_a_role or (_WORDS.fullmatch(key) and not text.startswith("{")):
        words = [] if text == "[]" else text.removeprefix("[").removesuffix("]").split(",")
        read = _column if key.startswith(("data.columns", "data.context")) else unquote
        return [read(word.strip()) for word in words]
    from recsweep.config.space import parse  # and Hydra and Optuna with it, which a saved model's commands spare

    override = parse(key, text)
    return Swept(text) if override.is_sweep_override() else override.value()


def unknown_setting(key: str, known: Collection[str], where: str = "") -> UserError:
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
    """Turn the first fault that validation finds into one line. `known` holds the settings' full names."""
    try:
        yield
    except ValueError as error:
        message = _fault_text(error.errors()[0], known) if isinstance(error, ValidationError) else str(error)
        raise UserError(message if message.endswith((".", "?")) else f"{message}.") from error


def _fault_text(fault: ErrorDetails, known: Collection[str]) -> str:
    key = ".".join(str(part) for part in fault["loc"] if not _TYPE_NAME.search(str(part)))
    if key not in known:  # a section that was validated by itself reports only the last part
        key = next((name for name in known if name.endswith(f".{key}")), key)
    given = f"{key}={format_value(fault['input'])}"
    match fault["type"]:
        case "extra_forbidden":
            return str(unknown_setting(key, [name for name in known if name != key]))
        case "value_error":
            return str(fault["ctx"]["error"])
        case "missing":
            return f"{key} is missing. Give {key}=VALUE"
        case "literal_error":
            choices = re.findall(r"'(.*?)'", fault["ctx"]["expected"])
            return f"{given} is not a choice. {suggest(str(fault['input']), choices)}"
    return f"{given} is not valid: {fault['msg'].replace('Input should', 'it must')}"


def _column(text: str) -> int | str | bool:
    if text == "false":
        return False
    return int(text) if text.isdecimal() else unquote(text)
