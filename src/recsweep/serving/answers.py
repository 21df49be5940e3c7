"""Answering a table of requests, as a served model gets it.

A row with an `item` asks for a prediction, and any other for a list. No row's list can fail the others.
"""

from collections.abc import Hashable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from recsweep.data.ids import is_one
from recsweep.errors import UserError
from recsweep.serving.lists import Explained, Request, folded_in_lists, popular_list, stored_users_lists
from recsweep.serving.recommender import Recommender

Row = dict[str, Any]
OPTIONS: Row = {"n": 10, "seen": "", "exclude": [], "only": []}  # as params, which cannot default to None
_PLURALS = {"item": "items", "title": "titles", "score": "scores", "because": "because"}


def answer(recommender: Recommender, requests: pd.DataFrame, params: Mapping[str, Any]) -> pd.DataFrame:
    """`params` are the options of every row that has none of its own."""
    if requests.columns.empty:
        raise UserError("A request needs a user, or the items of a new one; with an item it asks for a prediction.")
    requests = requests.reset_index(drop=True)
    is_pair = requests["item"].notna().to_numpy() if "item" in requests else np.zeros(len(requests), bool)
    if is_pair.all():
        return _predictions(recommender, requests)
    rows = {place: _filled(row) for place, row in requests[~is_pair].to_dict("index").items()}
    answers = dict(_lists(recommender, rows, params))
    if is_pair.any():
        answers |= _predictions(recommender, requests[is_pair]).to_dict("index")
    table = pd.DataFrame([answers[place] for place in requests.index], dtype=object)
    return table.where(table.notna(), None)


def _predictions(recommender: Recommender, pairs: pd.DataFrame) -> pd.DataFrame:
    table = recommender.predict(pairs.get("user", ""), pairs.get("item", []), context=pairs)
    return table[["prediction", "status"]].set_axis(pairs.index)


def _filled(row: Row) -> Row:
    return {name: value for name, value in row.items() if not is_one(value) or not pd.isna(value)}


def _lists(recommender: Recommender, rows: dict[int, Row], params: Mapping[str, Any]) -> Iterator[tuple[int, Row]]:
    """Stored users with the same options are answered together."""
    fields = [field.name for field in recommender.model.context]
    groups: dict[Hashable, tuple[Row, dict[int, Row]]] = {}
    for place, row in rows.items():
        context = {name: row.pop(name) for name in fields if name in row}
        options = _options(row, params) | {"context": context}
        _, alike = groups.setdefault(place if "items" in row else repr(options), (options, {}))
        alike[place] = row
    for options, alike in groups.values():
        try:
            answers = _alike(recommender, list(alike.values()), recommender.request(**options))
        except UserError as error:
            answers = [{"status": f"error: {error.message}", "items": []}] * len(alike)
        yield from zip(alike, answers, strict=True)


def _options(row: Row, params: Mapping[str, Any]) -> Row:
    """A filter is always a list, so that no request can name a file of the server's."""
    options = {name: params[name] for name in OPTIONS if name in params and params[name] not in ("", [])}
    options |= {name: row[name] for name in OPTIONS if name in row}
    for name in options.keys() & {"exclude", "only"}:
        options[name] = [options[name]] if is_one(options[name]) else list(options[name])
    return options


def _alike(recommender: Recommender, rows: list[Row], request: Request) -> list[Row]:
    """A row with `items` comes alone."""
    model = recommender.model
    users = recommender.known_users([row.get("user", "") for row in rows])
    history = recommender.history(users[0], None, rows[0]["items"]) if "items" in rows[0] else None
    if history is not None:
        return list(_as_rows(recommender, folded_in_lists(model, history, request), "ok"))
    stored = _as_rows(recommender, stored_users_lists(model, users[users >= 0], request), "ok")
    if (users >= 0).all():
        return list(stored)
    (popular,) = _as_rows(recommender, popular_list(model, request), "unknown user")
    return [next(stored) if user >= 0 else popular for user in users]


def _as_rows(recommender: Recommender, lists: Explained, status: str) -> Iterator[Row]:
    columns = {_PLURALS[name]: cells.tolist() for name, cells in recommender.columns(lists).items() if name in _PLURALS}
    for start, end in pairwise([0, *np.cumsum((lists.items >= 0).sum(axis=1))]):
        yield {"status": status} | {name: cells[start:end] for name, cells in columns.items()}
