"""The commands that use a saved model: `recommend`, `predict` and `similar`.

Their values bypass Hydra's parser, so that an id such as 0043 stays text.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from pydantic import Field

import recsweep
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


class _ModelOptions(Settings):
    """The options that all three commands take."""

    command: ClassVar[str]

    source: Location = Field(alias="from")
    out: Location | None = None


class _ListOptions(_ModelOptions):
    n: int = Field(10, ge=1)
    min_ratings: int | None = Field(None, ge=0)


class _RecommendOptions(_ListOptions, ReadOptions):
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


class _SimilarOptions(_ListOptions):
    command = "similar"

    item: str


class _PredictOptions(_ModelOptions, ReadOptions):
    command = "predict"

    pairs: Location


_Options = TypeVar("_Options", bound=_ModelOptions)


def recommend(arguments: Sequence[str], _: str) -> None:
    """Run `recsweep recommend`: the top-N list of a known user, of a new user, or of every user."""
    options = _parse_options(_RecommendOptions, arguments)
    recommender = recsweep.load(options.source)
    if not options.context and (fields := recommender.model.context):
        overrides = " ".join(f"context.{normalise_name(field.name)}=VALUE" for field in fields)
        note(f"These lists are for the average context. To choose a context, add {overrides}.")
    common = options.model_dump(include={"n", "min_ratings", "context", "seen", "order"})
    common |= _read_inputs(options, recommender, "exclude", "only")
    if options.user is None and options.ratings is None and options.items is None:
        _write(_with_progress(recommender.recommend_all(**common), len(recommender.model.users)), options)
        return
    table = recommender.recommend(options.user, **_read_inputs(options, recommender, "ratings", "items"), **common)
    if len(table) < options.n:
        note(_explain_short_list(len(table), recommender, options))
    if options.out is None and "because_titles" in table:
        table["because"] = table.pop("because_titles")
    _show(table, options)


def predict(arguments: Sequence[str], _: str) -> None:
    """Run `recsweep predict`: score a file of user-item pairs."""
    options = _parse_options(_PredictOptions, arguments)
    if options.out and options.out.resolve() == options.pairs.resolve():
        raise UserError(f"out= is {options.pairs}, the file of pairs, which would be lost. Choose another file.")
    from recsweep.ingest.requests import read_pairs

    recommender = recsweep.load(options.source)
    saved = recommender.model
    known = {"user": saved.users, "item": saved.items}
    pairs = read_pairs(options.pairs, options, known, [field.name for field in saved.context])
    _write(_predictions(recommender, pairs), options)


def similar(arguments: Sequence[str], _: str) -> None:
    """Run `recsweep similar`: list the items that are most similar to one item."""
    options = _parse_options(_SimilarOptions, arguments)
    recommender = recsweep.load(options.source)
    table = recommender.similar(options.item, options.n, options.min_ratings)
    if meaning := recommender.model.scorer.similarity_meaning:
        note(meaning)
    _show(table, options)


def _parse_options(kind: type[_Options], arguments: Sequence[str]) -> _Options:
    """Parse `key=value` arguments, and validate them as a command's options."""
    known = [field.alias or name for name, field in kind.model_fields.items()]
    values: dict[str, Any] = {}
    for key, text in parse_arguments(arguments):
        section, dot, name = key.partition(".")
        if section not in known or (dot and section not in ("columns", "context")):
            raise unknown_setting(key, known)
        if key == "context":
            raise UserError("Give each context field separately, as context.NAME=VALUE.")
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


def _read_inputs(options: _RecommendOptions, recommender: "Recommender", *names: str) -> dict[str, Any]:
    """Read the ratings or item ids of each named option that was given, from a file or from the option's text.

    Repeated options are merged, except that several `only` are intersected. The table readers are slow to import, so
    they are imported only when there is something to read.
    """
    inputs: dict[str, Any] = {}
    for name in names:
        for text in getattr(options, name) or ():
            from recsweep.ingest.requests import read_command_line_items, read_history, read_user_ratings

            if name == "ratings":
                inputs[name] = inputs.get(name, {}) | read_user_ratings(text, options, options.missing)
                continue
            if name == "items":
                history = read_history(text, options, recommender.item_ids, recommender.model.columns)
                inputs[name] = inputs.get(name, []) + history
                continue
            ids = read_command_line_items(text, options, name, recommender.item_ids)
            if name == "only" and name in inputs:
                if not (shared := {*inputs[name]}.intersection(ids)):
                    raise UserError("No item is in every only=. To allow all of them, give one list or one file.")
                inputs[name] = sorted(shared)
            else:
                inputs[name] = inputs.get(name, []) + ids
    return inputs


def _explain_short_list(length: int, recommender: "Recommender", options: _RecommendOptions) -> str:
    """Explain why a list has fewer than `n` items."""
    minimum = recommender.model.min_ratings(options.order) if options.min_ratings is None else options.min_ratings
    keeps_seen = recommender.model.keeps_seen if options.seen is None else options.seen == "keep"
    sentences = [f"Only {plural(length, 'item')} can be listed." if length else "No item can be listed."]
    if options.only is not None or options.exclude is not None:
        sentences.append("The filters exclude the rest.")
    if minimum > 1:
        sentences.append(f"An item needs {minimum} ratings or more: min_ratings= lowers that minimum.")
    if not keeps_seen:
        sentences.append("seen=keep also lists items that the user has interacted with.")
    return " ".join(sentences)


def _with_progress(blocks: Iterable["pd.DataFrame"], users: int) -> Iterator["pd.DataFrame"]:
    with bar("Lists", total=users, unit=" users", delay=2) as progress:
        for block in blocks:
            progress.update(block["user"].nunique())
            yield block


def _predictions(recommender: "Recommender", pairs: "Pairs") -> Iterator["pd.DataFrame"]:
    """Predict a block of pairs at a time, because the columns as text can be many times the size of their file."""
    flagged = 0
    for start in range(0, len(pairs.users), _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        context = {name: cells.spelt(rows) for name, cells in pairs.context.items()}
        table = recommender.predict(pairs.users.spelt(rows), pairs.items.spelt(rows), context)
        flagged += int((table["status"] != "ok").sum())
        for name, cells in pairs.others:
            while name in table:
                name = f"{name}_given"
            table[name] = cells.spelt(rows)
        yield table
    if flagged:
        note(f"{flagged:,} of {len(pairs.users):,} pairs have an unknown user, item or context: see `status`.")


def _show(table: "pd.DataFrame", options: _ModelOptions) -> None:
    """Write the table to `out`, or print it in aligned columns if there is no `out`."""
    if options.out:
        _write([table], options)
    else:
        rows = [
            [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in table.itertuples(index=False)
        ]
        print(Table(list(table.columns), rows).text())


def _write(blocks: Iterable["pd.DataFrame"], options: _ModelOptions) -> None:
    with destination(options.out, options.command) as target:
        write_table(blocks, target, options.out)
