"""Answering a table of requests, as a served model gets it.

A row with an `item` asks for a prediction, and any other for a list. A row that cannot be answered fails no other.
"""

from collections.abc import Hashable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from recsweep.data.ids import ids_in_text, is_scalar
from recsweep.errors import UserError, suggest
from recsweep.serving.lists import (
    ListRequest,
    Recommendations,
    popular_list,
    recommend_for,
)
from recsweep.serving.recommender import Recommender
from recsweep.serving.records import FILTERS, MISSING_QUERY, QUERY_FIELDS, as_table, record_errors
from recsweep.serving.request_history import request_history

Row = dict[str, Any]
# A param cannot default to None, and an empty `only` allows nothing. So each has a value that means "not given".
OPTIONS: Row = {"n": 10, "seen": "", "exclude": [], "only": ["(any item)"]}
_PLURALS = {"item": "items", "title": "titles", "score": "scores", "because": "because"}


def answer(recommender: Recommender, data: Any, params: Mapping[str, Any]) -> pd.DataFrame:
    """`params` are the options of every row. A row's own `n` and `seen` replace them, and its filters add to them."""
    requests = as_table(data)
    fields = [*QUERY_FIELDS, *OPTIONS, *(field.name for field in recommender.model.context)]
    if requests.columns.intersection(fields).empty:
        raise UserError(MISSING_QUERY)
    if strays := [name for name in params if name not in OPTIONS]:
        raise UserError(f"{strays[0]} is not among the params. {suggest(str(strays[0]), OPTIONS)}")
    answers = {place: _failure(fault) for place, fault in record_errors(requests, fields).items()}
    sound = requests.drop(index=list(answers))
    is_pair = sound["item"].notna().to_numpy() if "item" in sound else np.zeros(len(sound), bool)
    if is_pair.all() and not answers:
        return _predictions(recommender, requests)
    rows = {place: _filled(recommender, row) for place, row in sound[~is_pair].to_dict("index").items()}
    given = {name: value for name, value in _filled(recommender, params).items() if value != OPTIONS[name]}
    answers |= _lists(recommender, rows, given)
    if is_pair.any():
        answers |= _predictions(recommender, sound[is_pair]).to_dict("index")
    table = pd.DataFrame([answers[place] for place in requests.index], dtype=object)
    return table.where(table.notna(), None)


def _failure(fault: str) -> Row:
    return {"status": f"error: {fault}", "items": []}


def _predictions(recommender: Recommender, pairs: pd.DataFrame) -> pd.DataFrame:
    table = recommender.predict(pairs.get("user", ""), pairs.get("item", []), context=pairs)
    return table[["prediction", "status"]].set_axis(pairs.index)


def _filled(recommender: Recommender, row: Mapping[str, Any]) -> Row:
    """The fields that have a value. Items are always a list, so that no request can name a file of the server's."""
    filled = {name: _plain(value) for name, value in row.items()}
    filled = {name: value for name, value in filled.items() if not is_scalar(value) or not pd.isna(value)}
    for name in filled.keys() & {"items", *FILTERS}:
        if is_scalar(value := filled[name]):
            filled[name] = ids_in_text(value, recommender.item_ids) if isinstance(value, str) else [value]
    return filled


def _plain(value: Any) -> Any:
    """One value, or a list. A table or a mapping is not taken for its keys."""
    if is_scalar(value):
        return value
    return [value] if isinstance(value, Mapping | pd.DataFrame) else list(value)


def _lists(recommender: Recommender, rows: dict[int, Row], params: Row) -> Iterator[tuple[int, Row]]:
    """Stored users with the same options are answered together."""
    fields = [field.name for field in recommender.model.context]
    filters = {name: params[name] for name in FILTERS if name in params}
    defaults = {name: value for name, value in params.items() if name not in FILTERS}
    groups: dict[Hashable, tuple[Row, dict[int, Row]]] = {}
    for place, row in rows.items():
        context = {name: row.pop(name) for name in fields if name in row}
        options = defaults | {name: row[name] for name in OPTIONS if name in row} | {"context": context}
        _, alike = groups.setdefault(place if "items" in row else repr(options), (options, {}))
        alike[place] = row
    for options, alike in groups.values():
        try:
            request = recommender.filtered(recommender.request(**options), **filters)
            answers = _alike(recommender, list(alike.values()), request)
        except UserError as error:
            answers = [_failure(error.message)] * len(alike)
        yield from zip(alike, answers, strict=True)


def _alike(recommender: Recommender, rows: list[Row], request: ListRequest) -> list[Row]:
    """A row with `items` comes alone."""
    model = recommender.model
    users = recommender.known_users([row.get("user", "") for row in rows])
    if "items" in rows[0] and (given := recommender.given(None, rows[0]["items"])):
        return list(_as_rows(recommender, recommend_for(model, request_history(model, users[0], given), request), "ok"))
    stored = _as_rows(recommender, recommend_for(model, model.histories[users[users >= 0]], request), "ok")
    if (users >= 0).all():
        return list(stored)
    (popular,) = _as_rows(recommender, popular_list(model, request), "unknown user")
    return [next(stored) if user >= 0 else popular for user in users]


def _as_rows(recommender: Recommender, lists: Recommendations, status: str) -> Iterator[Row]:
    columns = {_PLURALS[name]: cells.tolist() for name, cells in recommender.columns(lists).items() if name in _PLURALS}
    for start, end in pairwise([0, *np.cumsum((lists.items >= 0).sum(axis=1))]):
        yield {"status": status} | {name: cells[start:end] for name, cells in columns.items()}
