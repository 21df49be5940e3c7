"""Asking a saved model for predictions, lists and similar items, by id."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recsweep.arrays import Floats, Ints, Mask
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
    """Ids are text. Any other id is compared as `str(id)`."""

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

    def predict(self, users: Iterable[Any], items: Iterable[Any]) -> pd.DataFrame:
        """A row for each pair. Where `status` names an unknown id, the prediction rests on the other alone."""
        table = pd.DataFrame({"user": list(map(str, users)), "item": list(map(str, items))}, dtype=str)
        u, i = (
            ids.get_indexer(table[role]).astype(np.int32)
            for ids, role in ((self._users, "user"), (self._items, "item"))
        )
        unknown = ((u < 0) | ~self._known_users[u]) + 2 * ((i < 0) | ~self._known_items[i])
        return table.assign(prediction=self.model.factors.predict(u, i, self.model.scale), status=_STATUS[unknown])

    def recommend(
        self, user: Any = None, n: int = 10, ratings: Mapping[Any, float] | None = None, min_ratings: int | None = None
    ) -> pd.DataFrame:
        """One user's best unseen items. With `ratings`, from item to rating, the user is folded in from them."""
        name = "new" if user is None else str(user)
        row = self._users.get_indexer([name]) if user is not None else np.array([-1])
        if ratings is not None:
            rated = self._with_ratings(row[0], ratings)
            return self._lists([name], self._fold_in(rated), rated, n, self._eligible(min_ratings))
        if row[0] < 0:
            raise UserError(
                f"The model has no user {name!r}; its ids are text such as {self._users[0]!r}. "
                "For a new user, give some ratings with ratings=."
            )
        return self._stored_lists(row, n, self._eligible(min_ratings))

    def recommend_all(self, n: int = 10, min_ratings: int | None = None) -> Iterator[pd.DataFrame]:
        """Everyone's lists, a block of users at a time."""
        eligible = self._eligible(min_ratings)
        cost = max(len(self._items), min(n, len(self._items)) * (1 << 22) // _ROWS_A_BLOCK)
        return (self._stored_lists(rows, n, eligible) for rows in in_blocks(np.arange(len(self._users)), cost))

    def similar(self, item: Any, n: int = 10, min_ratings: int | None = None) -> pd.DataFrame:
        row = self._items.get_indexer([str(item)])[0]
        if not self._unit.any():
            raise UserError("This model has no item factors, so no item is near another. Use another model.")
        if row < 0 or not self._unit[row].any():
            raise UserError(
                f"The model has learnt nothing of item {str(item)!r}. Give a rated item, such as {self._items[0]!r}."
            )
        cosines = np.where(self._eligible(min_ratings), self._unit @ self._unit[row], -np.inf)
        cosines[row] = -np.inf
        (items,), (values,) = best_in_rows(cosines[None], np.arange(len(cosines)), min(_positive(n), len(cosines)))
        items, values = items[items >= 0], values[items >= 0]
        return pd.DataFrame({"rank": np.arange(1, len(items) + 1), **self._named(items), "cosine": values})

    @cached_property
    def _unit(self) -> Floats:
        return unit_rows(self.model.factors.q)

    @cached_property
    def _fold_in(self) -> FoldIn:
        return FoldIn(self.model)

    def _eligible(self, min_ratings: int | None) -> Mask:
        floor = self.min_ratings if min_ratings is None else min_ratings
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
        scale, given = self.model.scale, {str(item): value for item, value in ratings.items()}
        for item, value in given.items():
            if not np.float32(scale.low) <= np.float32(value) <= np.float32(scale.high):
                raise UserError(
                    f"Item {item!r} is rated {value:g}. Use the model's scale, {scale.low:g} to {scale.high:g}."
                )
        rows = self._items.get_indexer(list(given))
        unknown = [item for item, row in zip(given, rows, strict=True) if row < 0 or not self._known_items[row]]
        if len(unknown) == len(given):
            raise UserError(f"The model knows none of the rated items. Its ids are text such as {self._items[0]!r}.")
        if unknown:
            note(f"The model does not know {len(unknown):,} of the rated items, such as {unknown[0]!r}.")
        stored = self.model.rated[[user] if user >= 0 else []]
        merged = dict(zip(stored.indices, stored.data, strict=True)) | dict(zip(rows, given.values(), strict=True))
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
        lists, _ = top_unseen(factors.scores(np.arange(len(names))), rated, eligible, _positive(n))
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


def _positive(n: int) -> int:
    if n < 1:
        raise UserError(f"n={n} is not valid: it must be 1 or more.")
    return n


def _joined(names: Any, rows: Ints) -> list[str]:
    return [" | ".join(names[item] for item in row if item >= 0) for row in rows.tolist()]
