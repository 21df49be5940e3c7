"""Synthetic ratings of any size, with biases, low-rank preferences, noise and MovieLens-like skew."""

import numpy as np
import pandas as pd

from recsweep.errors import UserError
from recsweep.ingest.settings import Synthetic
from recsweep.util import memory
from recsweep.util.arrays import Floats, Ints

_USER_SKEW = 1.0  # the standard deviation of log activity
_ITEM_SKEW = 1.6  # the standard deviation of log popularity
_BYTES_PER_RATING = 200


def generate(settings: Synthetic) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Generate a table of ratings from 1 to 5, a user table and an item table.

    The user and item attributes reveal part of the latent factors.
    """
    count = settings.ratings
    n_users = settings.users or round(3 * count**0.5)
    n_items = settings.items or round(2 * count**0.5)
    if count > n_users * n_items:
        raise UserError(
            f"{n_users:,} users and {n_items:,} items make fewer pairs than data.ratings={count}. "
            "Raise data.users or data.items."
        )
    needed = count * _BYTES_PER_RATING + (n_users + n_items) * (8 * settings.rank + 100)
    memory.require(needed, f"Generating {count:,} ratings", "Lower data.ratings, data.users or data.items.")

    random = np.random.default_rng(settings.seed)
    activity = random.lognormal(0, _USER_SKEW, n_users)
    popularity = random.lognormal(0, _ITEM_SKEW, n_items)
    users, items = np.divmod(_distinct_pairs(count, activity, popularity, random), n_items)
    spread = (0.5 / settings.rank) ** 0.25
    p = random.normal(0, spread, (settings.rank, n_users))
    q = random.normal(0, spread, (settings.rank, n_items))
    values = 3.4 + random.normal(0, 0.35, n_users)[users] + random.normal(0, 0.45, n_items)[items]
    for user_factor, item_factor in zip(p, q, strict=True):
        values += user_factor[users] * item_factor[items]
    values += random.normal(0, settings.noise, count)
    ratings = {
        "user": users + 1,
        "item": items + 1,
        "rating": np.clip(np.rint(values), 1, 5).astype(np.int8),
        "time": 1_000_000_000 + 60 * np.arange(count),
    }
    return pd.DataFrame(ratings), _attributes("user", p), _attributes("item", q)


def _distinct_pairs(count: int, activity: Floats, popularity: Floats, random: np.random.Generator) -> Ints:
    """Draw pairs without replacement and in random order, each encoded as user * items + item."""
    if len(activity) * len(popularity) <= 8 * count:
        waits = random.exponential(size=(len(activity), len(popularity))) / np.outer(activity, popularity)
        return random.permutation(np.argpartition(waits.ravel(), count - 1)[:count])
    pairs = np.empty(0, np.int64)
    while len(pairs) < count:
        draws = 2 * (count - len(pairs)) + 100
        users = random.choice(len(activity), draws, p=activity / activity.sum())
        items = random.choice(len(popularity), draws, p=popularity / popularity.sum())
        pairs = pd.unique(np.concatenate([pairs, users * len(popularity) + items]))
    return random.permutation(pairs[:count])


def _attributes(role: str, factors: Floats) -> pd.DataFrame:
    """Derive a group and tags for each user or item from its latent factors."""
    signs = np.where(factors[:2] > 0, "high", "low")
    tags = ["|".join(f"{sign}{number}" for number, sign in enumerate(row)) for row in signs.T]
    return pd.DataFrame({role: np.arange(1, len(tags) + 1), "group": factors.argmax(axis=0), "tags": tags})
