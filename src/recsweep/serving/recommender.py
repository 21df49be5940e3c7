"""Asking a saved model for predictions, lists and similar items, by id."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsweep.arrays import Floats, Ints, Mask
from recsweep.data.ids import is_one, look_up
from recsweep.errors import UserError
from recsweep.evaluation.ranking import in_blocks, top_unseen
from recsweep.models.factors import Factors
from recsweep.models.selection import best_in_rows
from recsweep.progress import note
from recsweep.serving.fold_in import FoldIn
from recsweep.serving.nearness import nearest_among, unit_rows
from recsweep.serving.saved import SavedModel

_FLOOR = 20
_FEWEST_ELIGIBLE = 100
_REASONS = 3
_ROWS_A_BLOCK = 50_000
_STATUS = np.array(["ok", "unknown user", "unknown item", "unknown user and item"], dtype=object)


class Recommender:
    """Ids are text. Any other id becomes text as it would in a DataFrame of ratings."""

    def __init__(self, model: SavedModel) -> None:
        self.model = model
        self._users, self._items = pd.Index(model.users), pd.Index(model.items)
        self._item_names = np.array(model.items, dtype=object)
        self._titles = np.array(model.titles or [], dtype=object)
        self._known_users, self._known_items = model.known_users, model.known_items

    @cached_property
    def min_ratings(self) -> int:
        """The default floor on an item's rating count: 20, or as many as leave enough items to choose from."""
        counts = np.sort(self.model.item_counts[self.model.item_counts > 0])[::-1]
        return int(np.clip(counts[min(_FEWEST_ELIGIBLE, len(counts) * 3 // 4)], min(2, counts[0]), _FLOOR))

    def predict(self, users: Any, items: Any) -> pd.DataFrame:
        """A row for each pair; one id goes with every id of the other side.

        Where `status` names an unknown id, the prediction rests on the other alone.
        """
        user_texts, u = look_up(self._users, users)
        item_texts, i = look_up(self._items, items)
        if len(u) != len(i) and not is_one(users) and not is_one(items):
            raise UserError(f"predict got {len(u):,} users and {len(i):,} items. Give one of each for every pair.")
        user_rows, item_rows = np.broadcast_arrays(np.arange(len(u)), np.arange(len(i)))
        table = pd.DataFrame({"user": user_texts[user_rows], "item": item_texts[item_rows]})
        u, i = u[user_rows], i[item_rows]
        unknown = ((u < 0) | ~self._known_users[u]) + 2 * ((i < 0) | ~self._known_items[i])
        return table.assign(prediction=self.model.factors.predict(u, i, self.model.scale), status=_STATUS[unknown])

    def recommend(
        self, user: Any = None, n: int = 10, ratings: Mapping[Any, float] | None = None, min_ratings: int | None = None
    ) -> pd.DataFrame:
        """One user's best unseen items. With `ratings`, from item to rating, the user is folded in from them."""
        name, row = ("new", -1) if user is None else _look_up_one(self._users, user)
        if ratings is not None:
            rated = self._with_ratings(row, ratings)
            return self._lists([name], self._fold_in(rated), rated, n, self._eligible(min_ratings))
        if row < 0:
            raise UserError(
                f"The model has no user {name!r}; its ids are text such as {self._users[0]!r}. "
                "For a new user, give some ratings with ratings=."
            )
        return self._stored_lists(np.array([row]), n, self._eligible(min_ratings))

    def recommend_all(self, n: int = 10, min_ratings: int | None = None) -> Iterator[pd.DataFrame]:
        """Everyone's lists, a block of users at a time."""
        eligible = self._eligible(min_ratings)
        cost = max(len(self._items), min(_count("n", n), len(self._items)) * (1 << 22) // _ROWS_A_BLOCK)
        return (self._stored_lists(rows, n, eligible) for rows in in_blocks(np.arange(len(self._users)), cost))

    def similar(self, item: Any, n: int = 10, min_ratings: int | None = None) -> pd.DataFrame:
        name, row = _look_up_one(self._items, item)
        if not self._unit.any():
            raise UserError("This model has no item factors, so no item is near another. Use another model.")
        if row < 0 or not self._unit[row].any():
            raise UserError(
                f"The model has learnt nothing of item {name!r}. Give a rated item, such as {self._items[0]!r}."
            )
        cosines = np.where(self._eligible(min_ratings), self._unit @ self._unit[row], -np.inf)
        cosines[row] = -np.inf
        (items,), (values,) = best_in_rows(cosines[None], np.arange(len(cosines)), min(_count("n", n), len(cosines)))
        items, values = items[items >= 0], values[items >= 0]
        return pd.DataFrame({"rank": np.arange(1, len(items) + 1), **self._named(items), "cosine": values})

    @cached_property
    def _unit(self) -> Floats:
        return unit_rows(self.model.factors.q)

    @cached_property
    def _fold_in(self) -> FoldIn:
        return FoldIn(self.model)

    def _eligible(self, min_ratings: int | None) -> Mask:
        floor = self.min_ratings if min_ratings is None else _count("min_ratings", min_ratings, least=0)
        eligible = (self.model.item_counts >= floor) & self._known_items
        if not eligible.any():
            raise UserError(
                f"No item has {floor} ratings; the most is {self.model.item_counts.max()}. Lower min_ratings."
            )
        return eligible

    def _named(self, items: Ints) -> dict[str, Any]:
        return {"item": self._item_names[items]} | ({"title": self._titles[items]} if len(self._titles) else {})

    def _with_ratings(self, user: int, ratings: Mapping[Any, float]) -> sparse.csr_array:
        """The user's stored ratings, if any, updated with these."""
        if not isinstance(ratings, Mapping | pd.Series):
            raise UserError(f"ratings must map each item to its rating, and is a {type(ratings).__name__}.")
        scale = self.model.scale
        names, rows = look_up(self._items, ratings.keys())
        given = [value for _, value in ratings.items()]
        for item, value in zip(names, given, strict=True):
            if not isinstance(value, Real):
                raise UserError(f"Item {item!r} is rated {value!r}. Give a number.")
            if not np.float32(scale.low) <= np.float32(value) <= np.float32(scale.high):
                raise UserError(
                    f"Item {item!r} is rated {value:g}. Use the model's scale, {scale.low:g} to {scale.high:g}."
                )
        unknown = [item for item, row in zip(names, rows, strict=True) if row < 0 or not self._known_items[row]]
        if len(unknown) == len(given):
            raise UserError(f"The model knows none of the rated items. Its ids are text such as {self._items[0]!r}.")
        if unknown:
            note(f"The model does not know {len(unknown):,} of the rated items, such as {unknown[0]!r}.")
        stored = self.model.rated[[user] if user >= 0 else []]
        merged = dict(zip(stored.indices, stored.data, strict=True)) | dict(zip(rows, given, strict=True))
        merged.pop(-1, None)
        values = np.array(list(merged.values()), np.float32)
        return sparse.csr_array((values, list(merged), [0, len(merged)]), (1, len(self._items)))

    def _stored_lists(self, rows: Ints, n: int, eligible: Mask) -> pd.DataFrame:
        """A user whose ratings all fell in the test set was not trained on, and is folded in from them."""
        trained, rated = self.model.factors, self.model.rated[rows]
        factors = replace(trained, user_bias=trained.user_bias[rows], p=trained.p[rows])
        late = np.flatnonzero((self.model.user_counts[rows] == 0) & (np.diff(rated.indptr) > 0))
        if len(late):
            folded = self._fold_in(rated[late])
            factors.user_bias[late], factors.p[late] = folded.user_bias, folded.p
        return self._lists(self._users[rows], factors, rated, n, eligible)

    def _lists(self, names: Any, factors: Factors, rated: sparse.csr_array, n: int, eligible: Mask) -> pd.DataFrame:
        lists, _ = top_unseen(factors.scores(np.arange(len(names))), rated, eligible, _count("n", n))
        users, places = np.nonzero(lists >= 0)
        items = lists[users, places]
        liked = rated.copy()
        liked.data = self.model.scale.liked(rated.data) & eligible[rated.indices]
        liked.eliminate_zeros()
        reasons = nearest_among(self._unit, lists, liked, _REASONS)[users, places]
        columns = {"user": np.asarray(names, dtype=object)[users], "rank": places + 1, **self._named(items)}
        columns["score"] = factors.predict(users.astype(np.int32), items, self.model.scale)
        columns["because"] = _joined(self._item_names, reasons)
        return pd.DataFrame(columns | ({"because_titles": _joined(self._titles, reasons)} if len(self._titles) else {}))


def _look_up_one(known: pd.Index, key: Any) -> tuple[str, int]:
    if not is_one(key):
        raise UserError(f"Give one id, not a {type(key).__name__}.")
    (name,), (row,) = look_up(known, key)
    return name, row


def _count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Real) or not float(value).is_integer() or value < least:
        raise UserError(f"{name}={value!r} is not valid: it must be a whole number, {least} or more.")
    return int(float(value))


def _joined(names: Any, rows: Ints) -> list[str]:
    return [" | ".join(names[item] for item in row if item >= 0) for row in rows.tolist()]
