"""Loading model formats 1 (release 0.1.0) and 2 (0.2.0), whose histories have neither order nor times."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from recsweep.data import Histories, Interactions, Sequences
from recsweep.data.dataset import feedback_kind
from recsweep.scorers.base import Scorer, sparse_from
from recsweep.scorers.factors import Factors
from recsweep.scorers.linear import LinearScorer
from recsweep.scorers.weighting import Weighting, log2_1p
from recsweep.serving.saved_model import RANKER_PREFIX, SavedModel, sequence_arrays
from recsweep.util.arrays import Mask

_ADDED_IN_FORMAT_2: dict[str, Any] = {
    "kind": "factors",
    "parts": [],
    "context": [],
    "ranks": False,
    "ranker": None,
    "keeps_seen": False,
    "newest": None,
}


def load_old_model(header: dict[str, Any], arrays: Mapping[str, Any], run: Path) -> SavedModel:
    """Convert an older header and its arrays. `run` is the output folder that the model is in."""
    if header["format"] == 1:
        header = header | _ADDED_IN_FORMAT_2 | {"task": "click" if header["logistic"] else "rating"}
    shape = len(header["users"]), len(header["items"])
    rows = _interactions(arrays, shape)
    scale = dict(header["scale"])
    scale["is_implicit"] = scale.pop("is_log", False)
    header = {
        "period": None,
        **header,
        "scale": scale,
        "data_kind": "log" if scale["is_implicit"] else feedback_kind(rows.values),
        "for_ranking": header["ranks"],
        "cutoff": header["newest"],
        "now": None,
        "follows_time": _was_split_by_time(run),
        "columns": {},
        "recipe": None,
    }
    model = SavedModel.from_stored(header, {**arrays, **sequence_arrays(Sequences.of(rows, shape[0]))})
    _restore_time_decay(model.scorer, arrays, "", shape)
    if model.ranker:
        _restore_time_decay(model.ranker, arrays, RANKER_PREFIX, shape)
    if header["format"] == 1:
        return replace(model, scorer=_Format1Factors.restore(model.scorer.state(), shape))
    return model


class _Format1Factors(Factors):
    """The factors of format 1, which saved the tested model.

    A user whose ratings all fell in the test set has no trained factors, and is folded in for lists.
    """

    def _needs_fold_in(self, histories: Histories) -> Mask:
        is_untrained = histories.training.counts.users[histories.users] == 0
        return histories.needs_fold_in | (is_untrained & (histories.sequences.lengths > 0))


@dataclass(frozen=True)
class _StoredWeighting(Weighting):
    """The weighting of format 2, which saved X with the time decay already applied, and saved no times."""

    stored: sparse.csr_array

    def of_histories(self, histories: Histories) -> sparse.csr_array:
        """Take a stored user's row from X, and count any added interactions as the newest."""
        if not histories.needs_fold_in.any():
            return self.stored[histories.users]
        rows = [self._updated(histories[np.array([n])]) for n in range(len(histories))]
        return sparse.vstack(rows, format="csr")

    def _updated(self, history: Histories) -> sparse.csr_array:
        scale = history.training.scale
        if history.users[0] < 0 or history.added is None or not scale.liked(history.matrix.data).any():
            return super().of_histories(history)
        row = self.stored[history.users].toarray()[0]
        items, values = history.added.items, history.added.values
        if scale.is_implicit:
            totals = replace(history, added=None).matrix.toarray()[0, items]
            power = self.count_weight - 1
            decayed = np.exp2(row[items] / log2_1p(np.where(totals > 0, totals, 1)) ** power) - 1
            row[items] = log2_1p(decayed + values) * log2_1p(totals + values) ** power
        else:
            row[items] = np.where(scale.liked(values), np.maximum(row[items], 1), self.dislike_weight)
        return sparse.csr_array(row[None])


def _restore_time_decay(scorer: Scorer, arrays: Mapping[str, Any], prefix: str, shape: tuple[int, int]) -> None:
    """Give each scorer with a half-life the X that it was saved with."""
    for number, part in enumerate(scorer.state().parts):
        _restore_time_decay(part, arrays, f"{prefix}part{number}_", shape)
    if isinstance(scorer, LinearScorer) and scorer.weighting.half_life:
        stored = sparse_from(f"{prefix}profile", arrays, shape)
        scorer.weighting = _StoredWeighting(**asdict(scorer.weighting), stored=stored)


def _interactions(arrays: Mapping[str, Any], shape: tuple[int, int]) -> Interactions:
    """Join the matrix `rated`, which has one value for each pair, with the other rows of repeated pairs."""
    entries = sparse_from("rated", arrays, shape).tocoo()
    rows = Interactions(entries.row.astype(np.int32), entries.col.astype(np.int32), entries.data)
    if "repeat_users" in arrays:
        rows += Interactions(arrays["repeat_users"], arrays["repeat_items"], arrays["repeat_values"])
    return rows


def _was_split_by_time(run: Path) -> bool:
    """Read from the run's `best.yaml` whether the split was temporal.

    A model logged to MLflow has no `best.yaml`, and is served without a YAML parser.
    """
    if not (best := run / "best.yaml").is_file():
        return False
    import yaml

    with suppress(yaml.YAMLError, KeyError, TypeError):
        return yaml.safe_load(best.read_bytes())["split"]["name"] == "temporal"
    return True  # the stricter assumption: the model is then scored only on rows after its cutoff
