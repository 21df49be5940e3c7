"""Any scorer's top-n lists, in a bounded amount of memory."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from recsweep.arrays import Ints, Mask
from recsweep.kernels.selection import best_in_rows
from recsweep.scorers.base import Scorer

_BLOCK_CELLS = 1 << 22


def in_blocks(users: Ints, items: int, most: int = _BLOCK_CELLS) -> Iterator[Ints]:
    """Users in groups of at `most` this many, whose scores for all items take a bounded amount of memory."""
    step = max(1, min(_BLOCK_CELLS // items, most))
    for start in range(0, len(users), step):
        yield users[start : start + step]


def top_unseen(
    scorer: Scorer, users: Ints, histories: sparse.csr_array, eligible: Mask, count: int, keep_seen: bool = False
) -> Ints:
    """Each user's best eligible items, outside their history unless `keep_seen`, with -1 in spare places."""
    scores = scorer.scores(users, histories)
    scores += np.where(eligible, np.float32(0), np.float32(-np.inf))
    if not keep_seen:
        rows = np.repeat(np.arange(len(users)), np.diff(histories.indptr))
        scores[rows, histories.indices] = -np.inf
    items, _ = best_in_rows(scores, np.arange(len(eligible)), min(count, len(eligible)))
    return items
