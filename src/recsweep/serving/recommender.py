"""The Python interface of a saved model: predictions, top-N lists and similar items, by user and item id."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsweep.data import Interactions
from recsweep.data.context import Context, encode, encode_one
from recsweep.data.ids import is_scalar, look_up
from recsweep.errors import UserError, require_choice
from recsweep.kernels.selection import best_in_rows
from recsweep.scorers.base import Scorer
from recsweep.scorers.top_n import Candidates, default_min_ratings
from recsweep.serving.filters import Filters
from recsweep.serving.lists import ListRequest, Recommendations, recommend_for
from recsweep.serving.request_history import GivenHistory, given_history
from recsweep.serving.saved_model import SavedModel
from recsweep.util.arrays import Ints
from recsweep.util.memo import Memo

_ROWS_PER_BLOCK = 50_000
_ORDERS = ("ranker", "prediction")
_STATUS = np.array(["ok", "unknown user", "unknown item", "unknown user and item", "unknown context"], dtype=object)


class Recommender:
    """A saved model that answers requests by id. `recsweep.load` returns one.

    Ids are text. An id of another type is converted as it would be in a DataFrame of interactions, so `196`, `196.0`
    and `"196"` are the same id. Invalid arguments raise `UserError`.

    Attributes:
        model: The saved model.
        item_ids: The ids of the model's items, in index order.
    """

    def __init__(self, model: SavedModel) -> None:
        self.model = model
        self._counts = model.training.counts
        self._known = model.scorer.known(self._counts)
        self._min_ratings = {order: model.min_ratings(order) for order in _ORDERS}
        self._min_ratings_of_similar = default_min_ratings(self._counts)
        self._memo = Memo()
        self._users = pd.Index(model.users)
        self.item_ids = pd.Index(model.items)
        self._filters = Filters(self.item_ids)
        self._item_names = pa.array(model.items, pa.large_string())
        self._titles = pa.array(model.titles or [], pa.large_string())
        self._labels = pc.if_else(pc.equal(self._titles, ""), self._item_names, self._titles) if model.titles else None

    def predict(self, users: Any, items: Any, context: Context | None = None) -> pd.DataFrame:
        """Predict the rating, the click probability or the ranking score of user-item pairs.

        Args:
            users: A user id for each pair, or one id to pair with every item.
            items: An item id for each pair, or one id to pair with every user.
            context: A mapping or a DataFrame with each context field, as one value or a value for each pair. A model
                that was trained with context needs all its fields. Other names are ignored.

        Returns:
            A row for each pair, with `user`, `item`, `prediction` and `status`. The status is `ok`, `unknown user`,
            `unknown item`, `unknown user and item` or `unknown context`. A pair with an unknown part is predicted from
            the parts that are known.
        """
        user_texts, u = look_up(self._users, users)
        item_texts, i = look_up(self.item_ids, items)
        if len(u) != len(i) and not is_scalar(users) and not is_scalar(items):
            raise UserError(f"predict got {len(u):,} users and {len(i):,} items. Give one of each for every pair.")
        user_rows, item_rows = np.broadcast_arrays(np.arange(len(u)), np.arange(len(i)))
        u = u[user_rows]
        i = i[item_rows]
        unknown_user = (u < 0) | ~self._known.users[u]
        unknown_item = (i < 0) | ~self._known.items[i]
        codes = encode(self.model.context, context, len(u))
        status = unknown_user + 2 * unknown_item
        status[(status == 0) & (codes < 0).any(axis=1)] = 4
        rows = Interactions(u, i, np.zeros(len(u), np.float32), codes)
        columns = {
            "user": user_texts[user_rows],
            "item": item_texts[item_rows],
            "prediction": self.model.scorer.predict(self.model.histories, rows, self.model.prediction_scale),
            "status": _STATUS[status],
        }
        return pd.DataFrame(columns)

    def recommend(
        self,
        user: Any = None,
        n: int = 10,
        ratings: Mapping[Any, float] | None = None,
        min_ratings: int | None = None,
        context: Context | None = None,
        seen: str | None = None,
        order: str = "ranker",
        items: Any = None,
        exclude: Any = None,
        only: Any = None,
    ) -> pd.DataFrame:
        """Recommend the top `n` items to one user, who may be known to the model or new.

        With `ratings` or `items`, the user is folded in from those interactions, in addition to any stored history.

        Args:
            user: The user's id. Leave it out for a new user. An unknown id is an error without `ratings` or `items`.
            n: The maximum length of the list.
            ratings: A mapping from item id to the user's rating, on the scale of the training data. For a model of
                implicit feedback, the values are counts.
            min_ratings: The number of training interactions that an item needs to be listed. The default is 0 when a
                ranking model orders the list. When predictions order it, the default is 20, or lower on small data.
            context: A mapping from context field to one value. A field that is left out takes its average effect.
            seen: `"exclude"` leaves out the items that the user has interacted with, and `"keep"` allows them. The
                default is the `data.seen` that the model was trained with.
            order: What orders the list of a rating or click model: `"ranker"` for its ranker, if it has one, or
                `"prediction"` for its predictions. A ranking model always uses its scores.
            items: The ids of items that the user liked or interacted with, oldest first. They are newer than any
                stored history. Each counts as the highest rating or, in implicit feedback, as one interaction, so
                that repeats add up. To give event types or times too, pass a DataFrame, or a list of dictionaries,
                with `item` and any of `event` and `time`. An id alone is a target event.
            exclude: Items to leave out: one id, a collection of ids, a text `"ITEM,ITEM"`, or the path of a file.
            only: The only items that may be listed, in the same forms as `exclude`.

        Returns:
            A row for each item, best first, with `user`, `rank`, `item`, `score` and `because`. The score is the
            prediction of a rating or click model, and otherwise the ranking score. `because` names up to three of the
            user's liked items, joined by " | ". A model with titles adds `title` and `because_titles`.
        """
        name, row = ("new", -1) if user is None else _look_up_one(self._users, user)
        request = self.request(n, min_ratings, context, seen, order, exclude, only)
        if ratings is not None or items is not None:
            given = self.given_history(ratings, items)
            if given.rows:
                return self._table([name], recommend_for(self.model, given.added_to(self.model, row), request))
            if not given.unknown_events:
                example = self.item_ids[0]
                raise UserError(f"The model knows none of the given items. Its ids are text such as {example!r}.")
            if row < 0:
                types = ", ".join(self.model.training.events.names)
                raise UserError(
                    f"The model can use none of the given events. Give known items, with events of: {types}."
                )
        if row < 0:
            raise UserError(
                f"The model has no user {name!r}; its ids are text such as {self._users[0]!r}. "
                "For a new user, give their items with items=, or some ratings with ratings=."
            )
        return self._stored_users_table(np.array([row]), request)

    def recommend_all(
        self,
        n: int = 10,
        min_ratings: int | None = None,
        context: Context | None = None,
        seen: str | None = None,
        order: str = "ranker",
        exclude: Any = None,
        only: Any = None,
    ) -> Iterator[pd.DataFrame]:
        """Recommend the top `n` items to every user of the model.

        Args:
            n: The maximum length of each list.
            min_ratings: The number of training interactions that an item needs to be listed. The default is 0 when a
                ranking model orders the lists. When predictions order them, the default is 20, or lower on small data.
            context: A mapping from context field to one value. A field that is left out takes its average effect.
            seen: `"exclude"` leaves out the items that a user has interacted with, and `"keep"` allows them. The
                default is the `data.seen` that the model was trained with.
            order: What orders the lists of a rating or click model: `"ranker"` for its ranker, if it has one, or
                `"prediction"` for its predictions. A ranking model always uses its scores.
            exclude: Items to leave out: one id, a collection of ids, a text `"ITEM,ITEM"`, or the path of a file.
            only: The only items that may be listed, in the same forms as `exclude`.

        Returns:
            An iterator of DataFrames with the columns of `recommend`. Each holds the lists of a block of users, and is
            computed when the iterator reaches it.
        """
        request = self.request(n, min_ratings, context, seen, order, exclude, only)
        step = max(_ROWS_PER_BLOCK // request.n, 1)
        users = np.arange(len(self._users))
        return (self._stored_users_table(users[start : start + step], request) for start in users[::step])

    def similar(self, item: Any, n: int = 10, min_ratings: int | None = None) -> pd.DataFrame:
        """Find the items that are most similar to one item or, for the transitions model, that often come next.

        Args:
            item: The item's id. An item that the model has learnt nothing about is an error.
            n: The maximum number of items to return.
            min_ratings: The number of training interactions that an item needs to be listed. The default is 20, or
                lower on small data.

        Returns:
            A row for each item, the most similar first, with `rank`, `item` and `cosine`. A model with titles adds
            `title`. The given item is left out.
        """
        name, row = _look_up_one(self.item_ids, item)
        cosines = self.model.scorer.similarities(row) if row >= 0 else None
        if cosines is None and row >= 0 and self._counts.items[row]:
            raise UserError(f"This model has no item similarities for {name!r}. Use a model such as iALS.")
        if cosines is None:
            raise UserError(
                f"The model has learnt nothing about item {name!r}. Give a rated item, such as {self.item_ids[0]!r}."
            )
        candidates = self._candidates(self.model.scorer, min_ratings, self._min_ratings_of_similar, keeps_seen=True)
        cosines = np.where(candidates.eligible, cosines, -np.inf)
        cosines[row] = -np.inf
        items, values = best_in_rows(cosines[None], np.arange(len(cosines)), min(_count("n", n), len(cosines)))
        filled = items >= 0
        ranks = np.arange(1, filled.sum() + 1)
        return pd.DataFrame({"rank": ranks, **self._named(items[filled]), "cosine": values[filled]})

    def request(
        self,
        n: int = 10,
        min_ratings: int | None = None,
        context: Context | None = None,
        seen: str | None = None,
        order: str = "ranker",
        exclude: Any = None,
        only: Any = None,
    ) -> ListRequest:
        """Validate the options of a list, as `recommend` describes them, and convert their ids to indices."""
        if seen is not None:
            require_choice("seen", seen, ("exclude", "keep"))
        require_choice("order", order, _ORDERS)
        keeps_seen = self.model.keeps_seen if seen is None else seen == "keep"
        ranker = self.model.ranker if order == "ranker" else None
        candidates = self._candidates(ranker or self.model.scorer, min_ratings, self._min_ratings[order], keeps_seen)
        n = min(_count("n", n), len(self.item_ids))
        codes = encode_one(self.model.context, context)
        return self.filtered(ListRequest(n, candidates, codes, ranker), exclude, only)

    def filtered(self, request: ListRequest, exclude: Any = None, only: Any = None) -> ListRequest:
        """Return the request with these filters applied, in addition to any that it already has."""
        if exclude is None and only is None:
            return request
        return request._replace(candidates=request.candidates.only(self._filters.allowed(exclude, only)))

    def known_users(self, users: Any) -> Ints:
        """Return the users' indices, with -1 for each user that `predict` reports as unknown."""
        _, rows = look_up(self._users, users)
        return np.where(self._known.users[rows], rows, -1)

    def given_history(self, ratings: Mapping[Any, float] | None, items: Any) -> GivenHistory:
        """Convert a request's `ratings` and `items` to interactions."""
        return given_history(ratings, items, self.item_ids, self._known.items, self.model)

    def columns(self, lists: Recommendations) -> dict[str, Any]:
        """Convert lists to table columns with item ids: a row for each filled place, one list after another."""
        filled = lists.items >= 0
        reasons = lists.reasons[filled]
        columns = self._named(lists.items[filled])
        columns |= {"score": lists.scores[filled], "because": _joined(self._item_names, reasons)}
        if self.model.titles:
            columns["because_titles"] = _joined(self._labels, reasons)
        return columns

    def _candidates(self, scorer: Scorer, min_ratings: int | None, default: int, keeps_seen: bool) -> Candidates:
        """Return the items that may be listed. Finding them sorts all the items, so the latest result is cached."""
        least = default if min_ratings is None else _count("min_ratings", min_ratings, least=0)
        cache = self._memo.recent("candidates", (id(scorer), least, keeps_seen))
        candidates = cache("candidates", lambda: Candidates.of(scorer, self.model.training, least, keeps_seen))
        if not candidates.eligible.any():
            raise UserError(f"No item has {least} ratings; the most is {self._counts.items.max()}. Lower min_ratings.")
        return candidates

    def _named(self, items: Ints) -> dict[str, Any]:
        columns = {"item": _texts(self._item_names.take(items))}
        if self.model.titles:
            columns["title"] = _texts(self._titles.take(items))
        return columns

    def _stored_users_table(self, users: Ints, request: ListRequest) -> pd.DataFrame:
        return self._table(self._users[users], recommend_for(self.model, self.model.histories[users], request))

    def _table(self, names: Any, lists: Recommendations) -> pd.DataFrame:
        users, places = np.nonzero(lists.items >= 0)
        return pd.DataFrame({"user": _texts(names).take(users), "rank": places + 1, **self.columns(lists)})


def _look_up_one(known: pd.Index, key: Any) -> tuple[str, int]:
    if not is_scalar(key):
        raise UserError(f"Give one id, not a {type(key).__name__}.")
    names, rows = look_up(known, key)
    return names[0], rows[0]


def _count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Real) or not float(value).is_integer() or value < least:
        raise UserError(f"{name}={value!r} is not valid: it must be a whole number, {least} or more.")
    return int(float(value))


def _texts(texts: Any) -> Any:
    return pd.array(texts, dtype="str")


def _joined(names: Any, rows: Ints) -> Any:
    """Join the names of each row's items with " | ", skipping spare places."""
    filled = rows >= 0
    lists = pa.LargeListArray.from_arrays(np.append(0, np.cumsum(filled.sum(axis=1))), names.take(rows[filled]))
    return _texts(pc.binary_join(lists, pa.scalar(" | ", pa.large_string())))
