"""Converting the records of a served request to a table, and finding the error in each invalid record."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from recsweep.data.ids import is_scalar, lost_digits_message, may_have_lost_digits
from recsweep.errors import UserError
from recsweep.ingest.header_names import named
from recsweep.util.text import normalise_name

QUERY_FIELDS = ("user", "item", "items")
HISTORY_FIELDS = ("events", "times")  # lists that go with `items`
FILTERS = ("exclude", "only")
MISSING_QUERY = "A request needs a user, or the items of a new one; with an item it asks for a prediction."
_PREFIXES = {"user": "user", "item": "item", "exclude": "exclu", "only": "only", "seen": "seen"}


def as_table(data: Any) -> pd.DataFrame:
    """Convert a request to a DataFrame with a row for each record.

    The request is a DataFrame, a list of records, one record, or a mapping of columns as arrays, which is how MLflow
    passes `instances` and `inputs`.
    """
    if isinstance(data, pd.DataFrame):
        return data.reset_index(drop=True)
    if isinstance(data, Mapping):
        arrays = {name: value for name, value in data.items() if isinstance(value, np.ndarray | pd.Series)}
        columns = {name: list(value) for name, value in arrays.items() if value.ndim}
        if not any(name in ("user", "item") or arrays[name].ndim > 1 for name in columns):
            data = [{name: value.tolist() if name in arrays else value for name, value in data.items()}]
        elif len({*map(len, columns.values())}) > 1:
            raise UserError("The fields differ in length. Send records with different fields as dataframe_records.")
        else:
            return pd.DataFrame({**data, **columns}, dtype=object)
    if not isinstance(data, list) or not all(isinstance(record, Mapping) for record in data):
        raise UserError(f"Send a DataFrame, or a list of records. {MISSING_QUERY}")
    return pd.DataFrame(data, dtype=object)


def record_errors(records: pd.DataFrame, fields: Collection[str], has_events: bool) -> dict[int, str]:
    """Return the error of each invalid record, by row number. `fields` are the fields that the model accepts."""
    return _errors_in_fields(records.notna(), fields, has_events) | _errors_in_ids(records)


def _errors_in_fields(filled: pd.DataFrame, fields: Collection[str], has_events: bool) -> dict[int, str]:
    """Find the records that ask for nothing, or that have a misspelt or misplaced field."""
    has = filled.reindex(columns=list(dict.fromkeys([*QUERY_FIELDS, *_PREFIXES])), fill_value=False)
    unknown_fields = [name for name in filled if name not in fields]
    lacks_query = ~has[list(QUERY_FIELDS)].any(axis=1) & (filled[unknown_fields].any(axis=1) | ~filled.any(axis=1))
    errors = _error_by_row(lacks_query, MISSING_QUERY)
    for name in unknown_fields:
        typos = get_close_matches(normalise_name(str(name)), FILTERS, cutoff=0.75)
        for field, prefix in _PREFIXES.items():
            if field in typos or normalise_name(str(name)).startswith(prefix):
                is_misnamed = filled[name] & ~has[field] & (~has["item"] | (field == "user"))
                errors |= _error_by_row(is_misnamed, f"{name} is not a field. Did you mean {field}?")
        if has_events and named("event", [str(name)]):
            errors |= _error_by_row(filled[name] & has["items"], f"{name} is not a field. Did you mean events?")
    if "params" in unknown_fields:
        errors |= _error_by_row(filled["params"], "params belongs beside the records, not in one.")
    return errors


def _errors_in_ids(records: pd.DataFrame) -> dict[int, str]:
    """Find the records whose user or item is a list, or a number that may have lost digits."""
    errors: dict[int, str] = {}
    for role in records.columns.intersection(["user", "item"]):
        ids = records[role]
        errors |= {int(place): lost_digits_message(ids[place]) for place in np.flatnonzero(may_have_lost_digits(ids))}
        if ids.dtype == object and pd.api.types.infer_dtype(ids) != "string":
            is_list = ~ids.map(is_scalar).astype(bool)
            errors |= _error_by_row(is_list, f"{role} takes one id, and this is a list. Send a record for each.")
    return errors


def _error_by_row(is_invalid: pd.Series, message: str) -> dict[int, str]:
    return dict.fromkeys(np.flatnonzero(is_invalid).tolist(), message)
