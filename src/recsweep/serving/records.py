"""The records of a served request: from whatever form they came in to a table, and the fault of each bad one."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from recsweep.data.ids import is_scalar, lost_digits_message, may_have_lost_digits
from recsweep.errors import UserError
from recsweep.util.text import normalise_name

QUERY_FIELDS = ("user", "item", "items")
FILTERS = ("exclude", "only")
MISSING_QUERY = "A request needs a user, or the items of a new one; with an item it asks for a prediction."
_BEGINNINGS = {"user": "user", "item": "item", "exclude": "exclu", "only": "only", "seen": "seen"}


def as_table(data: Any) -> pd.DataFrame:
    """A DataFrame, a list of records, one record, or columns as arrays, as `instances` and `inputs` arrive."""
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


def record_errors(records: pd.DataFrame, fields: Collection[str]) -> dict[int, str]:
    """What is wrong with each record that cannot be answered, by its place. `fields` are those that the model takes."""
    return _faults_of_fields(records.notna(), fields) | _faults_of_ids(records)


def _faults_of_fields(filled: pd.DataFrame, fields: Collection[str]) -> dict[int, str]:
    has = filled.reindex(columns=list(dict.fromkeys([*QUERY_FIELDS, *_BEGINNINGS])), fill_value=False)
    others = [name for name in filled if name not in fields]
    is_lost = ~has[list(QUERY_FIELDS)].any(axis=1) & (filled[others].any(axis=1) | ~filled.any(axis=1))
    faults = _each(is_lost, MISSING_QUERY)
    for name in others:
        typos = get_close_matches(normalise_name(str(name)), FILTERS, cutoff=0.75)
        for field, beginning in _BEGINNINGS.items():
            if field in typos or normalise_name(str(name)).startswith(beginning):
                is_misnamed = filled[name] & ~has[field] & (~has["item"] | (field == "user"))
                faults |= _each(is_misnamed, f"{name} is no field. Did you mean {field}?")
    if "params" in others:
        faults |= _each(filled["params"], "params belongs beside the records, not in one.")
    return faults


def _faults_of_ids(records: pd.DataFrame) -> dict[int, str]:
    faults: dict[int, str] = {}
    for role in records.columns.intersection(["user", "item"]):
        ids = records[role]
        faults |= {int(place): lost_digits_message(ids[place]) for place in np.flatnonzero(may_have_lost_digits(ids))}
        if ids.dtype == object and pd.api.types.infer_dtype(ids) != "string":
            faults |= _each(
                ~ids.map(is_scalar).astype(bool), f"{role} takes one id, and this is a list. Send a record for each."
            )
    return faults


def _each(is_faulty: pd.Series, fault: str) -> dict[int, str]:
    return dict.fromkeys(np.flatnonzero(is_faulty).tolist(), fault)
