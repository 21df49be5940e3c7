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
from recsweep.scorers.base import Scorer, State, Training
from recsweep.scorers.kinds import KINDS

FORMAT = 2
_HEADER = "model.json"
_ARRAYS = "arrays.npz"
FILES = (f"model/{_HEADER}", f"model/{_ARRAYS}")  # in an output folder


@dataclass(frozen=True)
class SavedModel:
    """A scorer with its ids. `rated` holds every known rating, the test ratings too, so that no list repeats one."""

    scorer: Scorer
    training: Training
    users: list[str]
    items: list[str]
    titles: list[str] | None
    rated: sparse.csr_array
    origin: dict[str, Any]
    context: tuple[Field, ...] = ()

    def save(self, out: OwnFiles) -> None:
        """The scorer's own names stand beside these. A clash is a TypeError, never a silent loss."""
        state = self.scorer.state()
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
        )
        header_name, arrays_name = FILES
        with out.replacing(header_name) as header_draft, out.replacing(arrays_name) as arrays_draft:
            header_draft.write_text(json.dumps(header), encoding="utf-8")
            np.savez(
                arrays_draft,
                **state.arrays,
                rated_values=self.rated.data,
                rated_items=self.rated.indices,
                rated_starts=self.rated.indptr,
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
            if header["format"] == 1:  # it had one kind, and no context
                header |= {"kind": "factors", "context": []}
            if header["format"] > FORMAT or header["kind"] not in KINDS:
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
        rated = sparse.csr_array((arrays["rated_values"], arrays["rated_items"], arrays["rated_starts"]), shape)
        rated.check_format()
        counts = Counts(arrays["user_counts"], arrays["item_counts"])
        if (len(counts.users), len(counts.items)) != shape:
            raise ValueError("its ids and its counts differ in number")
        return cls(
            scorer=KINDS[header["kind"]].restore(State(header, arrays), shape),
            training=Training(Scale(**header["scale"]), counts, header["noise"]),
            users=header["users"],
            items=header["items"],
            titles=header["titles"],
            rated=rated,
            origin=header["origin"],
            context=tuple(Field(**field) for field in header["context"]),
        )


def _model_folder(path: Path) -> Path:
    for folder in (path / "model", path):
        if (folder / _HEADER).is_file():
            return folder
    inner = sorted(path.glob(f"*/model/{_HEADER}"))
    example = f", such as {inner[0].parents[1]}" if inner else ""
    raise UserError(f"{path} holds no saved model. Give the output folder of a run{example}.")
