"""How recsweep asks which column is which. A position that it does not know is a capital, never an example."""

from collections.abc import Mapping, Sequence

from recsweep.data.numbers import are_numbers
from recsweep.errors import UserError
from recsweep.ingest.settings import DEFAULT_ROLES, ReadOptions
from recsweep.ingest.tables.layouts import layout_advice
from recsweep.ingest.tables.table import Table

RESHAPE = "If it is a wide users x items matrix, reshape it first (pandas.melt does)"


class Questions:
    """`header` is None where the columns have no names."""

    def __init__(self, table: Table, form: ReadOptions, header: list[str] | None) -> None:
        self.setting = f"{form.prefix}columns"
        self._table = table
        self._form = form
        self._header = header

    def answer(self, *columns: int | str) -> str:
        return f"{self.setting}=[{','.join(map(str, columns))}]"

    def which(self, role: str, candidates: list[int]) -> UserError:
        names = " or ".join(map(self._table.label, candidates))
        choices = " or ".join(f"{self.setting}.{role}={column}" for column in candidates)
        return self._table.question(f"the {role} could be {names}. Add {choices}.")

    def what(self, column: int, reason: str) -> UserError:
        """About a column that may hold ratings."""
        choices = (
            f"{reason}. Add {self.setting}.rating={column} if it holds ratings, {self.setting}.count={column} if it "
            f"holds counts such as plays or quantities, or {self.setting}.rating=false if neither"
        )
        return self.order(choices) if self._header is None else self._table.question(f"{choices}.")

    def order(self, reason: str) -> UserError:
        return self._table.question(
            f"{reason}. For another order, put positions in {self.answer('USER', 'ITEM', 'RATING')}, "
            f"or for a log in {self.answer('USER', 'ITEM')}."
        )

    def layouts(self) -> str:
        """A sentence that names the layouts for lines that are no table."""
        return layout_advice(list(zip(*self._samples(), strict=True)), self._form)

    def where(self, missing: Sequence[str], found: Mapping[str, int], listed: Sequence[str]) -> UserError:
        """`listed` is the roles that a list of columns would give."""
        wanted = " or the ".join(missing)
        sentences = [f"no column is named as the {wanted}" if self._header else f"no header says which is the {wanted}"]
        places = [found.get(role, role.upper()) for role in listed]
        if listed[0] == "user":
            sentences.append(f"Add {self.answer(*places)}, with positions from 0 for the capitals")
        else:
            sentences.append("Add a header that names them")
        if "rating" in listed and "rating" not in (*missing, *found):
            sentences.append(
                f"For a log, add {self.answer(*places[:2])}, and {self.setting}.count=COUNT if it has counts"
            )
        if self._table.width > len(DEFAULT_ROLES) and not found:
            sentences.append(self.layouts())
        if "item" not in found and self.could_be_a_matrix():
            sentences.append(RESHAPE)
        return self._table.question(". ".join(sentences) + ".")

    def could_be_a_matrix(self) -> bool:
        if self._table.width <= len(DEFAULT_ROLES) and not any(name.isdecimal() for name in self._header or []):
            return False
        return all(are_numbers(sample) for sample in self._samples()[1:] if any(sample))

    def _samples(self) -> list[list[str]]:
        return [self._table.sample(column) for column in range(min(self._table.width, 10))]
