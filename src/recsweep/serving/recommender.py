"""Asking a saved model for predictions, lists and similar items, by id."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from recsweep.arrays import Floats, Ints, Mask
from recsweep.data.context import Context, encode, one_context
from recsweep.data.ids import is_one, look_up
from recsweep.data.ratings import Ratings
from recsweep.errors import UserError, suggest
from recsweep.kernels.selection import best_in_rows
from recsweep.progress import note
from recsweep.scorers.base import Scorer
from recsweep.scorers.top import in_blocks, top_unseen
from recsweep.serving.saved import SavedModel

_FLOOR = 20
_FEWEST_ELIGIBLE = 100
_REASONS = 3
_ROWS_A_BLOCK = 50_000
_STATUS = np.array(["ok", "unknown user", "unknown item", "unknown user and item", "unknown context"], dtype=object)


class _Request(NamedTuple):
    """What is asked of every list: its length, the items that it may hold, and the codes of its context."""

    n: int
    eligible: Mask
    keeps_seen: bool
    context: Ints


class _Lists(NamedTuple):
    """Users x places arrays. A spare place holds item -1."""

    items: Ints
    predictions: Floats


class Recommender:
    """Ids are text. Any other id becomes text as it would in a DataFrame of ratings."""

    def __init__(self, model: SavedModel) -> None:
        self.model = model
        self._scale = model.training.scale
        self._counts = model.training.counts
        self._known = model.scorer.known(model.training)
        self._users = pd.Index(model.users)
        self._items = pd.Index(model.items)
        self._item_names = np.array(model.items, dtype=object)
        self._titles = np.array(model.titles or [], dtype=object)

    @cached_property
    def min_ratings(self) -> int:
        """The default floor on an item's rating count: 20, or as many as leave enough items to choose from."""
        counts = np.sort(self._counts.items[self._counts.items > 0])[::-1]
        enough = min(_FEWEST_ELIGIBLE, len(counts) * 3 // 4)
        return int(np.clip(counts[enough], min(2, counts[0]), _FLOOR))

    def predict(self, users: Any, items: Any, context: Context | None = None) -> pd.DataFrame:
        """A row for each pair; one id goes with every id of the other side.

        Where `status` names an unknown id, the prediction rests on the other alone. A model that was trained with
        context needs each field in `context`, as one value or a value for each pair.
        """
        user_texts, u = look_up(self._users, users)
        item_texts, i = look_up(self._items, items)
        if len(u) != len(i) and not is_one(users) and not is_one(items):
            raise UserError(f"predict got {len(u):,} users and {len(i):,} items. Give one of each for every pair.")
        user_rows, item_rows = np.broadcast_arrays(np.arange(len(u)), np.arange(len(i)))
        u = u[user_rows]
        i = i[item_rows]
        unknown_user = (u < 0) | ~self._known.users[u]
        unknown_item = (i < 0) | ~self._known.items[i]
        codes = encode(self.model.context, context, len(u))
        status = unknown_user + 2 * unknown_item
        status[(status == 0) & (codes < 0).any(axis=1)] = 4
        columns = {
            "user": user_texts[user_rows],
            "item": item_texts[item_rows],
            "prediction": self.model.scorer.predict_rows(
                Ratings(u, i, np.zeros(len(u), np.float32), codes), self._scale
            ),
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
        seen: str = "exclude",
    ) -> pd.DataFrame:
        """One user's best unseen items. With `ratings`, from item to rating, the user is folded in from them.

        A field that `context` leaves out stands at its average.
        """
        name, row = ("new", -1) if user is None else _look_up_one(self._users, user)
        request = self._request(n, min_ratings, context, seen)
        if ratings is not None:
            history = self._with_ratings(row, ratings)
            return self._table([name], self._folded_in_lists(history, request), history, request.eligible)
        if row < 0:
            raise UserError(
                f"The model has no user {name!r}; its ids are text such as {self._users[0]!r}. "
                "For a new user, give some ratings with ratings=."
            )
        return self._stored_users_table(self.model.scorer.in_context(request.context), np.array([row]), request)

    def recommend_all(
        self, n: int = 10, min_ratings: int | None = None, context: Context | None = None, seen: str = "exclude"
    ) -> Iterator[pd.DataFrame]:
        """Everyone's lists, a block of users at a time."""
        request = self._request(n, min_ratings, context, seen)
        scorer = self.model.scorer.in_context(request.context)
        blocks = in_blocks(np.arange(len(self._users)), len(self._items), most=_ROWS_A_BLOCK // request.n)
        return (self._stored_users_table(scorer, users, request) for users in blocks)

    def similar(self, item: Any, n: int = 10, min_ratings: int | None = None) -> pd.DataFrame:
        name, row = _look_up_one(self._items, item)
        cosines = self.model.scorer.similarities(row) if row >= 0 else None
        if cosines is None:
            raise UserError(
                f"The model has learnt nothing of item {name!r}. Give a rated item, such as {self._items[0]!r}."
            )
        cosines = np.where(self._eligible(min_ratings), cosines, -np.inf)
        cosines[row] = -np.inf
        items, values = best_in_rows(cosines[None], np.arange(len(cosines)), min(_count("n", n), len(cosines)))
        filled = items >= 0
        ranks = np.arange(1, filled.sum() + 1)
        return pd.DataFrame({"rank": ranks, **self._named(items[filled]), "cosine": values[filled]})

    def _request(self, n: int, min_ratings: int | None, context: Context | None, seen: str) -> _Request:
        if seen not in ("exclude", "keep"):
            raise UserError(f"seen={seen} is not a choice. {suggest(str(seen), ('exclude', 'keep'))}")
        n = min(_count("n", n), len(self._items))
        return _Request(n, self._eligible(min_ratings), seen == "keep", one_context(self.model.context, context))

    def _eligible(self, min_ratings: int | None) -> Mask:
        floor = self.min_ratings if min_ratings is None else _count("min_ratings", min_ratings, least=0)
        eligible = (self._counts.items >= floor) & self._known.items
        if not eligible.any():
            raise UserError(f"No item has {floor} ratings; the most is {self._counts.items.max()}. Lower min_ratings.")
        return eligible

    def _named(self, items: Ints) -> dict[str, Any]:
        columns = {"item": self._item_names[items]}
        if self.model.titles:
            columns["title"] = self._titles[items]
        return columns

    def _with_ratings(self, user: int, ratings: Mapping[Any, float]) -> sparse.csr_array:
        """The user's stored ratings, if any, updated with these."""
        if not isinstance(ratings, Mapping | pd.Series):
            raise UserError(f"ratings must map each item to its rating, and is a {type(ratings).__name__}.")
        low, high, _ = self._scale
        names, rows = look_up(self._items, ratings.keys())
        given = [value for _, value in ratings.items()]
        for item, value in zip(names, given, strict=True):
            if not isinstance(value, Real):
                raise UserError(f"Item {item!r} is rated {value!r}. Give a number.")
            if not np.float32(low) <= np.float32(value) <= np.float32(high):
                raise UserError(f"Item {item!r} is rated {value:g}. Use the model's scale, {low:g} to {high:g}.")
        unknown = [item for item, row in zip(names, rows, strict=True) if row < 0 or not self._known.items[row]]
        if len(unknown) == len(given):
            raise UserError(f"The model knows none of the rated items. Its ids are text such as {self._items[0]!r}.")
        if unknown:
            note(f"The model does not know {len(unknown):,} of the rated items, such as {unknown[0]!r}.")
        stored = self.model.rated[[user] if user >= 0 else []]
        merged = dict(zip(stored.indices, stored.data, strict=True)) | dict(zip(rows, given, strict=True))
        merged.pop(-1, None)
        values = np.array(list(merged.values()), np.float32)
        return sparse.csr_array((values, list(merged), [0, len(merged)]), (1, len(self._items)))

    def _stored_users_table(self, scorer: Scorer, users: Ints, request: _Request) -> pd.DataFrame:
        """A user whose ratings all fell in the test set was not trained on, and is folded in from them."""
        histories = self.model.rated[users]
        lists = self._lists(scorer, users, histories, request)
        late = np.flatnonzero((self._counts.users[users] == 0) & (np.diff(histories.indptr) > 0))
        if len(late):
            folded_in = self._folded_in_lists(histories[late], request)
            lists.items[late] = folded_in.items
            lists.predictions[late] = folded_in.predictions
        return self._table(self._users[users], lists, histories, request.eligible)

    def _folded_in_lists(self, histories: sparse.csr_array, request: _Request) -> _Lists:
        scorer = self.model.scorer.fold_in(histories, self.model.training).in_context(request.context)
        return self._lists(scorer, np.arange(histories.shape[0]), histories, request)

    def _lists(self, scorer: Scorer, users: Ints, histories: sparse.csr_array, request: _Request) -> _Lists:
        items = top_unseen(scorer, users, histories, request.eligible, request.n, request.keeps_seen)
        each_place = np.repeat(users.astype(np.int32), items.shape[1])
        return _Lists(items, scorer.predict(each_place, items.ravel(), self._scale).reshape(items.shape))

    def _table(self, names: Any, lists: _Lists, histories: sparse.csr_array, eligible: Mask) -> pd.DataFrame:
        liked = histories.copy()
        liked.data = self._scale.liked(histories.data) & eligible[histories.indices]
        liked.eliminate_zeros()
        filled = lists.items >= 0
        users, places = np.nonzero(filled)
        reasons = self.model.scorer.reasons(lists.items, liked, _REASONS)[filled]
        columns = {
            "user": np.asarray(names, dtype=object)[users],
            "rank": places + 1,
            **self._named(lists.items[filled]),
            "score": lists.predictions[filled],
            "because": _joined(self._item_names, reasons),
        }
        if self.model.titles:
            columns["because_titles"] = _joined(self._titles, reasons)
        return pd.DataFrame(columns)


def _look_up_one(known: pd.Index, key: Any) -> tuple[str, int]:
    if not is_one(key):
        raise UserError(f"Give one id, not a {type(key).__name__}.")
    names, rows = look_up(known, key)
    return names[0], rows[0]


def _count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Real) or not float(value).is_integer() or value < least:
        raise UserError(f"{name}={value!r} is not valid: it must be a whole number, {least} or more.")
    return int(float(value))


def _joined(names: Any, rows: Ints) -> list[str]:
    return [" | ".join(names[item] for item in row if item >= 0) for row in rows.tolist()]
