"""A model on disk: `model.json` and `arrays.npz`. Loading one runs no code."""

import json
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from recsweep.arrays import Ints, Mask
from recsweep.data.ratings import Scale
from recsweep.errors import UserError, first_line
from recsweep.models.factors import Factors
from recsweep.ownership import OwnFiles

FORMAT = 1
_HEADER, _ARRAYS = "model.json", "arrays.npz"
FILES = (f"model/{_HEADER}", f"model/{_ARRAYS}")  # in an output folder


@dataclass(frozen=True)
class SavedModel:
    """Factors with their ids.

    `rated` holds every known rating, the test ratings too, so that no list repeats one. The counts are of
    training ratings alone. `noise` is the variance of validation errors on the 1-5 scale.
    """

    factors: Factors
    scale: Scale
    users: list[str]
    items: list[str]
    titles: list[str] | None
    rated: sparse.csr_array
    user_counts: Ints
    item_counts: Ints
    noise: float
    origin: dict[str, Any]

    @property
    def known_users(self) -> Mask:
        """Those that the model has learnt about, from ratings or from attributes."""
        return (self.user_counts > 0) | (self.factors.user_bias != 0)

    @property
    def known_items(self) -> Mask:
        return (self.item_counts > 0) | (self.factors.item_bias != 0)

    def save(self, out: OwnFiles) -> None:
        factors = self.factors
        header = {
            "format": FORMAT,
            "origin": self.origin,
            "mean": factors.mean,
            "logistic": factors.logistic,
            "bias_free": factors.bias_free,
            "scale": asdict(self.scale),
            "noise": self.noise,
            "users": self.users,
            "items": self.items,
            "titles": self.titles,
        }
        header_name, arrays_name = FILES
        with out.replacing(header_name) as header_draft, out.replacing(arrays_name) as arrays_draft:
            header_draft.write_text(json.dumps(header), encoding="utf-8")
            np.savez(
                arrays_draft,
                user_bias=factors.user_bias,
                item_bias=factors.item_bias,
                p=factors.p,
                q=factors.q,
                rated_values=self.rated.data,
                rated_items=self.rated.indices,
                rated_starts=self.rated.indptr,
                user_counts=self.user_counts,
                item_counts=self.item_counts,
            )
            out.check(header_name)
            (out.folder / header_name).unlink(missing_ok=True)  # an old header must never describe new arrays

    @classmethod
    def load(cls, path: Path) -> Self:
        """`path` is a run's output folder, or the `model` folder in it."""
        folder = path / "model" if (path / "model" / _HEADER).exists() else path
        if not (folder / _HEADER).is_file():
            inner = next((found.parents[1] for found in sorted(path.glob(f"*/model/{_HEADER}"))), None)
            raise UserError(
                f"{path} holds no saved model. Give the output folder of a run{f', such as {inner}' if inner else ''}."
            )
        try:
            header = json.loads((folder / _HEADER).read_bytes())
            if header["format"] > FORMAT:
                raise UserError(f"The model in {folder} was saved by a newer recsweep. Upgrade to load it.")
            with (folder / _ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return cls._from(header, arrays)
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(
                f"The model in {folder} is damaged ({first_line(error)}). Delete it, and run its sweep again."
            ) from error

    @classmethod
    def _from(cls, header: dict[str, Any], arrays: Any) -> Self:
        weights = arrays["user_bias"], arrays["item_bias"], arrays["p"], arrays["q"]
        factors = Factors(header["mean"], *weights, logistic=header["logistic"], bias_free=header["bias_free"])
        shape = len(header["users"]), len(header["items"])
        rated = sparse.csr_array((arrays["rated_values"], arrays["rated_items"], arrays["rated_starts"]), shape)
        rated.check_format()
        counts = arrays["user_counts"], arrays["item_counts"]
        if not shape == (len(factors.p), len(factors.q)) == (len(counts[0]), len(counts[1])):
            raise ValueError("its ids and its arrays differ in number")
        names = header["users"], header["items"], header["titles"]
        return cls(factors, Scale(**header["scale"]), *names, rated, *counts, header["noise"], header["origin"])
