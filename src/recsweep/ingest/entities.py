"""Building a data set's users and items, with the titles and attributes from their tables."""

import pandas as pd
from scipy import sparse

from recsweep.data import Entities
from recsweep.data.ids import look_up
from recsweep.errors import UserError
from recsweep.ingest import attributes, overlap
from recsweep.ingest.settings import DataSettings
from recsweep.ingest.table_reader import ParsedTable
from recsweep.ingest.tables import Input
from recsweep.util.progress import note


def read_entities(
    role: str,
    known: list[str],
    parsed: ParsedTable,
    source: Input | None,
    settings: DataSettings,
    with_attributes: bool,
) -> Entities:
    """Build the users or the items, according to `role`, from their `known` ids and the table at `source`.

    Attributes, and ids that occur only in that table, are added only if a model will use the attributes.
    """
    ids = pd.Index(known, dtype=str)
    titles = parsed.titles if role == "item" else {}
    fields: dict[str, sparse.csr_array] = {}
    if source is not None and (with_attributes or role == "item"):
        try:
            table = attributes.read_attributes(source, role, parsed.roles[role], settings, with_attributes)
            overlap.check_ids(table.name, role, table.fields.index, ids)
        except UserError as error:
            if with_attributes or settings.item_path or isinstance(source, pd.DataFrame):
                raise
            note(f"Going on without titles. {error.message}")  # the user did not ask for this file
            return Entities(ids.tolist())
        described = pd.Index(look_up(ids, table.fields.index)[0])
        if not described.is_unique:  # the table has both 1 and 1.0
            described = table.fields.index
        if role == "item" and table.titles:
            titles = titles | dict(zip(described, table.titles, strict=True))
        if with_attributes:
            ids = ids.append(described.difference(ids, sort=False))
            fields = {name: attributes.encode(cells.set_axis(described), ids) for name, cells in table.fields.items()}
    return Entities(ids.tolist(), fields, [titles.get(key, "") for key in ids] if titles else None)


def check_fields(name: str, fields: list[str], settings: DataSettings) -> None:
    """Raise an error if the data has no attributes, or lacks one that `data.fields` names."""
    for field in settings.fields or ():
        if field not in fields:
            raise UserError(
                f"{name} has no attribute {field!r}. `recsweep data model=fm model.attributes=true` lists them."
            )
    if not fields:
        raise UserError(f"The model takes attributes, but {name} has none. Give data.user_path or data.item_path.")
