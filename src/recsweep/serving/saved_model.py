"""A model on disk: `model.json` and `arrays.npz`. Loading one runs no code.

The arrays carry their own copy of the header, which wins. So one rename replaces a model, and neither a reader nor a
kill can pair the ids of one with the arrays of another.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from recsweep.data.context import ContextField
from recsweep.data.dataset import DataKind, Dataset
from recsweep.data.entities import Entities
from recsweep.data.interactions import Interactions
from recsweep.data.scale import IMPLICIT, Scale
from recsweep.data.training_set import Counts
from recsweep.errors import UserError, first_line
from recsweep.scorers.base import Scorer, ScorerState, TrainingInfo, sparse_arrays, sparse_from
from recsweep.scorers.registry import NewerFormat, deserialise, serialise
from recsweep.scorers.top_n import default_min_ratings
from recsweep.util.ownership import OwnedFiles

FORMAT = 2
_HEADER = "model.json"
_ARRAYS = "arrays.npz"
MODEL_FILES = (f"model/{_HEADER}", f"model/{_ARRAYS}")  # in an output folder
_RANKER = "ranker_"  # before the names of its arrays
_REPEATS = ("repeat_users", "repeat_items", "repeat_values")


@dataclass(frozen=True)
class SavedModel:
    """A scorer with its ids, and the rows that it was trained on.

    `rated` has a value for each pair: a log's total, or else the highest, whose other rows are in `repeats`. `newest`
    is the time of the last row, and `period` runs from the first to the last but for any stragglers. A scorer that
    `ranks` orders its own lists, and any other may have a `ranker`.
    """

    scorer: Scorer
    training: TrainingInfo
    users: list[str]
    items: list[str]
    titles: list[str] | None
    rated: sparse.csr_array
    origin: dict[str, Any]
    context: tuple[ContextField, ...] = ()
    task: str = "rating"
    ranks: bool = False
    ranker: Scorer | None = None
    keeps_seen: bool = False
    repeats: Interactions | None = None
    newest: float | None = None
    period: list[float] | None = None

    @property
    def scale_of_scores(self) -> Scale:
        return IMPLICIT if self.ranks else self.training.scale

    def floor(self, order: str = "ranker") -> int:
        """The default of `min_ratings` in a list. A ranker needs none, as it knows that a rare item is rare."""
        is_ranked = self.ranks or (self.ranker is not None and order == "ranker")
        return 0 if is_ranked else default_min_ratings(self.training.counts)

    @cached_property
    def data(self) -> Dataset:
        """What it was trained on, without times or context."""
        entries = self.rated.tocoo()
        rows = Interactions(entries.row.astype(np.int32), entries.col.astype(np.int32), entries.data)
        if self.repeats:
            rows += self.repeats
        kind: DataKind = "clicks" if np.isin(rows.values, (0, 1)).all() else "ratings"
        kind = "log" if self.training.scale.is_log else kind
        return Dataset("the model", rows, Entities(self.users), Entities(self.items), kind=kind, context=self.context)

    def save(self, out: OwnedFiles) -> None:
        """The scorer's own names stand beside these. A clash is a TypeError, never a silent loss."""
        state = serialise(self.scorer)
        ranker = serialise(self.ranker, _RANKER) if self.ranker else ScorerState({}, {})
        header = dict(
            format=FORMAT,
            origin=self.origin,
            **state.values,
            scale=self.training.scale._asdict(),
            noise=self.training.noise,
            users=self.users,
            items=self.items,
            titles=self.titles,
            context=[asdict(field) for field in self.context],
            task=self.task,
            ranks=self.ranks,
            ranker=ranker.values or None,
            keeps_seen=self.keeps_seen,
            newest=self.newest,
            period=self.period,
        )
        text = json.dumps(header).encode()
        header_name, arrays_name = MODEL_FILES
        out.check(header_name)
        with out.replacing(arrays_name) as draft:
            np.savez(
                draft,
                header=np.frombuffer(text, np.uint8),
                **state.arrays,
                **ranker.arrays,
                **sparse_arrays("rated", self.rated),
                **(dict(zip(_REPEATS, self.repeats.arrays, strict=True)) if self.repeats else {}),
                user_counts=self.training.counts.users,
                item_counts=self.training.counts.items,
            )
        out.write(header_name, text)

    @classmethod
    def load(cls, path: Path) -> Self:
        """`path` is a run's output folder, or the `model` folder in it."""
        folder = _model_folder(path)
        try:
            text = (folder / _HEADER).read_bytes()
            header = _header(text)
            with (folder / _ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            if "header" in arrays and (own := arrays["header"].tobytes()) != text:
                header = _header(own)
            return cls._from(header, arrays)
        except NewerFormat:
            raise UserError(f"The model in {folder} was saved by a newer recsweep. Upgrade to load it.") from None
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(
                f"The model in {folder} is damaged ({first_line(error)}). Delete it, and run its command again."
            ) from error

    @classmethod
    def _from(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        shape = len(header["users"]), len(header["items"])
        counts = Counts(arrays["user_counts"], arrays["item_counts"])
        if (len(counts.users), len(counts.items)) != shape:
            raise ValueError("its ids and its counts differ in number")
        scorer = deserialise(header, arrays, shape)
        rated = sparse_from("rated", arrays, shape)
        return cls(
            scorer=scorer,
            training=TrainingInfo(
                Scale(**header["scale"]), counts, header["noise"], rated if header["ranks"] else None
            ),
            users=header["users"],
            items=header["items"],
            titles=header["titles"],
            rated=rated,
            origin=header["origin"],
            context=tuple(ContextField(**field) for field in header["context"]),
            task=header["task"],
            ranks=header["ranks"],
            ranker=deserialise(header["ranker"], arrays, shape, _RANKER) if header["ranker"] else None,
            keeps_seen=header["keeps_seen"],
            repeats=Interactions(*(arrays[name] for name in _REPEATS)) if _REPEATS[0] in arrays else None,
            newest=header["newest"],
            period=header.get("period"),
        )


def has_saved_model(out: Path) -> bool:
    return (out / MODEL_FILES[0]).is_file()


def _model_folder(path: Path) -> Path:
    for folder in (path / "model", path):
        if (folder / _HEADER).is_file():
            return folder
    inner = sorted(path.glob(f"*/model/{_HEADER}"))
    example = f", such as {inner[0].parents[1]}" if inner else ""
    raise UserError(f"{path} holds no saved model. Give the output folder of a run{example}.")


def _header(text: bytes) -> dict[str, Any]:
    """In today's format."""
    header = json.loads(text)
    if header["format"] > FORMAT:
        raise NewerFormat
    if header["format"] == 1:
        header |= {"kind": "factors", "parts": [], "task": "click" if header["logistic"] else "rating"}
        header |= {"context": [], "ranks": False, "ranker": None, "keeps_seen": False, "newest": None}
    return header
