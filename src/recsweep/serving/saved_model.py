"""A model on disk: `model.json` and `arrays.npz`. Loading one runs no stored code.

The arrays carry their own copy of the header, which takes precedence. One rename therefore replaces a model, and
neither a reader nor a crash can pair the ids of one model with the arrays of another.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from recsweep.data import (
    IMPLICIT,
    Counts,
    DataKind,
    Dataset,
    Entities,
    EventTypes,
    Histories,
    Scale,
    Sequences,
    TrainingInfo,
)
from recsweep.data.context import ContextField
from recsweep.errors import UserError, first_line
from recsweep.scorers.base import Scorer, ScorerState
from recsweep.scorers.item_scores import ItemScores
from recsweep.scorers.registry import NewerFormat, deserialise, serialise
from recsweep.scorers.top_n import default_min_ratings
from recsweep.serving.recipe import SavedRecipe
from recsweep.util.ownership import OwnedFiles

FORMAT = 3
_HEADER = "model.json"
_ARRAYS = "arrays.npz"
MODEL_FILES = (f"model/{_HEADER}", f"model/{_ARRAYS}")  # in an output folder
RANKER_PREFIX = "ranker_"  # of the names of the ranker's arrays
_SEQUENCE_PREFIX = "sequence_"
_TRAINING_FIELDS = ("for_ranking", "cutoff", "now", "noise", "ties_together")
# Any other missing field means a damaged model.
_OPTIONAL_FIELDS = {"ties_together": True, "predicts_last": False, "events": {}}
_PLAIN_FIELDS = (
    "origin",
    "task",
    "keeps_seen",
    "follows_time",
    "predicts_last",
    "period",
    "columns",
    "users",
    "items",
    "titles",
)


@dataclass(frozen=True)
class SavedModel:
    """A scorer with everything that is needed to use it, evaluate it and train it again.

    Attributes:
        scorer: The trained model.
        training: What it was trained on, including every user's history.
        users: The user ids, in index order.
        items: The item ids, in index order.
        titles: The items' titles, if the data had any.
        kind: The kind of its data.
        task: The name of the task that it was trained for.
        context: The context fields that it takes.
        ranker: A second scorer, which orders the lists of a rating or click model.
        keeps_seen: Whether its lists repeat seen items by default.
        follows_time: Whether its run was split by time.
        predicts_last: Whether it is tested on each user's last new interaction (`split.target=last`).
        period: The first and the last time of its data, without late outliers.
        columns: The name that each role's column had in its data.
        recipe: How it was trained. Model formats 1 and 2 have none.
        origin: The study, the trial and the data that it came from.
    """

    scorer: Scorer
    training: TrainingInfo
    users: list[str]
    items: list[str]
    titles: list[str] | None
    kind: DataKind
    task: str
    context: tuple[ContextField, ...] = ()
    ranker: Scorer | None = None
    keeps_seen: bool = False
    follows_time: bool = False
    predicts_last: bool = False
    period: list[float] | None = None
    columns: dict[str, str] = field(default_factory=dict)
    recipe: SavedRecipe | None = None
    origin: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def histories(self) -> Histories:
        """The histories of all the model's users."""
        return Histories.of_all_users(self.training)

    @cached_property
    def data(self) -> Dataset:
        """The model's training data, without attributes or each row's context."""
        rows = self.histories.sequences.interactions()
        users, items = Entities(self.users), Entities(self.items)
        events = self.training.events
        return Dataset(
            "the model", rows, users, items, kind=self.kind, context=self.context, events=events, columns=self.columns
        )

    @property
    def trending_half_lives(self) -> tuple[float, ...]:
        """The tuned half-life of its `trending` baseline, or none if it has no such baseline."""
        half_life = self.recipe and self.recipe.trending_half_life
        return (half_life,) if half_life and self.training.cutoff is not None else ()

    @cached_property
    def trending(self) -> ItemScores | None:
        """The `trending` baseline on the model's training data, if it has one."""
        if not self.trending_half_lives:
            return None
        rows = self.data.interactions
        return ItemScores.trending(
            rows, self.training.scale.liked(rows.values), self.training, *self.trending_half_lives
        )

    @property
    def prediction_scale(self) -> Scale:
        """The scale to predict on. The scores of a ranking model are left as they are."""
        return IMPLICIT if self.training.for_ranking else self.training.scale

    def min_ratings(self, order: str = "ranker") -> int:
        """Return the default `min_ratings` of a list. Ranking models need none, as they score rare items low."""
        is_ranked = self.training.for_ranking or (self.ranker is not None and order == "ranker")
        return 0 if is_ranked else default_min_ratings(self.training.counts)

    def save(self, out: OwnedFiles) -> None:
        """Write the model into an output folder. Raise TypeError if the scorer's state uses one of the model's keys."""
        training = self.training
        state = serialise(self.scorer)
        ranker = serialise(self.ranker, RANKER_PREFIX) if self.ranker else ScorerState({}, {})
        header = dict(
            format=FORMAT,
            recipe=asdict(self.recipe) if self.recipe else None,
            **state.values,
            ranker=ranker.values or None,
            data_kind=self.kind,
            scale=training.scale._asdict(),
            events=training.events._asdict(),
            context=[asdict(context_field) for context_field in self.context],
            **{name: getattr(training, name) for name in _TRAINING_FIELDS},
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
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
                **sequence_arrays(training.sequences()),
                user_counts=training.counts.users,
                item_counts=training.counts.items,
            )
        out.write(header_name, text)

    @classmethod
    def load(cls, path: Path, strict: bool = False) -> "SavedModel":
        """Load the model of a run's output folder, or of the `model` folder in it.

        If `strict`, a model whose `model.json` is out of date, after a crash between the two writes, counts as damaged.
        """
        folder = _model_folder(path)
        try:
            text = (folder / _HEADER).read_bytes()
            header = _header(text)
            with (folder / _ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            if "header" in arrays and (embedded := arrays["header"].tobytes()) != text:
                if strict:
                    raise ValueError("its two files are of different models")
                header = _header(embedded)
            if header["format"] < FORMAT:
                from recsweep.migrations.models import load_old_model

                return load_old_model(header, arrays, run=folder.parent)
            return cls.from_stored(header, arrays)
        except NewerFormat:
            raise UserError(f"The model in {folder} was saved by a newer recsweep. Upgrade to load it.") from None
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise UserError(
                f"The model in {folder} is damaged ({first_line(error)}). Delete it, and run its command again."
            ) from error

    @classmethod
    def from_stored(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        """Rebuild a model from its header and arrays, in the current format."""
        header = {**_OPTIONAL_FIELDS, **header}
        shape = len(header["users"]), len(header["items"])
        counts = Counts(arrays["user_counts"], arrays["item_counts"])
        if (len(counts.users), len(counts.items)) != shape:
            raise ValueError("its ids and its counts differ in number")
        scorer = deserialise(header, arrays, shape)
        events = EventTypes(**{part: tuple(names) for part, names in header["events"].items()})
        sequences = _stored_sequences(arrays, shape, events)
        info = {name: header[name] for name in _TRAINING_FIELDS}
        return cls(
            scorer=scorer,
            training=TrainingInfo(Scale(**header["scale"]), counts, lambda: sequences, events=events, **info),
            kind=header["data_kind"],
            context=tuple(ContextField(**context_field) for context_field in header["context"]),
            ranker=deserialise(header["ranker"], arrays, shape, RANKER_PREFIX) if header["ranker"] else None,
            recipe=SavedRecipe.from_json(header["recipe"]) if header["recipe"] else None,
            **{name: header[name] for name in _PLAIN_FIELDS},
        )


def sequence_arrays(sequences: Sequences) -> dict[str, Any]:
    """Name the columns of the users' histories as they are saved."""
    return {f"{_SEQUENCE_PREFIX}{name}": column for name, column in vars(sequences).items() if column is not None}


def has_saved_model(out: Path) -> bool:
    """Check whether an output folder holds a saved model."""
    return (out / MODEL_FILES[0]).is_file()


def _model_folder(path: Path) -> Path:
    for folder in (path / "model", path):
        if (folder / _HEADER).is_file():
            return folder
    inner = sorted(path.glob(f"*/model/{_HEADER}"))
    example = f", such as {inner[0].parents[1]}" if inner else ""
    raise UserError(f"{path} holds no saved model. Give the output folder of a finished run{example}.")


def _header(text: bytes) -> dict[str, Any]:
    header = json.loads(text)
    if header["format"] > FORMAT:
        raise NewerFormat
    return header


def _stored_sequences(arrays: Mapping[str, Any], shape: tuple[int, int], events: EventTypes) -> Sequences:
    """Rebuild the users' histories and validate them, since the kernels do not check indices."""
    names = [name for name in arrays if name.startswith(_SEQUENCE_PREFIX)]
    columns = {name.removeprefix(_SEQUENCE_PREFIX): arrays[name] for name in names}
    sequences = Sequences(**columns)
    sparse.csr_array((sequences.values, sequences.items, sequences.starts), shape).check_format()
    if any(len(column) != len(sequences.items) for name, column in columns.items() if name != "starts"):
        raise ValueError("the columns of its histories differ in length")
    if len(events.others) < (0 if sequences.events is None else sequences.events.max()):
        raise ValueError("its histories have unknown event types")
    return sequences
