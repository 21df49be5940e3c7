"""The commands that use a saved model. Their values are taken as typed, so that an id such as 0043 stays text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from pydantic import Field

from recsweep.cli.destination import destination
from recsweep.cli.formats import write_table
from recsweep.config.interpolation import resolve_texts
from recsweep.config.overrides import explain_validation_errors, parse_arguments, parse_value, unknown_setting, unquote
from recsweep.errors import UserError
from recsweep.ingest.settings import Location, MissingValues, ReadOptions, with_columns
from recsweep.rendering.blocks import Table
from recsweep.util.progress import bar, note
from recsweep.util.settings import Settings
from recsweep.util.text import normalise_name, plural

if TYPE_CHECKING:
    import pandas as pd

    from recsweep.ingest.requests import Pairs
    from recsweep.serving.recommender import Recommender

_ROWS_PER_BLOCK = 100_000
_REPEATABLE = ("ratings", "items", "exclude", "only")


class _Use(Settings):
    command: ClassVar[str]

    source: Location = Field(alias="from")
    out: Location | None = None


class _Listing(_Use):
    n: int = Field(10, ge=1)
    min_ratings: int | None = Field(None, ge=0)


class _Recommend(_Listing, ReadOptions):
    command = "recommend"

    user: str | None = None
    ratings: list[str] | None = None
    missing: MissingValues = ()
    items: list[str] | None = None
    exclude: list[str] | None = None
    only: list[str] | None = None
    context: dict[str, str] = Field(default_factory=dict)
    seen: Literal["exclude", "keep"] | None = None
    order: Literal["ranker", "prediction"] = "ranker"


class _Similar(_Listing):
    command = "similar"

    item: str


class _Predict(_Use, ReadOptions):
    command = "predict"

    pairs: Location


_Options = TypeVar("_Options", bound=_Use)


def recommend(arguments: Sequence[str], _: str) -> None:
    options = _options(_Recommend, arguments)
    model = _load(options)
    if not options.context and (fields := model.model.context):
        overrides = " ".join(f"context.{normalise_name(field.name)}=VALUE" for field in fields)
        note(f"These lists are for the average context. {overrides} gives one.")
    common = options.model_dump(include={"n", "min_ratings", "context", "seen", "order"})
    common |= _read(options, model, "exclude", "only")
    if options.user is None and options.ratings is None and options.items is None:
        _write(_with_progress(model.recommend_all(**common), len(model.model.users)), options)
        return
    table = model.recommend(options.user, **_read(options, model, "ratings", "items"), **common)
    if len(table) < options.n:
        note(_why_short(len(table), model, options))
    if options.out is None and "because_titles" in table:
        table["because"] = table.pop("because_titles")
    _show(table, options)


def predict(arguments: Sequence[str], _: str) -> None:
    options = _options(_Predict, arguments)
    if options.out and options.out.resolve() == options.pairs.resolve():
        raise UserError(f"out= is {options.pairs}, the file of pairs, which would be lost. Choose another file.")
    from recsweep.ingest.requests import read_pairs

    model = _load(options)
    saved = model.model
    known = {"user": saved.users, "item": saved.items}
    pairs = read_pairs(options.pairs, options, known, [field.name for field in saved.context])
    _write(_predictions(model, pairs), options)


def similar(arguments: Sequence[str], _: str) -> None:
    options = _options(_Similar, arguments)
    _show(_load(options).similar(options.item, options.n, options.min_ratings), options)


def _options(kind: type[_Options], arguments: Sequence[str]) -> _Options:
    known = [field.alias or name for name, field in kind.model_fields.items()]
    values: dict[str, Any] = {}
    for key, text in parse_arguments(arguments):
        section, dot, name = key.partition(".")
        if section not in known or (dot and section not in ("columns", "context")):
            raise unknown_setting(key, known)
        if key == "context":
            raise UserError("Give each field of the context by itself, as context.NAME=VALUE.")
        if section == "columns":
            values[section] = with_columns(values.get(section), name, parse_value(f"data.{key}", text))
        elif section == "context":
            values.setdefault(section, {})[name] = unquote(text)
        elif key in ("missing", "missing_ids"):
            values[key] = parse_value(f"data.{key}", text)
        elif key in _REPEATABLE:
            values.setdefault(key, []).append(unquote(text))
        else:
            values[key] = unquote(text)
    if "from" not in values:
        raise UserError("No model was named. Give the output folder of a run as from=DIR.")
    paths: dict[str, str] = {key: values[key] for key in ("from", "out", "pairs") if key in values}
    with explain_validation_errors(known):
        values |= resolve_texts(paths)
        return kind.model_validate(values)


def _load(options: _Use) -> "Recommender":
    from recsweep.api import load

    return load(options.source)


def _read(options: _Recommend, model: "Recommender", *names: str) -> dict[str, Any]:
    """Those of these options that were given. Only they need the readers of tables, which are slow to import.

    An option that is given twice adds up, and an item must be in every `only`.
    """
    found: dict[str, Any] = {}
    for name in names:
        for text in getattr(options, name) or ():
            from recsweep.ingest.requests import read_command_line_items, read_user_ratings

            if name == "ratings":
                found[name] = found.get(name, {}) | read_user_ratings(text, options, options.missing)
                continue
            ids = read_command_line_items(text, options, name, model.item_ids)
            if name == "only" and name in found:
                if not (shared := {*found[name]}.intersection(ids)):
                    raise UserError("An item must be in every only=, and none is. Give them as one list or one file.")
                found[name] = sorted(shared)
            else:
                found[name] = found.get(name, []) + ids
    return found


def _why_short(length: int, model: "Recommender", options: _Recommend) -> str:
    floor = model.model.min_ratings(options.order) if options.min_ratings is None else options.min_ratings
    keeps_seen = model.model.keeps_seen if options.seen is None else options.seen == "keep"
    sentences = [f"Only {plural(length, 'item')} can be listed." if length else "No item can be listed."]
    if options.only is not None or options.exclude is not None:
        sentences.append("The filters leave no more.")
    if floor > 1:
        sentences.append(f"An item needs {floor} ratings or more: min_ratings= lowers that floor.")
    if not keeps_seen:
        sentences.append("seen=keep lists those that the user has had too.")
    return " ".join(sentences)


def _with_progress(blocks: Iterable["pd.DataFrame"], users: int) -> Iterator["pd.DataFrame"]:
    with bar("Lists", total=users, unit=" users", delay=2) as progress:
        for block in blocks:
            progress.update(block["user"].nunique())
            yield block


def _predictions(model: "Recommender", pairs: "Pairs") -> Iterator["pd.DataFrame"]:
    """A block at a time, as spelt out the columns can be many times the size of their file."""
    flagged = 0
    for start in range(0, len(pairs.users), _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        context = {name: cells.spelt(rows) for name, cells in pairs.context.items()}
        table = model.predict(pairs.users.spelt(rows), pairs.items.spelt(rows), context)
        flagged += int((table["status"] != "ok").sum())
        for name, cells in pairs.others:
            while name in table:
                name = f"{name}_given"
            table[name] = cells.spelt(rows)
        yield table
    if flagged:
        note(f"{flagged:,} of {len(pairs.users):,} pairs have something that the model does not know: see `status`.")


def _show(table: "pd.DataFrame", options: _Use) -> None:
    if options.out:
        _write([table], options)
    else:
        rows = [
            [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in table.itertuples(index=False)
        ]
        print(Table(list(table.columns), rows).text())


def _write(blocks: Iterable["pd.DataFrame"], options: _Use) -> None:
    with destination(options.out, options.command) as target:
        write_table(blocks, target, options.out)
