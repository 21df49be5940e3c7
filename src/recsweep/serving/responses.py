"""Answering the table of requests that a served model receives.

A row with an `item` asks for a prediction, and any other row for a top-N list. An invalid row gets an error status,
and the other rows are still answered.
"""

from collections.abc import Hashable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from recsweep.data.ids import ids_in_text, is_scalar
from recsweep.errors import UserError, suggest
from recsweep.serving.lists import ListRequest, Recommendations, popular_list, recommend_for
from recsweep.serving.recommender import Recommender
from recsweep.serving.records import FILTERS, HISTORY_FIELDS, MISSING_QUERY, QUERY_FIELDS, as_table, record_errors
from recsweep.serving.request_items import with_columns
from recsweep.util.arrays import Ints

Row = dict[str, Any]
# An MLflow param cannot default to None, and an empty `only` allows nothing, so these defaults mean "not given".
OPTIONS: Row = {"n": 10, "seen": "", "exclude": [], "only": ["(any item)"]}
_PLURALS = {"item": "items", "title": "titles", "score": "scores", "because": "because"}


def answer(recommender: Recommender, data: Any, params: Mapping[str, Any]) -> pd.DataFrame:
    """Return a row of results for each request in `data`.

    `params` are the options of every row. A row's `n` and `seen` override them, and a row's filters apply in addition.
    """
    requests = as_table(data)
    fields = [*QUERY_FIELDS, *HISTORY_FIELDS, *OPTIONS, *(field.name for field in recommender.model.context)]
    if requests.columns.intersection(fields).empty:
        raise UserError(MISSING_QUERY)
    if unknown_params := [name for name in params if name not in OPTIONS]:
        raise UserError(f"{unknown_params[0]} is not among the params. {suggest(str(unknown_params[0]), OPTIONS)}")
    errors = record_errors(requests, fields, has_events=bool(recommender.model.training.events.target))
    answers = {place: _failure(message) for place, message in errors.items()}
    valid = requests.drop(index=list(answers))
    is_pair = valid["item"].notna().to_numpy() if "item" in valid else np.zeros(len(valid), bool)
    if is_pair.all() and not answers:
        return _predictions(recommender, requests)
    rows = {place: _filled(recommender, row) for place, row in valid[~is_pair].to_dict("index").items()}
    given = {name: value for name, value in _filled(recommender, params).items() if value != OPTIONS[name]}
    answers |= _lists(recommender, rows, given)
    if is_pair.any():
        answers |= _predictions(recommender, valid[is_pair]).to_dict("index")
    table = pd.DataFrame([answers[place] for place in requests.index], dtype=object)
    return table.where(table.notna(), None)


def _failure(message: str) -> Row:
    return {"status": f"error: {message}", "items": []}


def _predictions(recommender: Recommender, pairs: pd.DataFrame) -> pd.DataFrame:
    table = recommender.predict(pairs.get("user", ""), pairs.get("item", []), context=pairs)
    return table[["prediction", "status"]].set_axis(pairs.index)


def _filled(recommender: Recommender, row: Mapping[str, Any]) -> Row:
    """Return the fields that have a value. Items always become a list, so that no request can name a server's file."""
    filled = {name: _plain(value) for name, value in row.items()}
    filled = {name: value for name, value in filled.items() if not is_scalar(value) or not pd.isna(value)}
    for name in filled.keys() & {"items", *FILTERS, *(HISTORY_FIELDS if "items" in filled else ())}:
        if is_scalar(value := filled[name]):
            filled[name] = ids_in_text(value, recommender.item_ids) if isinstance(value, str) else [value]
    return filled


def _plain(value: Any) -> Any:
    """Convert a cell to one value or a list. A table or a mapping is wrapped, so that its keys are not read as ids."""
    if is_scalar(value):
        return value
    return [value] if isinstance(value, Mapping | pd.DataFrame) else list(value)


def _lists(recommender: Recommender, rows: dict[int, Row], params: Row) -> Iterator[tuple[int, Row]]:
    """Answer the requests for lists, by row number. Stored users with the same options are answered in one batch."""
    fields = [field.name for field in recommender.model.context]
    filters = {name: params[name] for name in FILTERS if name in params}
    defaults = {name: value for name, value in params.items() if name not in FILTERS}
    groups: dict[Hashable, tuple[Row, dict[int, Row]]] = {}
    for place, row in rows.items():
        context = {name: row.pop(name) for name in fields if name in row}
        options = defaults | {name: row[name] for name in OPTIONS if name in row} | {"context": context}
        _, batch = groups.setdefault(place if "items" in row else repr(options), (options, {}))
        batch[place] = row
    for options, batch in groups.values():
        try:
            request = recommender.filtered(recommender.request(**options), **filters)
            answers = _answer_batch(recommender, list(batch.values()), request)
        except UserError as error:
            answers = [_failure(error.message)] * len(batch)
        yield from zip(batch, answers, strict=True)


def _answer_batch(recommender: Recommender, rows: list[Row], request: ListRequest) -> list[Row]:
    """Answer rows that share their options. A row with `items` is always alone in its batch."""
    model = recommender.model
    users = recommender.known_users([row.get("user", "") for row in rows])
    if "items" not in rows[0]:
        return _stored_lists(recommender, users, request)
    given = recommender.given_history(None, with_columns(rows[0]))
    if given.rows:
        (row,) = _as_rows(recommender, recommend_for(model, given.added_to(model, users[0]), request), "ok")
    else:
        (row,) = _stored_lists(recommender, users, request)
    return [row | ({"unknown_events": given.unknown_events} if given.unknown_events else {})]


def _stored_lists(recommender: Recommender, users: Ints, request: ListRequest) -> list[Row]:
    """Answer for stored users from their histories, and for user -1 with the cold-start list."""
    model = recommender.model
    stored = _as_rows(recommender, recommend_for(model, model.histories[users[users >= 0]], request), "ok")
    if (users >= 0).all():
        return list(stored)
    (popular,) = _as_rows(recommender, popular_list(model, request), "unknown user")
    return [next(stored) if user >= 0 else popular for user in users]


def _as_rows(recommender: Recommender, lists: Recommendations, status: str) -> Iterator[Row]:
    columns = {_PLURALS[name]: cells.tolist() for name, cells in recommender.columns(lists).items() if name in _PLURALS}
    for start, end in pairwise([0, *np.cumsum((lists.items >= 0).sum(axis=1))]):
        yield {"status": status} | {name: cells[start:end] for name, cells in columns.items()}
