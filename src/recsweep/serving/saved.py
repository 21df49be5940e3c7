"""A model on disk: `model.json` and `arrays.npz`. Loading one runs no code."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from recsweep.data.context import Field
from recsweep.data.folds import Counts
from recsweep.data.scale import Scale
from recsweep.errors import UserError, first_line
from recsweep.ownership import OwnFiles
from recsweep.scorers.base import Scorer, State, Training, sparse_arrays, sparse_from
from recsweep.scorers.kinds import KINDS

FORMAT = 2
_HEADER = "model.json"
_ARRAYS = "arrays.npz"
FILES = (f"model/{_HEADER}", f"model/{_ARRAYS}")  # in an output folder
_RANKER = "ranker_"  # before the names of its arrays
_OF_FORMAT_1: dict[str, Any] = {"kind": "factors", "context": [], "ranks": False, "ranker": None, "keeps_seen": False}


@dataclass(frozen=True)
class SavedModel:
    """A scorer with its ids. `rated` holds every known rating or count, so that no list repeats an item.

    A scorer that `ranks` orders its own lists, and predicts no value. Any other may have a `ranker` beside it.
    """

    scorer: Scorer
    training: Training
    users: list[str]
    items: list[str]
    titles: list[str] | None
    rated: sparse.csr_array
    origin: dict[str, Any]
    context: tuple[Field, ...] = ()
    ranks: bool = False
    ranker: Scorer | None = None
    keeps_seen: bool = False

    def save(self, out: OwnFiles) -> None:
        """The scorer's own names stand beside these. A clash is a TypeError, never a silent loss."""
        state = self.scorer.state()
        ranker = self.ranker.state() if self.ranker else State({}, {})
        header = dict(
            format=FORMAT,
            kind=self.scorer.kind,
            origin=self.origin,
            **state.values,
            scale=self.training.scale._asdict(),
            noise=self.training.noise,
            users=self.users,
            items=self.items,
            titles=self.titles,
            context=[asdict(field) for field in self.context],
            ranks=self.ranks,
            ranker={"kind": self.ranker.kind, **ranker.values} if self.ranker else None,
            keeps_seen=self.keeps_seen,
        )
        header_name, arrays_name = FILES
        with out.replacing(header_name) as header_draft, out.replacing(arrays_name) as arrays_draft:
            header_draft.write_text(json.dumps(header), encoding="utf-8")
            np.savez(
                arrays_draft,
                **state.arrays,
                **{f"{_RANKER}{name}": array for name, array in ranker.arrays.items()},
                **sparse_arrays("rated", self.rated),
                user_counts=self.training.counts.users,
                item_counts=self.training.counts.items,
            )
            out.check(header_name)
            (out.folder / header_name).unlink(missing_ok=True)  # an old header must never describe new arrays

    @classmethod
    def load(cls, path: Path) -> Self:
        """`path` is a run's output folder, or the `model` folder in it."""
        folder = _model_folder(path)
        try:
            header = json.loads((folder / _HEADER).read_bytes())
            if header["format"] == 1:
                header |= _OF_FORMAT_1
            if header["format"] > FORMAT or any(
                each["kind"] not in KINDS for each in (header, header["ranker"]) if each
            ):
                raise UserError(f"The model in {folder} was saved by a newer recsweep. Upgrade to load it.")
            with (folder / _ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return cls._from(header, dict(arrays))
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(
                f"The model in {folder} is damaged ({first_line(error)}). Delete it, and run its sweep again."
            ) from error

    @classmethod
    def _from(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        shape = len(header["users"]), len(header["items"])
        counts = Counts(arrays["user_counts"], arrays["item_counts"])
        if (len(counts.users), len(counts.items)) != shape:
            raise ValueError("its ids and its counts differ in number")
        return cls(
            scorer=KINDS[header["kind"]].restore(State(header, arrays), shape),
            training=Training(Scale(**header["scale"]), counts, header["noise"]),
            users=header["users"],
            items=header["items"],
            titles=header["titles"],
            rated=sparse_from("rated", arrays, shape),
            origin=header["origin"],
            context=tuple(Field(**field) for field in header["context"]),
            ranks=header["ranks"],
            ranker=_ranker(header["ranker"], arrays, shape) if header["ranker"] else None,
            keeps_seen=header["keeps_seen"],
        )


def _ranker(values: Mapping[str, Any], arrays: Mapping[str, Any], shape: tuple[int, int]) -> Scorer:
    own = {name.removeprefix(_RANKER): array for name, array in arrays.items() if name.startswith(_RANKER)}
    return KINDS[values["kind"]].restore(State(values, own), shape)


def _model_folder(path: Path) -> Path:
    for folder in (path / "model", path):
        if (folder / _HEADER).is_file():
            return folder
    inner = sorted(path.glob(f"*/model/{_HEADER}"))
    example = f", such as {inner[0].parents[1]}" if inner else ""
    raise UserError(f"{path} holds no saved model. Give the output folder of a run{example}.")
