"""The users and the items of a data set, with what their own tables say of them."""

import pandas as pd
from scipy import sparse

from recsweep.data import Entities
from recsweep.data.ids import look_up
from recsweep.errors import UserError
from recsweep.ingest import attributes, overlap
from recsweep.ingest.reader import ParsedTable
from recsweep.ingest.settings import DataSettings
from recsweep.ingest.tables import Input
from recsweep.util.progress import note


def read_entities(
    role: str, reading: ParsedTable, source: Input | None, settings: DataSettings, with_attributes: bool
) -> Entities:
    """Attributes, and the ids that only their table knows, join only when a model will use them."""
    ids = reading.users if role == "user" else reading.items
    titles = reading.titles if role == "item" else {}
    fields: dict[str, sparse.csr_array] = {}
    if source is not None and (with_attributes or role == "item"):
        try:
            found = attributes.read_description(source, role, reading.roles[role], settings, with_attributes)
            overlap.check_ids(found.name, role, found.fields.index, ids)
        except UserError as error:
            if with_attributes or settings.item_path or isinstance(source, pd.DataFrame):
                raise
            note(f"Going on without titles. {error.message}")  # the file was found beside the ratings, not asked for
            return Entities(ids.tolist())
        described = pd.Index(look_up(ids, found.fields.index)[0])
        if not described.is_unique:  # it has both 1 and 1.0
            described = found.fields.index
        if role == "item" and found.titles:
            titles = titles | dict(zip(described, found.titles, strict=True))
        if with_attributes:
            ids = ids.append(described.difference(ids, sort=False))
            fields = {name: attributes.encode(cells.set_axis(described), ids) for name, cells in found.fields.items()}
    return Entities(ids.tolist(), fields, [titles.get(key, "") for key in ids] if titles else None)


def check_fields(name: str, fields: list[str], settings: DataSettings) -> None:
    for field in settings.fields or ():
        if field not in fields:
            raise UserError(
                f"{name} has no attribute {field!r}. `recsweep data model=fm model.attributes=true` lists them."
            )
    if not fields:
        raise UserError(f"The model takes attributes, but {name} has none. Give data.user_path or data.item_path.")
