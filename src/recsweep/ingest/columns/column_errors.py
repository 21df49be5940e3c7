"""Errors for a table whose columns are ambiguous. Each error names the override that resolves the ambiguity.

An unknown position is shown as a placeholder in capitals, never as an example number.
"""

from collections.abc import Mapping, Sequence

from recsweep.data.numbers import are_numbers
from recsweep.errors import UserError
from recsweep.ingest.settings import DEFAULT_ROLES, ReadOptions
from recsweep.ingest.tables.layouts import layout_advice
from recsweep.ingest.tables.table import Table

RESHAPE = "If it is a wide users x items matrix, reshape it first (pandas.melt does)"


class ColumnErrors:
    """A builder of errors about one table's columns. `header` is None if the columns have no names."""

    def __init__(self, table: Table, options: ReadOptions, header: list[str] | None) -> None:
        self.setting = f"{options.prefix}columns"
        self._table = table
        self._options = options
        self._header = header

    def override(self, *columns: int | str) -> str:
        """Return the override that lists these columns, such as `data.columns=[0,1,2]`."""
        return f"{self.setting}=[{','.join(map(str, columns))}]"

    def ambiguous_role(self, role: str, candidates: list[int]) -> UserError:
        """Return the error for a role that several columns could have."""
        names = " or ".join(map(self._table.label, candidates))
        choices = " or ".join(f"{self.setting}.{role}={column}" for column in candidates)
        return self._table.error(f"the {role} could be {names}. Add {choices}.")

    def value_kind(self, column: int, reason: str) -> UserError:
        """Return the error for a column that could hold ratings, counts or neither."""
        choices = (
            f"{reason}. Add {self.setting}.rating={column} if it holds ratings, {self.setting}.count={column} if it "
            f"holds counts such as plays or quantities, or {self.setting}.rating=false if neither"
        )
        return self.wrong_order(choices) if self._header is None else self._table.error(f"{choices}.")

    def wrong_order(self, reason: str) -> UserError:
        """Return the error for columns that seem not to be in the usual order."""
        return self._table.error(
            f"{reason}. For another order, put positions in {self.override('USER', 'ITEM', 'RATING')}, "
            f"or for implicit feedback in {self.override('USER', 'ITEM')}."
        )

    def suggest_layouts(self) -> str:
        """Return a sentence that suggests `layout=lists` or `layout=baskets`, in case the file is not a table."""
        return layout_advice(list(zip(*self._samples(), strict=True)), self._options)

    def missing_roles(self, missing: Sequence[str], columns: Mapping[str, int], listed: Sequence[str]) -> UserError:
        """Return the error for roles that have no column. `listed` is the roles that a list of columns gives."""
        names = " or the ".join(missing)
        sentences = [f"no column is named as the {names}" if self._header else f"no header says which is the {names}"]
        places = [columns.get(role, role.upper()) for role in listed]
        if listed[0] == "user":
            sentences.append(f"Add {self.override(*places)}, replacing each word in capitals with a position from 0")
        else:
            sentences.append("Add a header that names them")
        if "rating" in listed and "rating" not in (*missing, *columns):
            counts = f"{self.setting}.count=COUNT if it has counts"
            sentences.append(f"For implicit feedback, add {self.override(*places[:2])}, and {counts}")
        if self._table.width > len(DEFAULT_ROLES) and not columns:
            sentences.append(self.suggest_layouts())
        if "item" not in columns and self.could_be_a_matrix():
            sentences.append(RESHAPE)
        return self._table.error(". ".join(sentences) + ".")

    def could_be_a_matrix(self) -> bool:
        """Tell whether the table could be a wide users x items matrix."""
        if self._table.width <= len(DEFAULT_ROLES) and not any(name.isdecimal() for name in self._header or []):
            return False
        return all(are_numbers(sample) for sample in self._samples()[1:] if any(sample))

    def _samples(self) -> list[list[str]]:
        return [self._table.sample(column) for column in range(min(self._table.width, 10))]
